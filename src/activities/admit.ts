import { isDeepStrictEqual } from 'node:util';
import { type DoneMove, failure, type PauseMove } from '../core/calls.js';
import type { ToolCall } from '../core/messages.js';
import type { CallInput } from '../protocol/activities.js';
import type { ToolContext } from '../tools/context.js';
import { type Admission, needsApproval, parseArguments, passGuard, validateArguments } from '../tools/invoke.js';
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
  return passGuard(beforeTool, call, admission, ctx);
}

/** The pause that an admitted call needs before it may run, if it needs one. */
export async function findApprovalPause(
  tool: Tool,
  { json, value }: Admission & { admitted: true },
  ctx: ToolContext,
  { isStateShort }: Pick<CallInput, 'isStateShort'>,
): Promise<PauseMove | DoneMove | undefined> {
  // A predicate that keeps a total in the state would let too much through, so a person decides in its place.
  const isBlind = isStateShort && tool.internals.approval !== undefined;
  try {
    if (ctx.approval || !((await needsApproval(tool, value, ctx)) || isBlind)) return undefined;
  } catch (error) {
    if (isToolError(error)) return failure(error.message);
    throw error;
  }
  return { kind: 'pause', for: 'approval', input: json, expiresInMs: tool.internals.approval?.expiresInMs };
}
