import { MAX_CALLS_PER_REPLY, MAX_PREAMBLE_BYTES, MAX_TOOLS } from '../core/bounds.js';
import { PawlError } from '../core/errors.js';
import { type EventOf, HOOK_NAMES, type HookName } from '../core/events.js';
import { isObject, jsonBytes } from '../core/json.js';
import { LIMIT_RULES, type Limits } from '../core/limits.js';
import type { ToolCall } from '../core/messages.js';
import { aCount, aFunction, aName, anObject, aString, checkOptions, type Rule, required } from '../core/options.js';
import type { AgentRef } from '../core/start.js';
import type { Model } from '../models/model.js';
import type { RunContext, ToolContext } from '../tools/context.js';
import { compileSchema, type Parsed, type Schema, type Unparsed } from '../tools/schema/schema.js';
import type { Validator } from '../tools/schema/validator.js';
import { READ_RESULT } from '../tools/stored-results.js';
import type { Objection, Tool } from '../tools/tool.js';

export interface AgentOptions<Deps = unknown, Context = unknown> {
  /** What `start` calls the agent. */
  name: string;
  instructions?: string;
  /** Absent, the worker takes the model from its environment: `LLM_PROVIDER`, `LLM_MODEL` and the SDKs' variables. */
  model?: Model;
  tools?: readonly Tool<Deps, Context>[];
  /** Runs before a valid call is put to an approver, and before each attempt at it. A returned string denies the call; if it throws, the call does not run. */
  beforeTool?: (call: ToolCall, ctx: ToolContext<Deps, Context>) => Objection;
  /** Each hook runs as a retried activity, so it may run twice for one event. Its failure never fails the run. */
  onEvent?: { [Name in HookName]?: (event: EventOf<Name>, ctx: RunContext<Deps, Context>) => unknown };
  /** How many calls of one reply run at a time; eight by default. */
  toolConcurrency?: number;
  limits?: Limits;
}

/** An agent, to be hosted by `startWorker`. `Supplied` is the `context` that its runs start with. */
export interface Agent<Deps = unknown, Supplied = unknown> extends AgentRef<Supplied> {
  /** How Pawl runs the agent. It is not part of the public API. */
  readonly internals: AgentOptions<Deps> & { tools: readonly Tool<Deps>[]; context?: Validator };
}

const AGENT_RULES: Record<keyof AgentOptions | 'context', Rule> = {
  name: required(aName),
  instructions: aString,
  model: {
    expected: 'a model, such as openai({ model }) or anthropic({ model })',
    accepts: (value) => isObject(value) && typeof value.reply === 'function',
  },
  tools: {
    expected: 'a list of tools, each made by tool()',
    accepts: (value) => Array.isArray(value) && value.every((item) => isObject(item) && isObject(item.internals)),
  },
  beforeTool: aFunction,
  onEvent: anObject,
  context: anObject,
  toolConcurrency: aCount(MAX_CALLS_PER_REPLY),
  limits: anObject,
};

const HOOK_RULES = Object.fromEntries(HOOK_NAMES.map((name) => [name, aFunction]));

/** Defines an agent whose runs' `context` is validated by a schema. A bad definition throws here. */
export function agent<S extends Schema, Deps = unknown>(
  options: AgentOptions<Deps, Parsed<S>> & { context: S },
): Agent<Deps, Unparsed<S>>;
/** Defines an agent. A bad definition throws here. */
export function agent<Deps = unknown, Context = unknown>(options: AgentOptions<Deps, Context>): Agent<Deps, Context>;
export function agent(options: AgentOptions & { context?: Schema }): Agent {
  const subject = `Agent ${JSON.stringify(options?.name) ?? 'with no name'}`;
  checkOptions(subject, options, AGENT_RULES, 'invalid_definition');
  checkOptions(`${subject}, in "limits"`, options.limits ?? {}, LIMIT_RULES, 'invalid_definition');
  checkOptions(`${subject}, in "onEvent"`, options.onEvent ?? {}, HOOK_RULES, 'invalid_definition');
  const { name, instructions = '', tools = [] } = options;
  const fault = findPreambleFault(instructions, tools);
  if (fault !== undefined) throw new PawlError('invalid_definition', `${subject}: ${fault}.`);
  const context = options.context && compileSchema(`${subject}: "context"`, options.context);
  return { name, internals: { ...options, tools, context } };
}

function findPreambleFault(instructions: string, tools: readonly Tool[]): string | undefined {
  if (tools.length > MAX_TOOLS) return `it has ${tools.length} tools, and providers take ${MAX_TOOLS}. Remove some`;
  const twin = tools.find(({ name }, at) => tools.findIndex((other) => other.name === name) !== at);
  if (twin) return `two tools are named "${twin.name}". Rename one`;
  if (tools.some(({ name }) => name === READ_RESULT))
    return `the tool name "${READ_RESULT}" is Pawl’s own. Choose another`;
  const bytes = jsonBytes([instructions, tools.map(({ name, description, schema }) => [name, description, schema])]);
  if (bytes <= MAX_PREAMBLE_BYTES) return undefined;
  return `its instructions and tool schemas take ${bytes} bytes, and the limit is ${MAX_PREAMBLE_BYTES}. Shorten them`;
}
