import type { WorkflowExecutionDescription } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common';
import type { Link } from './link.js';

/** Temporal lists a worker for minutes after it died. One that leaves a task waiting this long without polling has. */
const LONG_WAIT_MS = 8_000;
const SHORT_WAIT_MS = 1_000;
/** `SCHEDULED`, in both of Temporal's enums for the state of a pending task. */
const UNCLAIMED = 1;
const [WORKFLOW_QUEUE, ACTIVITY_QUEUE] = [1, 2];

/** The task queue on which the run waits for want of a worker. A tool may have one of its own. */
export async function findUnserved(
  link: Link,
  { raw, ...run }: WorkflowExecutionDescription,
): Promise<string | undefined> {
  const activity = raw.pendingActivities?.find(({ state }) => state === UNCLAIMED);
  const task = raw.pendingWorkflowTask?.state === UNCLAIMED ? raw.pendingWorkflowTask : activity;
  const waitedMs = Date.now() - (optionalTsToMs(task?.scheduledTime) ?? Date.now());
  if (waitedMs < SHORT_WAIT_MS) return undefined;
  const taskQueue = (task === activity && activity?.activityOptions?.taskQueue?.name) || run.taskQueue;
  const { pollers } = await link.client.workflowService.describeTaskQueue({
    namespace: link.settings.namespace,
    taskQueue: { name: taskQueue },
    taskQueueType: task === raw.pendingWorkflowTask ? WORKFLOW_QUEUE : ACTIVITY_QUEUE,
  });
  const silentMs =
    Date.now() - Math.max(0, ...pollers.map(({ lastAccessTime }) => optionalTsToMs(lastAccessTime) ?? 0));
  return pollers.length === 0 || Math.min(waitedMs, silentMs) >= LONG_WAIT_MS ? taskQueue : undefined;
}
