import { MAX_WAIT_MS } from '../core/bounds.js';
import type { CallPolicy } from '../core/calls.js';
import { PawlError } from '../core/errors.js';
import { isObject, type JsonObject } from '../core/json.js';
import {
  aBoolean,
  aCount,
  aFunction,
  aName,
  anObject,
  aString,
  checkOptions,
  type Rule,
  required,
} from '../core/options.js';
import type { ToolContext } from './context.js';
import { compileSchema, type JsonSchema, type Parsed, type Schema } from './schema/schema.js';
import type { Validator } from './schema/validator.js';

export type MaybePromise<T> = T | Promise<T>;

export interface ToolOptions<S extends Schema, Deps = unknown, Context = unknown> {
  name: string;
  description: string;
  /** The arguments, which must be an object. A call that does not fit gets an error result and never runs. */
  input: S;
  /**
   * A string goes to the model as it is, and anything else as JSON. A recorded result is never computed again, but
   * an attempt that throws or is interrupted is, so use `ctx.idempotencyKey` or `atMostOnce` for side effects.
   */
  execute: (input: Parsed<S>, ctx: ToolContext<Deps, Context>) => unknown;
  /** Whether a person must approve a call before it runs. */
  approval?: boolean | ApprovalTest<Parsed<S>, Deps, Context> | ApprovalOptions<Parsed<S>, Deps, Context>;
  /** Never run a call twice. If it ends with no result and no `ToolError`, the run pauses as `unknown_outcome`. */
  atMostOnce?: boolean | { lookUp: LookUp<Parsed<S>, Deps, Context> };
  /** `false` runs each call alone, at its place among the calls of its reply. */
  parallelSafe?: boolean;
  /** For each attempt; five minutes by default. */
  timeoutMs?: number;
  /** Three by default. After the last, the error goes to the model. */
  attempts?: number;
}

/**
 * Finds out what became of a call whose outcome is unknown, by `ctx.idempotencyKey`, so that nobody need be asked.
 * It may run more than once. If it cannot be sure, it returns nothing, and the run pauses after all.
 */
type LookUp<Input, Deps, Context> = (
  input: Input,
  ctx: ToolContext<Deps, Context>,
) => MaybePromise<{ result: unknown } | { error: string } | undefined>;

type ApprovalTest<Input, Deps, Context> = (input: Input, ctx: ToolContext<Deps, Context>) => MaybePromise<boolean>;

export interface ApprovalOptions<Input, Deps = unknown, Context = unknown> {
  /** Which calls need approval; all by default. */
  when?: ApprovalTest<Input, Deps, Context>;
  /** Judges every answer, denials too. A returned string rejects it with that reason, and the call goes on waiting. */
  authorize?: (decision: Decision<Input>, ctx: ToolContext<Deps, Context>) => Objection;
  /** Deny the call if nobody has answered after this long. By default it waits for as long as it takes. */
  expiresInMs?: number;
  /** Let an answer stand for the tool's other calls in the run. */
  allowRemember?: boolean;
}

/** A reason to refuse, or nothing. */
// biome-ignore lint/suspicious/noConfusingVoidType: A hook with nothing to object to need not return.
export type Objection = MaybePromise<string | undefined | null | void>;

/** An answer to an approval, as `authorize` sees it. */
export interface Decision<Input> {
  approved: boolean;
  /** Whatever the sender claimed. Pawl does not authenticate it. */
  by?: string;
  reason?: string;
  /** The arguments that would run. */
  input: Input;
  edited: boolean;
  remember: boolean;
}

/** A tool, wherever it came from. Put it in an agent's `tools`. */
export interface Tool<Deps = unknown, Context = unknown> {
  readonly name: string;
  readonly description: string;
  /** The arguments, as JSON Schema. */
  readonly schema: JsonObject;
  /** How Pawl runs the tool. It is not part of the public API. */
  readonly internals: ToolInternals<Deps, Context>;
}

interface ToolInternals<Deps, Context> {
  validate: Validator['validate'];
  execute: (input: unknown, ctx: ToolContext<Deps, Context>) => unknown;
  approval?: ApprovalOptions<unknown, Deps, Context>;
  lookUp?: LookUp<unknown, Deps, Context>;
  policy: CallPolicy;
}

export const DEFAULT_POLICY: CallPolicy = { parallelSafe: true, atMostOnce: false, attempts: 3, timeoutMs: 300_000 };

