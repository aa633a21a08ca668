import type { OutputFor } from '../core/agent-ref.js';
import type { Parsed, Schema, Unparsed } from '../core/schema-types.js';
import type { ToolOptions } from '../tools/options.js';
import { type Tool, tool } from '../tools/tool.js';
import { type Agent, type AgentOptions, agent, type OutputOption } from './agent.js';

/** `tool` and `agent`, with the types of `ctx.deps` and `ctx.context` fixed. */
export interface Definers<Deps, Context> {
  tool<S extends Schema, State = unknown, Result = unknown>(
    options: ToolOptions<S, Deps, Context, State, Result>,
  ): Tool<Deps, Context>;
  agent<S extends Schema, O extends Schema | undefined = undefined>(
    options: AgentOptions<Deps, Parsed<S>> & {
      context: S & (Parsed<S> extends Context ? unknown : never);
    } & OutputOption<O>,
  ): Agent<Deps, Unparsed<S>, OutputFor<O>>;
  agent<O extends Schema | undefined = undefined>(
    options: AgentOptions<Deps, Context> & OutputOption<O>,
  ): Agent<Deps, Context, OutputFor<O>>;
}

/** Types `deps` and `context` once, for all the tools and agents of a service. It does nothing at run time. */
export function define<Types extends { deps?: unknown; context?: unknown }>(): Definers<
  Types['deps'],
  Types['context']
> {
  return { tool, agent };
}
