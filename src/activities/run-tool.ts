import { isDeepStrictEqual } from 'node:util';
import { ApplicationFailure, activityInfo, getClient } from '@temporalio/activity';
import { type CheckMove, type DoneMove, failure } from '../core/calls.js';
import { messageOf } from '../core/errors.js';
import { NOT_STARTED, type RunToolInput } from '../core/protocol.js';
import { fitText } from '../core/text.js';
import type { ToolContext } from '../tools/context.js';
import { toResultText } from '../tools/result-text.js';
import { needsCheck, type Tool } from '../tools/tool.js';
import { isToolError } from '../tools/tool-error.js';
import { type Admission, admit, validateArguments } from './admit.js';
import { toolContext } from './context.js';
import { type Host, toolOf } from './host.js';
import { runUserCode } from './user-code.js';

/** Runs one attempt at a call. A result is always small enough to record, so that recording it cannot fail. */
export async function runTool(host: Host, input: RunToolInput): Promise<DoneMove | CheckMove> {
  let hasBegun = false;
  try {
    const agent = host.agent(input.run.agent);
    const tool = toolOf(agent, input.call.name);
    // A deploy has put a guard on the tool since the model's reply was recorded.
    if (!input.isChecked && needsCheck(tool)) return { kind: 'check' };
    const { atMostOnce, timeoutMs } = tool.internals.policy;

    return await runUserCode(async (signal) => {
      const ctx = { ...(await toolContext(host, input, signal)), approval: input.approval };
      const admission = await (input.isChecked ? readmit(tool, input) : admit(agent, tool, input.call, ctx));
      if (!admission.admitted) return failure(admission.reason);
      if (atMostOnce) await confirmStillWanted();
      signal.throwIfAborted();
      hasBegun = true;
      return execute(tool, admission.value, ctx, input);
    }, timeoutMs);
  } catch (error) {
    if (hasBegun || !(error instanceof ApplicationFailure)) throw error;
    throw ApplicationFailure.create({
      message: messageOf(error),
      type: NOT_STARTED,
      nonRetryable: error.nonRetryable ?? false,
    });
  }
}

/** Applies the schema's transforms to checked arguments. A deploy since the check must not alter what was approved. */
async function readmit(tool: Tool, { call, approval }: RunToolInput): Promise<Admission> {
  const admission = await validateArguments(tool, call.input);
  if (!approval || (admission.admitted && isDeepStrictEqual(admission.json, call.input))) return admission;
  return {
    admitted: false,
    reason: 'This call did not run, because the tool changed after it was approved. Call it again.',
  };
}

/**
 * A frozen worker can wake up holding a task that the server has since timed out, and for which a person may already
 * have answered. An ordinary heartbeat is sent in the background; this one is awaited, and throws in that case.
 */
async function confirmStillWanted(): Promise<void> {
  await getClient().activity.heartbeat(activityInfo().taskToken);
}

async function execute(tool: Tool, value: unknown, ctx: ToolContext, input: RunToolInput): Promise<DoneMove> {
  // Otherwise the model would report what it asked for, not what was done.
  const note = input.approval?.edited
    ? `[The approver changed the arguments to ${fitText(JSON.stringify(input.call.input), input.resultBytes / 4)}]\n`
    : '';
  const done = (text: string, isError: boolean): DoneMove => ({
    kind: 'done',
    content: fitText(note + text, input.resultBytes),
    isError,
  });
  try {
    return done(toResultText(await tool.internals.execute(value, ctx)), false);
  } catch (error) {
    // After an abort, even a `ToolError` may be no more than the abort, passed on.
    if (isToolError(error) && !ctx.signal.aborted) return done(error.message || 'The tool failed.', true);
    throw error;
  }
}