/** Node's timers cannot count much further. */
const MAX_TIMEOUT_MS = 7 * 24 * 3_600_000;

const TOOL_RULES: Record<keyof ToolOptions<Schema>, Rule> = {
  name: required(aName),
  description: required(aString),
  input: required({ ...anObject, expected: 'a zod 4 schema or a JSON Schema' }),
  execute: required(aFunction),
  approval: {
    expected: 'true, false, a function or an object',
    accepts: (value) => [aBoolean, aFunction, anObject].some((rule) => rule.accepts(value)),
  },
  atMostOnce: { expected: 'true, false or { lookUp }', accepts: (value) => aBoolean.accepts(value) || isObject(value) },
  parallelSafe: aBoolean,
  timeoutMs: aCount(MAX_TIMEOUT_MS),
  attempts: aCount(100),
};

const APPROVAL_RULES: Record<keyof ApprovalOptions<unknown>, Rule> = {
  when: aFunction,
  authorize: aFunction,
  expiresInMs: aCount(MAX_WAIT_MS),
  allowRemember: aBoolean,
};

/** Defines a tool. A bad definition throws here, with the tool's name. */
export function tool<S extends Schema, Deps = unknown, Context = unknown>(
  options: ToolOptions<S, Deps, Context>,
): Tool<Deps, Context> {
  const subject = `Tool ${JSON.stringify(options?.name) ?? 'with no name'}`;
  checkOptions(subject, options, TOOL_RULES, 'invalid_definition');
  if (isObject(options.approval)) {
    checkOptions(`${subject}, in "approval"`, options.approval, APPROVAL_RULES, 'invalid_definition');
  }
  if (isObject(options.atMostOnce)) {
    checkOptions(
      `${subject}, in "atMostOnce"`,
      options.atMostOnce,
      { lookUp: required(aFunction) },
      'invalid_definition',
    );
  }
  const { schema, validate } = compileSchema(`${subject}: "input"`, options.input);
  if (!describesObject(schema)) {
    const advice = 'Use z.object({ … }) or { type: "object", properties: { … } }';
    throw new PawlError('invalid_definition', `${subject}: "input" must describe an object. ${advice}.`);
  }
  // The input's type can be forgotten, because only what `validate` gives is ever passed to these functions.
  const { name, description, execute, approval, atMostOnce } = options as unknown as Untyped<Deps, Context>;
  const lookUp = typeof atMostOnce === 'object' ? atMostOnce.lookUp : undefined;
  const policy = toPolicy(subject, { ...options, atMostOnce: Boolean(atMostOnce), canLookUp: lookUp && true });
  return {
    name,
    description,
    schema,
    internals: { validate, execute, approval: toApprovalOptions(approval), lookUp, policy },
  };
}

/** A bare map of properties is a valid schema too, one that accepts anything. */
function describesObject({ type, $schema: _, ...rest }: JsonObject): boolean {
  if (type !== undefined) return [type].flat().includes('object');
  return Object.keys(rest).length === 0 || ['properties', '$ref', 'anyOf', 'oneOf', 'allOf'].some((key) => key in rest);
}

type Untyped<Deps, Context> = ToolOptions<JsonSchema<unknown>, Deps, Context>;

function toApprovalOptions<Deps, Context>(
  approval: Untyped<Deps, Context>['approval'],
): ApprovalOptions<unknown, Deps, Context> | undefined {
  if (typeof approval === 'function') return { when: approval };
  return approval === true ? {} : approval || undefined;
}

function toPolicy(subject: string, options: Partial<CallPolicy>): CallPolicy {
  const { atMostOnce = false, canLookUp } = options;
  const attempts = options.attempts ?? (atMostOnce ? 1 : DEFAULT_POLICY.attempts);
  if (atMostOnce && attempts > 1) {
    throw new PawlError('invalid_definition', `${subject}: an "atMostOnce" tool has one attempt. Remove "attempts".`);
  }
  return {
    parallelSafe: options.parallelSafe ?? DEFAULT_POLICY.parallelSafe,
    atMostOnce,
    canLookUp,
    attempts,
    timeoutMs: options.timeoutMs ?? DEFAULT_POLICY.timeoutMs,
  };
}

/** Whether a call must pass `checkCall` first: it may pause, or has no attempt to spare for a check that fails. */
export function needsCheck({ internals: { approval, policy } }: Tool<never, never>): boolean {
  return approval !== undefined || policy.attempts === 1;
}
