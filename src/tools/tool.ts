import type { CallPolicy } from '../core/calls.js';
import { messageOf, PawlError } from '../core/errors.js';
import type { Json, JsonObject } from '../core/json.js';
import type { ToolContext } from './context.js';
import { type ApprovalOptions, checkToolOptions, type LookUp, type ToolOptions } from './options.js';
import { compileSchema, type JsonSchema, type Schema } from './schema/schema.js';
import { rejectUnknownKeys } from './schema/unknown-keys.js';
import type { Validator } from './schema/validator.js';
import { toState } from './state.js';

/** A tool, wherever it came from. Put it in an agent's `tools`. */
export interface Tool<Deps = unknown, Context = unknown> {
  readonly name: string;
  readonly description: string;
  /** The arguments, as JSON Schema. */
  readonly schema: JsonObject;
  /** How Pawl runs the tool. It is not part of the public API. */
  readonly internals: ToolInternals<Deps, Context>;
}

interface ToolInternals<Deps, Context> extends Pick<Untyped<Deps, Context>, 'preprocess' | 'postprocess'> {
  validate: Validator['validate'];
  /** Absent if the caller runs the tool. */
  execute?: (input: unknown, ctx: ToolContext<Deps, Context>) => unknown;
  approval?: ApprovalOptions<unknown, Deps, Context>;
  lookUp?: LookUp<unknown, Deps, Context>;
  initialState?: Json;
  policy: CallPolicy;
}

type Untyped<Deps, Context> = ToolOptions<JsonSchema<unknown>, Deps, Context>;

export const DEFAULT_POLICY: CallPolicy = { parallelSafe: true, atMostOnce: false, attempts: 3, timeoutMs: 300_000 };

/** Defines a tool. A bad definition throws here, with the tool's name. */
export function tool<S extends Schema, Deps = unknown, Context = unknown, State = unknown, Result = unknown>(
  definition: ToolOptions<S, Deps, Context, State, Result>,
): Tool<Deps, Context> {
  const subject = `Tool ${JSON.stringify(definition?.name) ?? 'with no name'}`;
  checkToolOptions(subject, definition as ToolOptions<Schema>);
  // The types can be forgotten, because these functions get only what `validate` and the tool itself have given.
  const options = definition as unknown as Untyped<Deps, Context>;
  const { name, description, execute, preprocess, postprocess, atMostOnce } = options;
  const { schema, validate } = compileInput(subject, options);
  const internals: ToolInternals<Deps, Context> = {
    validate,
    preprocess,
    postprocess,
    execute: execute === 'client' ? undefined : execute,
    approval: toApprovalOptions(options.approval),
    lookUp: typeof atMostOnce === 'object' ? atMostOnce.lookUp : undefined,
    initialState: toInitialState(subject, options.state),
    policy: toPolicy(options),
  };
  return { name, description, schema, internals };
}

function compileInput(
  subject: string,
  { input, unknownKeys }: Pick<ToolOptions<Schema>, 'input' | 'unknownKeys'>,
): Validator {
  const validator = compileSchema(`${subject}: "input"`, input);
  if (describesObject(validator.schema)) return unknownKeys === 'reject' ? rejectUnknownKeys(validator) : validator;
  const advice = 'Use z.object({ … }) or { type: "object", properties: { … } }';
  throw new PawlError('invalid_definition', `${subject}: "input" must describe an object. ${advice}.`);
}

/** A bare map of properties is a valid schema too, one that accepts anything. */
function describesObject({ type, $schema: _, ...rest }: JsonObject): boolean {
  if (type !== undefined) return [type].flat().includes('object');
  return Object.keys(rest).length === 0 || ['properties', '$ref', 'anyOf', 'oneOf', 'allOf'].some((key) => key in rest);
}

function toApprovalOptions<Deps, Context>(
  approval: Untyped<Deps, Context>['approval'],
): ApprovalOptions<unknown, Deps, Context> | undefined {
  if (typeof approval === 'function') return { when: approval };
  return approval === true ? {} : approval || undefined;
}

function toInitialState(subject: string, state: unknown): Json | undefined {
  try {
    return state === undefined ? undefined : toState(state);
  } catch (cause) {
    throw new PawlError('invalid_definition', `${subject}: "state" cannot be used: ${messageOf(cause)}.`, { cause });
  }
}

function toPolicy<Deps, Context>(options: Untyped<Deps, Context>): CallPolicy {
  const { atMostOnce, requires, taskQueue } = options;
  return {
    parallelSafe: options.parallelSafe ?? DEFAULT_POLICY.parallelSafe,
    atMostOnce: Boolean(atMostOnce),
    canLookUp: typeof atMostOnce === 'object' || undefined,
    attempts: options.attempts ?? (atMostOnce ? 1 : DEFAULT_POLICY.attempts),
    timeoutMs: options.timeoutMs ?? DEFAULT_POLICY.timeoutMs,
    requires: requires && [...requires],
    isStateful: options.state !== undefined || undefined,
    taskQueue,
    pausesAs: options.execute === 'client' ? 'client_tool' : undefined,
  };
}

/** Whether a call must pass `checkCall` first: it may pause, runs elsewhere, or has no attempt to spare for a check. */
export function needsCheck({ internals: { approval, policy } }: Tool<never, never>): boolean {
  return (
    approval !== undefined || policy.pausesAs !== undefined || policy.taskQueue !== undefined || policy.attempts === 1
  );
}

export function taskQueuesOf(tools: readonly Tool<never, never>[]): string[] {
  return tools.flatMap(({ internals }) => internals.policy.taskQueue ?? []);
}
