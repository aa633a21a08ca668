import { BACKLOG_SIGNALS, type BacklogSignal } from '../core/backlog.js';
import type { Move, Verdict } from '../core/calls.js';
import { type Carried, carriedIn, type WorkflowInput } from '../core/carried.js';
import { PawlError } from '../core/errors.js';
import { MEMO, type RunRecord } from '../core/memo.js';
import {
  type ActivityName,
  type CallInput,
  type CheckedCall,
  type Collected,
  type Compacted,
  type Reply,
  type RunToolInput,
  WORKFLOW_TYPE,
} from '../core/protocol.js';
import { asRelayed, RELAY_SIGNAL, type Relayed } from '../core/relay.js';
import type { Ending } from '../core/result.js';
import type { RunStart } from '../core/start.js';
import { type HistoryEvent, type HistorySource, timeOf } from './source.js';

/** What one event of Temporal's history means for a run. */
export type Fact =
  | { type: 'started'; start: RunStart }
  | { type: 'continued'; carried: Carried; firstRunId: string; previousRunId: string }
  | { type: 'rolledOver'; nextRunId: string }
  | { type: 'compacted'; outcome: Compacted['outcome'] }
  | { type: 'signalled'; signal: BacklogSignal; payload: unknown }
  /** Every event up to the one that the reader asked to hear of has been read. */
  | { type: 'caughtUp' }
  | { type: 'asked'; activityId: string }
  | { type: 'replied'; reply: Reply }
  | { type: 'dispatched'; input: RunToolInput }
  | { type: 'moved'; callId: string; move: Move | null }
  | ({ type: 'collected'; callId: string } & Collected)
  | { type: 'relayed'; message?: Relayed }
  | { type: 'closed'; ending: Ending }
  | RunRecord;

export type Continuation = Extract<Fact, { type: 'continued' }>;

export type DatedFact = Fact & { eventId: number; at: string };

/** The activities that have been scheduled and have no result yet, by the id of their scheduling event. */
type Scheduled = Map<number, Activity>;
type Activity = { name: ActivityName; callId?: string };

const TAKES_CALL: ActivityName[] = ['pawl.checkCall', 'pawl.runTool', 'pawl.lookUp', 'pawl.collect'];

export async function* readFacts(
  source: HistorySource,
  { follow, caughtUpAt }: { follow: boolean; caughtUpAt?: number },
): AsyncGenerator<DatedFact> {
  const scheduled: Scheduled = new Map();
  for await (const event of source.forward({ follow })) {
    const eventId = Number(event.eventId);
    const fact = await toFact(source, event, scheduled);
    if (fact) yield { ...fact, eventId, at: timeOf(event) };
    if (eventId === caughtUpAt) yield { type: 'caughtUp', eventId, at: timeOf(event) };
  }
}

async function toFact(source: HistorySource, event: HistoryEvent, scheduled: Scheduled): Promise<Fact | undefined> {
  if (event.workflowExecutionStartedEventAttributes) return readOpening(source, event);
  if (event.activityTaskScheduledEventAttributes) {
    const { activityId, activityType, input } = event.activityTaskScheduledEventAttributes;
    const name = activityType?.name as ActivityName;
    const call = TAKES_CALL.includes(name) ? await source.decode<CallInput>(input?.payloads) : undefined;
    scheduled.set(Number(event.eventId), { name, callId: call?.call.id });
    if (name === 'pawl.callModel') return { type: 'asked', activityId: activityId ?? '' };
    // Temporal records an activity's start only when it ends, so the scheduling has to stand for it.
    return name === 'pawl.runTool' ? { type: 'dispatched', input: call as RunToolInput } : undefined;
  }
  if (event.activityTaskCompletedEventAttributes) {
    const { scheduledEventId, result } = event.activityTaskCompletedEventAttributes;
    const activity = scheduled.get(Number(scheduledEventId));
    scheduled.delete(Number(scheduledEventId));
    return activity && readResult(activity, () => source.decode(result?.payloads));
  }
  const { signalName, input } = event.workflowExecutionSignaledEventAttributes ?? {};
  if (signalName && Object.hasOwn(BACKLOG_SIGNALS, signalName)) {
    const payload = await source.decode(input?.payloads).catch(unlessStoreFailed);
    return { type: 'signalled', signal: signalName as BacklogSignal, payload };
  }
  if (signalName === RELAY_SIGNAL)
    return { type: 'relayed', message: asRelayed(await source.decode(input?.payloads).catch(unlessStoreFailed)) };
  const record = event.workflowPropertiesModifiedEventAttributes?.upsertedMemo?.fields?.[MEMO.record];
  if (record) return source.decode<RunRecord>([record]);
  const nextRunId = event.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
  if (nextRunId) return { type: 'rolledOver', nextRunId };
  const ending = describeClose(event);
  return ending && { type: 'closed', ending };
}

