import { ApplicationFailure, activityInfo } from '@temporalio/activity';
import type { Move } from '../core/calls.js';
import { messageOf } from '../core/errors.js';
import { NOT_HERE, NOT_STARTED, type RunToolInput } from '../core/protocol.js';
import type { ToolContext } from '../tools/context.js';
import { execute, type Outcome } from '../tools/invoke.js';
import { needsCheck, type Tool } from '../tools/tool.js';
import { isTokenError, isToolError, SignInNeeded } from '../tools/tool-error.js';
import { admit, findApprovalPause } from './admit.js';
import { toolContext } from './context.js';
import { requireTool } from './find-tool.js';
import type { Host } from './host.js';
import { keepResult } from './keep-result.js';
import { pauseForSignIn } from './sign-in.js';
import { confirmIfOld, confirmStillWanted } from './still-wanted.js';
import { runUserCode } from './user-code.js';

/** How far a call got before it failed. */
interface Attempt {
  hasBegun: boolean;
  fallback?: Outcome;
}

/** Runs one attempt at a call. A result is always small enough to record, so that recording it cannot fail. */
export async function runTool(host: Host, input: RunToolInput): Promise<Move> {
  const attempt: Attempt = { hasBegun: false };
  try {
    return await runOrPause(host, input, attempt);
  } catch (error) {
    // The tool has finished, and another attempt would run it again.
    if (attempt.fallback) return keepResult(host, input, attempt.fallback);
    if (attempt.hasBegun || !(error instanceof ApplicationFailure) || error.type === NOT_HERE) throw error;
    throw ApplicationFailure.create({
      message: messageOf(error),
      type: NOT_STARTED,
      nonRetryable: error.nonRetryable ?? false,
    });
  }
}

async function runOrPause(host: Host, input: RunToolInput, attempt: Attempt): Promise<Move> {
  try {
    const agent = host.agent(input.run.agent);
    const tool = await requireTool(host, input);
    const detour = detourAfterDeploy(tool, input);
    if (detour) return detour;

    const outcome = await runUserCode(async (signal): Promise<Outcome | Move> => {
      const ctx = await toolContext(host, tool, input, signal);
      // A call that was checked is checked again, as days and other calls may have come between.
      const admission = await admit(agent, tool, { ...input.call, isRaw: !input.isChecked }, ctx);
      if (!admission.admitted) return { error: admission.reason };
      // So is its need for approval, unless an earlier attempt may itself have changed the answer.
      const pause = ctx.attempt === 1 && (await findApprovalPause(tool, admission, ctx));
      return pause || withOwnToken(host, tool, ctx, (whole) => begin(tool, admission.value, whole, attempt));
    }, tool.internals.policy.timeoutMs);
    return 'kind' in outcome ? outcome : await keepResult(host, input, outcome);
  } catch (error) {
    if (error instanceof SignInNeeded) return pauseForSignIn(host, input, error.need);
    throw error;
  }
}

/** A tool that declares no `auth` never sees a token. */
async function withOwnToken(
  host: Host,
  { internals: { auth } }: Tool,
  ctx: ToolContext,
  run: (ctx: ToolContext) => Promise<Outcome>,
): Promise<Outcome> {
  if (!auth) return run(ctx);
  try {
    return await host.gate.withToken(auth, ctx, (token) => run({ ...ctx, state: structuredClone(ctx.state), token }));
  } catch (error) {
    if (isToolError(error) && !ctx.signal.aborted) return { error: error.message };
    throw error;
  }
}

async function begin(tool: Tool, value: unknown, ctx: ToolContext, attempt: Attempt): Promise<Outcome> {
  await (tool.internals.policy.atMostOnce ? confirmStillWanted() : confirmIfOld());
  ctx.signal.throwIfAborted();
  attempt.hasBegun = true;
  try {
    return await execute(tool, value, ctx, (ifInterrupted) => {
      attempt.fallback = ifInterrupted;
    });
  } catch (error) {
    if (isTokenError(error) && !ctx.signal.aborted) attempt.hasBegun = false;
    throw error;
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
  return isNewlyAtMostOnce || policy.agent ? { kind: 'run', checked: call.input, approval, policy } : undefined;
}
