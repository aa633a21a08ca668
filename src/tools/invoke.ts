/** The steps of one call, with no Temporal. A run takes them in activities, and `callAlone` all at once. */
import { isDeepStrictEqual } from 'node:util';
import { MAX_DEPTH } from '../core/bounds.js';
import type { ToolCall } from '../core/messages.js';
import { messageOf } from '../errors/errors.js';
import { findNumberFault } from '../json/numbers.js';
import { isObject, type Json, type JsonObject, nestsDeeperThan } from '../json/values.js';
import { conceal, concealError } from './conceal.js';
import type { ToolContext } from './context.js';
import { toState } from './context.js';
import type { Objection } from './options.js';
import type { Tool } from './tool.js';
import { isTokenError, isToolError, ToolError } from './tool-error.js';

/** `json` is what an approver sees, and `value` what the tool gets. */
export type Admission = { admitted: true; json: JsonObject; value: unknown } | { admitted: false; reason: string };

/** How a call ended. */
export type Outcome = ({ result: unknown } | { error: string }) & {
  /** Set if the call changed it. */
  state?: Json;
  /** An error may hide an effect. */
  isUncertain?: boolean;
  /** The call took effect, and the tool's state does not show it. */
  isUncounted?: true;
};

/** Takes arguments as a model wrote them. */
export async function parseArguments(tool: Tool, input: JsonObject, ctx: ToolContext): Promise<Admission> {
  // Some formats give the arguments parsed, and so with a long id already rounded.
  const numberFault = findNumberFault(JSON.stringify(input));
  if (numberFault !== undefined) return { admitted: false, reason: `This call did not run, because ${numberFault}.` };
  const { preprocess } = tool.internals;
  if (!preprocess) return validateArguments(tool, input);
  try {
    return await validateArguments(tool, toArguments(await preprocess(structuredClone(input), ctx)));
  } catch (error) {
    if (isToolError(error)) return { admitted: false, reason: error.message };
    throw error;
  }
}

/** The same arguments must run whether or not they are recorded on the way, so they always go through JSON. */
function toArguments(value: unknown): JsonObject {
  if (isObject(value) && !nestsDeeperThan(value, MAX_DEPTH)) return JSON.parse(JSON.stringify(value));
  throw new ToolError('The call did not run, because the tool’s "preprocess" did not return a JSON object.');
}

export async function validateArguments(tool: Tool, input: JsonObject): Promise<Admission> {
  const result = await tool.internals.validate(input);
  if (result.valid) return { admitted: true, json: result.json as JsonObject, value: result.value };
  return { admitted: false, reason: `The arguments are not valid: ${result.problems}` };
}

/** An agent's `beforeTool`. */
export type Guard = (call: ToolCall, ctx: ToolContext) => Objection;

export async function passGuard(
  guard: Guard | undefined,
  { id, name }: Omit<ToolCall, 'input'>,
  admission: Admission,
  ctx: ToolContext,
): Promise<Admission> {
  if (!guard || !admission.admitted) return admission;
  const reason = await objectionOf('beforeTool', () =>
    guard({ id, name, input: structuredClone(admission.json) }, ctx),
  );
  return reason === undefined ? admission : { admitted: false, reason: `This call was denied: ${reason}` };
}

/** Asks a guard. One that returns `false` or an empty string surely meant to refuse, so only nothing is consent. */
export async function objectionOf(guardName: string, guard: () => Objection): Promise<string | undefined> {
  try {
    const objection: unknown = await guard();
    if (objection === undefined || objection === null) return undefined;
    if (typeof objection === 'string') return objection || 'no reason was given';
    return `${guardName} returned a ${typeof objection}; it must return a reason to refuse, or nothing`;
  } catch (error) {
    if (isToolError(error)) return error.message;
    throw error;
  }
}

export async function needsApproval(
  { internals: { approval } }: Tool,
  value: unknown,
  ctx: ToolContext,
): Promise<boolean> {
  if (!approval?.when) return approval !== undefined;
  // A predicate that forgets to return must not let a call through.
  return (await approval.when(value, ctx)) !== false;
}

/** Is given the outcome that must stand if `postprocess` never ends. */
type OnFinished = (fallback: Outcome) => void;

/** Runs the tool once. It throws only if another attempt may be made. */
export async function execute(tool: Tool, value: unknown, ctx: ToolContext, onFinished: OnFinished): Promise<Outcome> {
  const run = tool.internals.execute;
  if (!run) return { error: `Tool "${tool.name}" is run by the caller.` };
  const { token } = ctx;
  const before = structuredClone(ctx.state);
  let result: unknown;
  try {
    result = await run(value, ctx);
  } catch (error) {
    // After an abort, even a `ToolError` may be no more than the abort, passed on.
    const isFinal = isToolError(error) && !ctx.signal.aborted && !(token !== undefined && isTokenError(error));
    if (isFinal) return { ...conceal({ error: error.message }, token), isUncertain: error.mayHaveRun === true };
    throw concealError(error, token);
  }
  onFinished(conceal(withState(afterwards('processing its result was interrupted'), tool, ctx, before), token));
  return conceal(withState(await finish(tool, result, ctx), tool, ctx, before), token);
}

/** Adds the state that the tool's code has left, if that differs from `before`. */
export function withState(outcome: Outcome, { internals }: Tool, ctx: ToolContext, before: unknown): Outcome {
  if (!internals.policy.isStateful) return outcome;
  try {
    const state = toState(ctx.state);
    return isDeepStrictEqual(state, before) ? outcome : { ...outcome, state };
  } catch (error) {
    return { ...afterwards(`its state could not be saved: ${messageOf(error)}`), isUncounted: true };
  }
}

/** Applies `postprocess`. If that fails the result is withheld, as it may hold what was to be taken out. */
export async function finish(
  { internals: { postprocess } }: Tool,
  result: unknown,
  ctx: ToolContext,
): Promise<Outcome> {
  try {
    return { result: postprocess ? await postprocess(result, ctx) : result };
  } catch (error) {
    return isToolError(error)
      ? { error: error.message }
      : afterwards(`processing its result failed: ${messageOf(error)}`);
  }
}

function afterwards(fault: string): Outcome {
  return { error: `The tool ran, so do not repeat the call, but ${fault}` };
}
