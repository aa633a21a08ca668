import type { Client } from '@temporalio/client';
import type { temporal } from '@temporalio/proto';

const QUEUE_TYPES = { workflow: 1, activity: 2 };
export type TaskKind = keyof typeof QUEUE_TYPES;

/** The workers that have lately polled a task queue for one kind of task. */
export async function pollersOf(
  client: Client,
  taskQueue: string,
  kind: TaskKind,
): Promise<temporal.api.taskqueue.v1.IPollerInfo[]> {
  const { pollers } = await client.workflowService.describeTaskQueue({
    namespace: client.options.namespace,
    taskQueue: { name: taskQueue },
    taskQueueType: QUEUE_TYPES[kind],
  });
  return pollers;
}
