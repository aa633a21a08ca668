import type { OutputFor } from '../core/agent-ref.js';
import type { CalledAs, Parsed, Schema, Unparsed } from '../core/schema-types.js';
import type { ToolOptions } from '../tools/options.js';
import { type Tool, tool } from '../tools/tool.js';
import { type Agent, type AgentOptions, agent } from './agent.js';

/** `tool` and `agent`, with the types of `ctx.deps` and `ctx.context` fixed. */
export interface Definers<Deps, Context> {
  tool<S extends Schema, State = unknown, Result = unknown, Name extends string = string>(
    options: ToolOptions<S, Deps, Context, State, Result> & { name: Name },
  ): Tool<Deps, Context> & CalledAs<Name, Unparsed<S>>;
  agent<S extends Schema, O extends Schema | undefined = undefined, Tools = unknown>(
    options: AgentOptions<Deps, Parsed<S>, Tools> & {
      context: S & (Parsed<S> extends Context ? unknown : never);
      output?: O;
    },
  ): Agent<Deps, Unparsed<S>, OutputFor<O>>;
  agent<O extends Schema | undefined = undefined, Tools = unknown>(
    options: AgentOptions<Deps, Context, Tools> & { output?: O },
  ): Agent<Deps, Context, OutputFor<O>>;
}

/** Types `deps` and `context` once, for all the tools and agents of a service. At run time they are the plain ones. */
export function define<Types extends { deps?: unknown; context?: unknown }>(): Definers<
  Types['deps'],
  Types['context']
> {
  return { tool, agent };
}