/** The workflow too reads a signal in an unknown encoding as nothing. */
function unlessStoreFailed(error: unknown): undefined {
  if (error instanceof PawlError) throw error;
  return undefined;
}

/** What an execution's first event says. */
async function readOpening(source: HistorySource, event: HistoryEvent): Promise<Fact> {
  const started = event.workflowExecutionStartedEventAttributes;
  requirePawlRun(source.execution.workflowId, started?.workflowType?.name);
  const input = await source.decode<WorkflowInput>(started?.input?.payloads);
  const carried = carriedIn(input);
  if (!carried) return { type: 'started', start: input as RunStart };
  const [firstRunId, previousRunId] = [started?.firstExecutionRunId ?? '', started?.continuedExecutionRunId ?? ''];
  return { type: 'continued', carried, firstRunId, previousRunId };
}

async function readResult({ name, callId = '' }: Activity, decode: <T>() => Promise<T>): Promise<Fact | undefined> {
  switch (name) {
    case 'pawl.callModel':
      return { type: 'replied', reply: await decode() };
    case 'pawl.checkCall':
      return { type: 'moved', callId, move: (await decode<CheckedCall>()).move };
    case 'pawl.runTool':
    case 'pawl.lookUp':
      return { type: 'moved', callId, move: await decode() };
    case 'pawl.collect':
      return { type: 'collected', callId, ...(await decode<Collected>()) };
    case 'pawl.checkAnswer':
      return { type: 'judged', verdict: await decode<Verdict>() };
    case 'pawl.compact':
      return { type: 'compacted', outcome: (await decode<Compacted>()).outcome };
    default:
      return undefined;
  }
}

export function requirePawlRun(workflowId: string, workflowType: string | null | undefined): void {
  if (workflowType === WORKFLOW_TYPE) return;
  throw new PawlError(
    'unknown_run',
    `"${workflowId}" is a "${workflowType}" workflow, not a Pawl run. Use another id.`,
  );
}

/** If the event closes the execution for good, how that ends any turn that has published no result. */
export function describeClose(event: HistoryEvent): Ending | undefined {
  if (event.workflowExecutionCompletedEventAttributes || event.workflowExecutionCanceledEventAttributes)
    return { status: 'cancelled' };
  const error = describeAbruptEnd(event);
  return error && { status: 'failed', error };
}

function describeAbruptEnd(event: HistoryEvent): Ending['error'] {
  const terminated = event.workflowExecutionTerminatedEventAttributes;
  if (terminated)
    return { code: 'terminated', message: `The run was terminated: ${terminated.reason || 'no reason given'}` };
  if (event.workflowExecutionTimedOutEventAttributes) return { code: 'timeout', message: 'The workflow timed out.' };
  const failure = event.workflowExecutionFailedEventAttributes?.failure;
  return failure
    ? { code: failure.applicationFailureInfo?.type ?? 'error', message: failure.message ?? '' }
    : undefined;
}
