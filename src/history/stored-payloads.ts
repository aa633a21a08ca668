/** Finds what in the store histories still refer to. */
import type { Client } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import type { temporal } from '@temporalio/proto';
import PQueue from 'p-queue';
import { isObject } from '../json/values.js';
import type { ActivityName, Archived } from '../protocol/activities.js';
import { carriedIn, type WorkflowInput } from '../protocol/carried.js';
import { referenceOf, storeKeyOf } from '../storage/payloads.js';
import { NAMES } from '../storage/run-store.js';
import type { StoreKey } from '../storage/store.js';
import { GRPC, grpcCodeOf } from './grpc.js';
import type { HistorySource } from './source.js';

type Execution = temporal.api.common.v1.IWorkflowExecution;

const READS_AT_ONCE = 4;
const EXECUTIONS_PER_PAGE = 1_000;
const EVENTS_PER_PAGE = 256;

/**
 * Gives whether any open or retained workflow, of any type, refers to the payload with a key. A payload is kept under
 * one workflow id, but the server copies its reference into other histories: a child's input and result are in its
 * parent's too. So every history is read. None is decoded, so this needs no keys or codecs.
 */
export async function findStoredPayloads(client: Client): Promise<(key: StoreKey) => boolean> {
  const keys = new Set<string>();
  const reads = new PQueue({ concurrency: READS_AT_ONCE });
  async function read(execution: Execution): Promise<void> {
    for await (const key of keysIn(client, execution)) keys.add(JSON.stringify(key));
  }
  for await (const executions of listAll(client))
    await reads.addAll(executions.map((execution) => () => read(execution))).finally(() => reads.clear());
  return (key) => keys.has(JSON.stringify(key));
}

async function* listAll(client: Client): AsyncGenerator<Execution[]> {
  const request = { namespace: client.options.namespace, pageSize: EXECUTIONS_PER_PAGE };
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await client.workflowService.listWorkflowExecutions({ ...request, nextPageToken });
    yield page.executions.flatMap(({ execution }) => execution ?? []);
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
}

/** An execution that has been deleted since it was listed refers to nothing. */
async function* keysIn(client: Client, execution: Execution): AsyncGenerator<StoreKey> {
  const request = { namespace: client.options.namespace, execution, maximumPageSize: EVENTS_PER_PAGE };
  let nextPageToken: Uint8Array | undefined;
  try {
    do {
      const page = await client.workflowService.getWorkflowExecutionHistory({ ...request, nextPageToken });
      for (const payload of payloadsIn(page.history)) {
        const key = storeKeyOf(payload);
        if (key) yield key;
      }
      nextPageToken = page.nextPageToken;
    } while (nextPageToken?.length);
  } catch (error) {
    if (grpcCodeOf(error) !== GRPC.notFound) throw error;
  }
}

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
function* payloadsIn(node: unknown): Generator<Payload> {
  if (typeof node !== 'object' || node === null || ArrayBuffer.isView(node)) return;
  if (isObject(node) && isObject(node.metadata) && ArrayBuffer.isView(node.metadata.encoding)) yield node;
  else for (const child of Object.values(node)) yield* payloadsIn(child);
}
