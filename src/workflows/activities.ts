/** How each activity is scheduled: its label, timeouts and retries. Temporal is the only layer that retries. */
import {
  ActivityFailure,
  type ActivityOptions,
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  type RetryPolicy,
  scheduleActivity,
  TimeoutFailure,
} from '@temporalio/workflow';
import type { CallPolicy, Verdict } from '../core/calls.js';
import type {
  ActivityName,
  CallInput,
  CallModelInput,
  CheckAnswerInput,
  CheckedCall,
  InputOf,
  NotifyInput,
  OutputOf,
  PrepareInput,
  Reply,
  RunToolInput,
  TurnPlan,
} from '../core/protocol.js';
import type { RunError } from '../core/result.js';

/** Enough to ride out a blip or a rolling deploy, and few enough to report a real fault within seconds. */
const QUICK_RETRY: RetryPolicy = { maximumAttempts: 4, initialInterval: '500 ms' };

/**
 * The waits add up to 30 minutes. The bound is in attempts, not a schedule-to-close timeout, because that would
 * also fail a run whose workers were merely down for as long.
 */
const MODEL_RETRY: RetryPolicy = { maximumAttempts: 36, initialInterval: '1 s', maximumInterval: '1 min' };

/** The waits add up to 18 minutes. */
const HOOK_RETRY: RetryPolicy = { maximumAttempts: 12, initialInterval: '1 s', maximumInterval: '5 min' };

/** `runTool` keeps the tool's own timeout. Temporal's comes later, for a worker that cannot. */
const TOOL_TIMEOUT_SLACK_MS = 15_000;

export function prepare(input: PrepareInput): Promise<TurnPlan> {
  return schedule('pawl.prepare', input, { summary: input.agent });
}

export function callModel(model: TurnPlan['model'], input: CallModelInput): Promise<Reply> {
  return schedule('pawl.callModel', input, {
    summary: model.name,
    startToCloseTimeout: '1 hour',
    retry: { ...MODEL_RETRY, maximumAttempts: model.attempts ?? MODEL_RETRY.maximumAttempts },
  });
}

export function checkCall(input: CallInput): Promise<CheckedCall> {
  return schedule('pawl.checkCall', input, { summary: input.call.name });
}

export function runTool(policy: CallPolicy, input: RunToolInput): Promise<OutputOf<'pawl.runTool'>> {
  return schedule('pawl.runTool', input, {
    summary: input.call.name,
    startToCloseTimeout: policy.timeoutMs + TOOL_TIMEOUT_SLACK_MS,
    retry: { maximumAttempts: policy.attempts, initialInterval: '1 s', maximumInterval: '1 min' },
  });
}

export function checkAnswer(input: CheckAnswerInput): Promise<Verdict> {
  return schedule('pawl.checkAnswer', input, { summary: input.call.name });
}

export function notify(input: NotifyInput): Promise<void> {
  return schedule('pawl.notify', input, { summary: `onEvent.${input.hook}`, retry: HOOK_RETRY });
}

function schedule<Name extends ActivityName>(
  name: Name,
  input: InputOf<Name>,
  options: ActivityOptions,
): Promise<OutputOf<Name>> {
  return scheduleActivity(name, [input], {
    startToCloseTimeout: '1 min',
    heartbeatTimeout: '10 s',
    retry: QUICK_RETRY,
    // An activity may finish as it is cancelled. Waiting keeps that result, so the workflow and history agree.
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    ...options,
  });
}

/** Asks the scope, not the error: an activity that is being cancelled can also end by failing or timing out. */
export function isCancelled(): boolean {
  return CancellationScope.current().consideredCancelled;
}

export function throwIfCancelled(): void {
  if (isCancelled()) throw new CancelledFailure('The turn was cancelled.');
}

/** Why an activity failed for good. */
export function describeFailure(error: unknown): RunError {
  const cause = error instanceof ActivityFailure ? error.cause : error;
  if (cause instanceof ApplicationFailure) return { code: cause.type ?? 'error', message: cause.message };
  if (cause instanceof TimeoutFailure && cause.timeoutType === 'HEARTBEAT') {
    return { code: 'worker_lost', message: 'The worker stopped responding.' };
  }
  if (cause instanceof TimeoutFailure) return { code: 'timeout', message: 'It did not finish in time.' };
  return { code: 'interrupted', message: 'It was interrupted.' };
}
