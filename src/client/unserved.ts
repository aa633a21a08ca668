import type { WorkflowExecutionDescription } from '@temporalio/client';
import { optionalTsToMs, type Timestamp } from '@temporalio/common';
import type { Link } from './link.js';
import { pollersOf, type TaskKind } from './pollers.js';

/** Temporal lists a worker for minutes after it died. One that leaves a task waiting this long without polling has. */
const LONG_WAIT_MS = 8_000;
const SHORT_WAIT_MS = 1_000;
/** `SCHEDULED`, in both of Temporal's enums for the state of a pending task. */
const UNCLAIMED = 1;

/** The task queue on which the run waits for want of a worker, or of one with a free slot. A tool may have its own. */
export async function findUnserved(link: Link, run: WorkflowExecutionDescription): Promise<string | undefined> {
  if (await isWorkflowUnserved(link, run)) return run.taskQueue;
  const activity = run.raw.pendingActivities?.find(({ state }) => state === UNCLAIMED);
  if (!activity) return undefined;
  const taskQueue = activity.activityOptions?.taskQueue?.name || run.taskQueue;
  return (await isUnpolled(link, taskQueue, 'activity', activity.scheduledTime)) ? taskQueue : undefined;
}

/** A worker whose activity slots are full still takes workflow tasks, so this tells a missing one from a busy one. */
export async function isWorkflowUnserved(link: Link, run: WorkflowExecutionDescription): Promise<boolean> {
  const task = run.raw.pendingWorkflowTask;
  return task?.state === UNCLAIMED && isUnpolled(link, run.taskQueue, 'workflow', task.scheduledTime);
}

async function isUnpolled(
  link: Link,
  taskQueue: string,
  kind: TaskKind,
  scheduledTime: Timestamp | null | undefined,
): Promise<boolean> {
  const waitedMs = Date.now() - (optionalTsToMs(scheduledTime) ?? Date.now());
  if (waitedMs < SHORT_WAIT_MS) return false;
  const pollers = await pollersOf(link.client, taskQueue, kind);
  const silentMs =
    Date.now() - Math.max(0, ...pollers.map(({ lastAccessTime }) => optionalTsToMs(lastAccessTime) ?? 0));
  return pollers.length === 0 || Math.min(waitedMs, silentMs) >= LONG_WAIT_MS;
}
