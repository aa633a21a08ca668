/** What Temporal recorded of a run, read without Pawl, so that a fault in Pawl's own reader cannot hide another. */
import type { Client } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { tsToMs } from '@temporalio/common/time';
import type { RunToolInput } from '../../src/core/protocol.js';

/** One `pawl.runTool` activity. */
export interface Dispatch {
  callId: string;
  /** The last attempt, which is the only one that history shows. */
  attempt?: number;
  /** When its result was recorded, if it gave one. */
  completedAtMs?: number;
}

const MAX_EXECUTIONS = 50;

export async function readHistory(client: Client, workflowId: string) {
  const dispatches: Dispatch[] = [];
  let runId: string | undefined;
  for (let rollovers = 0; rollovers < MAX_EXECUTIONS; rollovers++) {
    const { events } = await client.workflow.getHandle(workflowId, runId).fetchHistory();
    dispatches.unshift(...dispatchesIn(events));
    runId = events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
    if (!runId) return { dispatches, rollovers };
  }
  throw new Error(`It has more than ${MAX_EXECUTIONS} executions.`);
}

function dispatchesIn(events): Dispatch[] {
  const byEventId = new Map<string, Dispatch>();
  const update = (attributes, fields) => Object.assign(byEventId.get(`${attributes.scheduledEventId}`) ?? {}, fields);
  for (const event of events) {
    const scheduled = event.activityTaskScheduledEventAttributes;
    const started = event.activityTaskStartedEventAttributes;
    const completed = event.activityTaskCompletedEventAttributes;
    if (scheduled?.activityType.name === 'pawl.runTool') {
      const { call } = defaultPayloadConverter.fromPayload<RunToolInput>(scheduled.input.payloads[0]);
      byEventId.set(`${event.eventId}`, { callId: call.id });
    }
    if (started) update(started, { attempt: started.attempt });
    if (completed) update(completed, { completedAtMs: tsToMs(event.eventTime) });
  }
  return [...byEventId.values()];
}
