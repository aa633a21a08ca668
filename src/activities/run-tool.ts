import { ApplicationFailure, activityInfo } from '@temporalio/activity';
import type { Move } from '../core/calls.js';
import { messageOf } from '../core/errors.js';
import { NOT_STARTED, type RunToolInput } from '../core/protocol.js';
import { execute, type Outcome } from '../tools/invoke.js';
import { needsCheck, type Tool } from '../tools/tool.js';
import { admit, findApprovalPause } from './admit.js';
import { toolContext } from './context.js';
import { requireTool } from './find-tool.js';
import type { Host } from './host.js';
import { keepResult } from './keep-result.js';
import { confirmIfOld, confirmStillWanted } from './still-wanted.js';
import { runUserCode } from './user-code.js';

/** Runs one attempt at a call. A result is always small enough to record, so that recording it cannot fail. */
export async function runTool(host: Host, input: RunToolInput): Promise<Move> {
  let hasBegun = false;
  let fallback: Outcome | undefined;
  try {
    const agent = host.agent(input.run.agent);
    const tool = await requireTool(host, input);
    const detour = detourAfterDeploy(tool, input);
    if (detour) return detour;
    const { atMostOnce, timeoutMs } = tool.internals.policy;

    const outcome = await runUserCode(async (signal): Promise<Outcome | Move> => {
      const ctx = await toolContext(host, tool, input, signal);
      // A call that was checked is checked again, as days and other calls may have come between.
      const admission = await admit(agent, tool, { ...input.call, isRaw: !input.isChecked }, ctx);
      if (!admission.admitted) return { error: admission.reason };
      // So is its need for approval, unless an earlier attempt may itself have changed the answer.
      const pause = ctx.attempt === 1 && (await findApprovalPause(tool, admission, ctx));
      if (pause) return pause;
      await (atMostOnce ? confirmStillWanted() : confirmIfOld());
      signal.throwIfAborted();
      hasBegun = true;
      return execute(tool, admission.value, ctx, (ifInterrupted) => {
        fallback = ifInterrupted;
      });
    }, timeoutMs);
    return 'kind' in outcome ? outcome : await keepResult(host, input, outcome);
  } catch (error) {
    // The tool has finished, and another attempt would run it again.
    if (fallback) return keepResult(host, input, fallback);
    if (hasBegun || !(error instanceof ApplicationFailure)) throw error;
    throw ApplicationFailure.create({
      message: messageOf(error),
      type: NOT_STARTED,
      nonRetryable: error.nonRetryable ?? false,
    });
  }
}

/** The move to make instead of running, if a deploy has put a guard on the tool since the call was scheduled. */
function detourAfterDeploy(tool: Tool, { call, isChecked, isAtMostOnce, approval }: RunToolInput): Move | undefined {
  const { policy } = tool.internals;
  const isNewlyAtMostOnce = policy.atMostOnce && !isAtMostOnce;
  if (isNewlyAtMostOnce && activityInfo().attempt > 1) {
    return { kind: 'pause', for: 'unknown_outcome', input: call.input, reason: 'An earlier attempt may have run.' };
  }
  if (!isChecked && needsCheck(tool)) return { kind: 'check' };
  return isNewlyAtMostOnce ? { kind: 'run', checked: call.input, approval, policy } : undefined;
}
