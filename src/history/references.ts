import type { Payload } from '@temporalio/common';
import { isObject } from '../json/values.js';
import type { ActivityName, Archived } from '../protocol/activities.js';
import { carriedIn, type WorkflowInput } from '../protocol/carried.js';
import { referenceOf } from '../storage/payloads.js';
import { NAMES } from '../storage/run-store.js';
import type { StoreKey } from '../storage/store.js';
import type { HistorySource } from './source.js';

/** The names in its run's store that an execution needs for as long as it is retained. */
export async function* readReferences(source: HistorySource): AsyncGenerator<StoreKey> {
  const archivings = new Set<number>();
  for await (const event of source.forward({ follow: false })) {
    for (const payload of payloadsIn(event)) {
      const name = referenceOf(payload);
      if (name) yield name;
    }
    const started = event.workflowExecutionStartedEventAttributes;
    // A first execution carries nothing, so its input need not be fetched.
    const carried = started?.continuedExecutionRunId
      ? carriedIn(await source.decode<WorkflowInput>(started.input?.payloads))
      : undefined;
    if (carried?.window) yield NAMES.window(carried.window.hash);

    // With no worker, a run can stay for days between storing its window and rolling over.
    const scheduled = event.activityTaskScheduledEventAttributes?.activityType?.name;
    if (scheduled === ('pawl.archive' satisfies ActivityName)) archivings.add(Number(event.eventId));
    const completed = event.activityTaskCompletedEventAttributes;
    if (completed && archivings.has(Number(completed.scheduledEventId))) {
      const archived = await source.decode<Archived>(completed.result?.payloads);
      if (archived.kind === 'ready') yield NAMES.window(archived.window.hash);
    }
  }
}

/** The SDK may offload a payload from any field of any event, so this looks for their shape. */
export function* payloadsIn(node: unknown): Generator<Payload> {
  if (typeof node !== 'object' || node === null || ArrayBuffer.isView(node)) return;
  if (isObject(node) && isObject(node.metadata) && ArrayBuffer.isView(node.metadata.encoding)) yield node;
  else for (const child of Object.values(node)) yield* payloadsIn(child);
}
