import type { Move, Verdict } from '../core/calls.js';
import { PawlError } from '../core/errors.js';
import {
  type ActivityName,
  type CallInput,
  type CheckedCall,
  MEMO,
  type Reply,
  type RunRecord,
  type RunToolInput,
  WORKFLOW_TYPE,
} from '../core/protocol.js';
import type { Ending } from '../core/result.js';
import type { RunStart } from '../core/start.js';
import { type HistoryEvent, type HistorySource, timeOf } from './source.js';

/** What one event of Temporal's history means for a run. */
export type Fact =
  | { type: 'started'; start: RunStart }
  | { type: 'replied'; reply: Reply }
  | { type: 'dispatched'; input: RunToolInput }
  | { type: 'moved'; callId: string; move: Move }
  | { type: 'judging'; callId: string }
  | { type: 'closed'; ending: Ending }
  | RunRecord;

export type DatedFact = Fact & { eventId: number; at: string };

/** The activities that have been scheduled and have no result yet, by the id of their scheduling event. */
type Scheduled = Map<number, { name: ActivityName; callId?: string }>;

export async function* readFacts(source: HistorySource, options: { follow: boolean }): AsyncGenerator<DatedFact> {
  const scheduled: Scheduled = new Map();
  for await (const event of source.forward(options)) {
    const fact = await toFact(source, event, scheduled);
    if (fact) yield { ...fact, eventId: Number(event.eventId), at: timeOf(event) };
  }
}

async function toFact(source: HistorySource, event: HistoryEvent, scheduled: Scheduled): Promise<Fact | undefined> {
  if (event.workflowExecutionStartedEventAttributes) {
    const { workflowType, input } = event.workflowExecutionStartedEventAttributes;
    requirePawlRun(source.execution.workflowId, workflowType?.name);
    return { type: 'started', start: await source.decode(input?.payloads) };
  }
  if (event.activityTaskScheduledEventAttributes) {
    const { activityType, input } = event.activityTaskScheduledEventAttributes;
    const name = activityType?.name as ActivityName;
    const isForCall = name === 'pawl.checkCall' || name === 'pawl.runTool' || name === 'pawl.checkAnswer';
    const call = isForCall ? await source.decode<CallInput>(input?.payloads) : undefined;
    scheduled.set(Number(event.eventId), { name, callId: call?.call.id });
    if (call && name === 'pawl.checkAnswer') return { type: 'judging', callId: call.call.id };
    // Temporal records an activity's start only when it ends, so the scheduling has to stand for it.
    return name === 'pawl.runTool' ? { type: 'dispatched', input: call as RunToolInput } : undefined;
  }
  if (event.activityTaskCompletedEventAttributes) {
    const { scheduledEventId, result } = event.activityTaskCompletedEventAttributes;
    const { name, callId = '' } = scheduled.get(Number(scheduledEventId)) ?? {};
    scheduled.delete(Number(scheduledEventId));
    switch (name) {
      case 'pawl.callModel':
        return { type: 'replied', reply: await source.decode(result?.payloads) };
      case 'pawl.checkCall':
        return { type: 'moved', callId, move: (await source.decode<CheckedCall>(result?.payloads)).move };
      case 'pawl.runTool':
        return { type: 'moved', callId, move: await source.decode(result?.payloads) };
      case 'pawl.checkAnswer':
        return { type: 'judged', verdict: await source.decode<Verdict>(result?.payloads) };
      default:
        return undefined;
    }
  }
  const record = event.workflowPropertiesModifiedEventAttributes?.upsertedMemo?.fields?.[MEMO.record];
  if (record) return source.decode<RunRecord>([record]);
  const error = describeAbruptEnd(event);
  return error && { type: 'closed', ending: { status: 'failed', error } };
}

export function requirePawlRun(workflowId: string, workflowType: string | null | undefined): void {
  if (workflowType === WORKFLOW_TYPE) return;
  throw new PawlError(
    'unknown_run',
    `"${workflowId}" is a "${workflowType}" workflow, not a Pawl run. Use another id.`,
  );
}

/** The ways that an execution can close without the workflow's having published a result. */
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
