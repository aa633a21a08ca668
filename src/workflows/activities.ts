/** How each activity is scheduled: its label, timeouts and retries. Temporal is the only layer that retries. */
import { type ActivityOptions, type RetryPolicy, scheduleActivity, sleep, workflowInfo } from '@temporalio/workflow';
import type { CallPolicy, DoneMove, Verdict } from '../core/calls.js';
import type { Progress } from '../core/carried.js';
import { jsonBytes } from '../core/json.js';
import { MEMO, type PauseMemo } from '../core/memo.js';
import type {
  ActivityName,
  Archived,
  ArchiveInput,
  CallModelInput,
  CheckAnswerInput,
  CheckCallInput,
  CheckedCall,
  Compacted,
  CompactInput,
  EndTraceInput,
  InputOf,
  NotifyInput,
  OutputOf,
  PrepareInput,
  Reply,
  ResultInput,
  RunToolInput,
  TurnPlan,
  WindowInput,
} from '../core/protocol.js';
import { findWait, MAX_MISSES } from './wrong-worker.js';

/** Enough to ride out a blip or a rolling deploy, and few enough to report a real fault within seconds. */
const QUICK_RETRY: RetryPolicy = { maximumAttempts: 4, initialInterval: '500 ms' };

/**
 * For a provider or a store. The waits add up to 30 minutes. The bound is in attempts, because a schedule-to-close
 * timeout would also fail a run whose workers were merely down for as long.
 */
const OUTAGE_RETRY: RetryPolicy = { maximumAttempts: 36, initialInterval: '1 s', maximumInterval: '1 min' };

/** The service that lost a call is often still down. The waits add up to two minutes, and then a person is asked. */
const LOOK_UP_RETRY: RetryPolicy = { maximumAttempts: 9, initialInterval: '500 ms', maximumInterval: '1 min' };

/** The waits add up to 18 minutes. */
const HOOK_RETRY: RetryPolicy = { maximumAttempts: 12, initialInterval: '1 s', maximumInterval: '5 min' };

/** `runTool` keeps the tool's own timeout. Temporal's comes later, for a worker that cannot. */
const TOOL_TIMEOUT_SLACK_MS = 15_000;

/** Temporal terminates a workflow if what one of its tasks schedules comes to more than 4 MiB. */
const MAX_BYTES_PER_TASK = 2_500_000;

export function label(input: InputOf<'pawl.label'>): Promise<OutputOf<'pawl.label'>> {
  return schedule('pawl.label', input, { summary: 'search attributes' });
}

export function prepare(input: PrepareInput): Promise<OutputOf<'pawl.prepare'>> {
  return schedule('pawl.prepare', input, { summary: input.agent });
}

export function callModel(model: TurnPlan['model'], input: CallModelInput): Promise<Reply> {
  return schedule('pawl.callModel', { ...input, model: model.picked }, optionsFor(model));
}

export function compact(model: TurnPlan['model'], input: CompactInput): Promise<Compacted> {
  return schedule('pawl.compact', { ...input, model: model.picked }, optionsFor(model));
}

function optionsFor({ name, attempts = OUTAGE_RETRY.maximumAttempts }: TurnPlan['model']): ActivityOptions {
  return { summary: name, startToCloseTimeout: '1 hour', retry: { ...OUTAGE_RETRY, maximumAttempts: attempts } };
}

export function extend(input: WindowInput): Promise<{ hash: string }> {
  return schedule('pawl.extend', input, { summary: 'messages', retry: OUTAGE_RETRY });
}

export function archive(input: ArchiveInput): Promise<Archived> {
  return schedule('pawl.archive', input, {
    summary: 'before rollover',
    startToCloseTimeout: '5 min',
    retry: OUTAGE_RETRY,
  });
}

export function lookUp({ taskQueue }: CallPolicy, input: ResultInput): Promise<DoneMove | null> {
  return schedule('pawl.lookUp', input, { summary: input.call.name, taskQueue, retry: LOOK_UP_RETRY });
}

export function checkCall(input: CheckCallInput): Promise<CheckedCall> {
  return schedule('pawl.checkCall', input, { summary: input.call.name });
}

export function runTool(policy: CallPolicy, input: RunToolInput): Promise<OutputOf<'pawl.runTool'>> {
  return schedule('pawl.runTool', input, {
    summary: input.call.name,
    taskQueue: policy.taskQueue,
    startToCloseTimeout: policy.timeoutMs + TOOL_TIMEOUT_SLACK_MS,
    retry: { maximumAttempts: policy.attempts, initialInterval: '1 s', maximumInterval: '1 min' },
  });
}

export function checkAnswer(input: CheckAnswerInput): Promise<Verdict> {
  const pausedAt = listingOf(input.pause.id)?.at;
  return schedule('pawl.checkAnswer', { ...input, pausedAt }, { summary: input.call.name });
}

/** What the memo says of a pause, while it is open. */
export function listingOf(pauseId: string): PauseMemo | undefined {
  return workflowInfo().memo?.[MEMO.pausePrefix + pauseId] as PauseMemo | undefined;
}

export function collect(input: InputOf<'pawl.collect'>): Promise<OutputOf<'pawl.collect'>> {
  return schedule('pawl.collect', input, { summary: input.call.name, retry: OUTAGE_RETRY });
}

export function notify(input: NotifyInput): Promise<void> {
  return schedule('pawl.notify', input, { summary: `onEvent.${input.hook}`, retry: HOOK_RETRY });
}

export function endTrace(input: EndTraceInput): Promise<void> {
  return schedule('pawl.endTrace', input, { summary: input.status });
}

/** Each workflow has its own copy of a module's state. */
let traced: Pick<Progress, 'trace'> = {};

/** From now on, every activity is told the span that the run's turn has when it is scheduled. */
export function traceActivities(progress: Progress): void {
  traced = progress;
}

function schedule<Name extends ActivityName>(
  name: Name,
  input: InputOf<Name>,
  options: ActivityOptions,
  misses = 0,
): Promise<OutputOf<Name>> {
  // A timer ends the workflow task, and the next has a budget of its own.
  if (!spend(jsonBytes(input))) return sleep(1).then(() => schedule(name, input, options, misses));
  const whole = { trace: traced.trace ?? undefined, ...input, isLastHandout: misses >= MAX_MISSES || undefined };
  return scheduleActivity<OutputOf<Name>>(name, [whole], {
    startToCloseTimeout: '1 min',
    heartbeatTimeout: '10 s',
    retry: QUICK_RETRY,
    // An activity may finish as it is cancelled. Waiting keeps that result, so the workflow and history agree.
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    // Eager dispatch would give it straight back to the worker that could not do it.
    allowEagerDispatch: misses === 0,
    ...options,
  }).catch((error: unknown) => {
    const wait = findWait(name, error, misses);
    if (!wait) throw error;
    return sleep(wait.ms, { summary: wait.summary }).then(() => schedule(name, input, options, misses + 1));
  });
}

/** A task is known by the length of the history before it. */
let spent = { task: 0, bytes: 0 };

function spend(bytes: number): boolean {
  const task = workflowInfo().historyLength;
  const before = spent.task === task ? spent.bytes : 0;
  if (before > 0 && before + bytes > MAX_BYTES_PER_TASK) return false;
  spent = { task, bytes: before + bytes };
  return true;
}
