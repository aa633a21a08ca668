import { isDeepStrictEqual } from 'node:util';
import { type DoneMove, failure, type PauseMove } from '../core/calls.js';
import type { ToolCall } from '../core/messages.js';
import type { ToolContext } from '../tools/context.js';
import { type Admission, needsApproval, parseArguments, validateArguments } from '../tools/invoke.js';
import type { Objection } from '../tools/options.js';
import type { Tool } from '../tools/tool.js';
import { isToolError } from '../tools/tool-error.js';
import type { HostedAgent } from './hosted-agent.js';

/** The checks that all arguments pass before they run. Only the model's own, which are raw, are preprocessed. */
export async function admit(
  { definition: { beforeTool } }: HostedAgent,
  tool: Tool,
  { isRaw, ...call }: ToolCall & { isRaw: boolean },
  ctx: ToolContext,
): Promise<Admission> {
  const admission = await (isRaw ? parseArguments(tool, call.input, ctx) : validateArguments(tool, call.input));
  if (!admission.admitted) return admission;
  if (ctx.approval && !isDeepStrictEqual(admission.json, call.input)) {
    return {
      admitted: false,
      reason: 'This call did not run, because the tool changed after it was approved. Call it again.',
    };
  }
  if (!beforeTool) return admission;
  const reason = await objectionOf('beforeTool', () =>
    beforeTool({ ...call, input: structuredClone(admission.json) }, ctx),
  );
  return reason === undefined ? admission : { admitted: false, reason: `This call was denied: ${reason}` };
}

/** The pause that an admitted call needs before it may run, if it needs one. */
export async function findApprovalPause(
  tool: Tool,
  { json, value }: Admission & { admitted: true },
  ctx: ToolContext,
): Promise<PauseMove | DoneMove | undefined> {
  try {
    if (ctx.approval || !(await needsApproval(tool, value, ctx))) return undefined;
  } catch (error) {
    if (isToolError(error)) return failure(error.message);
    throw error;
  }
  return { kind: 'pause', for: 'approval', input: json, expiresInMs: tool.internals.approval?.expiresInMs };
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
