/** What a task queue's pollers tell a client about the workers of a run. */
import { hostname } from 'node:os';
import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { optionalTsToMs, type Timestamp } from '@temporalio/common';
import type { temporal } from '@temporalio/proto';
import { PawlError } from '../errors/errors.js';
import { keyIdOfPayload } from '../storage/codec.js';
import type { Keyring } from '../storage/keyring.js';
import type { Backend } from './backend.js';

/** Temporal lists a worker for minutes after it died. A worker that leaves a task waiting this long is taken for dead. */
const LONG_WAIT_MS = 8_000;
const SHORT_WAIT_MS = 1_000;
/** A worker with nothing to do polls anew every minute. */
const IDLE_POLL_MS = 70_000;
/** `SCHEDULED`, in both of Temporal's enums for the state of a pending task. */
const UNCLAIMED = 1;

export interface Unserved {
  /** The run's task queue, or one that a tool has of its own. */
  taskQueue: string;
  /** Whether a worker has lately polled it for workflow tasks, as one does whose activity slots are all taken. */
  hasWorker: boolean;
}

/** Where the run waits for want of a worker, or of one with a free slot. */
export async function findUnserved(
  { client }: Pick<Backend, 'client'>,
  run: WorkflowExecutionDescription,
): Promise<Unserved | undefined> {
  if (await isWorkflowUnserved({ client }, run)) return { taskQueue: run.taskQueue, hasWorker: false };
  const activity = run.raw.pendingActivities?.find(({ state }) => state === UNCLAIMED);
  if (!activity) return undefined;
  const taskQueue = activity.activityOptions?.taskQueue?.name || run.taskQueue;
  if (!(await isUnpolled(client, taskQueue, 'activity', activity.scheduledTime))) return undefined;
  return { taskQueue, hasWorker: silentMsOf(await pollersOf(client, taskQueue, 'workflow')) < IDLE_POLL_MS };
}

/** A worker whose activity slots are full still takes workflow tasks, so this tells a missing one from a busy one. */
export async function isWorkflowUnserved(
  { client }: Pick<Backend, 'client'>,
  run: WorkflowExecutionDescription,
): Promise<boolean> {
  const task = run.raw.pendingWorkflowTask;
  return task?.state === UNCLAIMED && isUnpolled(client, run.taskQueue, 'workflow', task.scheduledTime);
}

async function isUnpolled(
  client: Client,
  taskQueue: string,
  kind: TaskKind,
  scheduledTime: Timestamp | null | undefined,
): Promise<boolean> {
  const waitedMs = Date.now() - (optionalTsToMs(scheduledTime) ?? Date.now());
  if (waitedMs < SHORT_WAIT_MS) return false;
  const pollers = await pollersOf(client, taskQueue, kind);
  return pollers.length === 0 || Math.min(waitedMs, silentMsOf(pollers)) >= LONG_WAIT_MS;
}

function silentMsOf(pollers: temporal.api.taskqueue.v1.IPollerInfo[]): number {
  return Date.now() - Math.max(0, ...pollers.map(({ lastAccessTime }) => optionalTsToMs(lastAccessTime) ?? 0));
}

const QUEUE_TYPES = { workflow: 1, activity: 2 };
type TaskKind = keyof typeof QUEUE_TYPES;

/** The workers that have lately polled a task queue for one kind of task. */
async function pollersOf(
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

const KEYS_LABEL = ' pawl-keys=';

/** Workers list their keys' ids in their identity, so that a client can tell whether they could read its signal. */
export function identityWithKeys({ ids }: Keyring, identity = `${process.pid}@${hostname()}`): string {
  return `${identity}${KEYS_LABEL}${ids.join(',')}`;
}

/**
 * A signal stays in history, so one under a key that the workers lack would stop the run. This throws unless the run
 * already needs the client's key, or a worker has it.
 */
export async function requireSharedKey(backend: Backend, run: WorkflowExecutionDescription): Promise<void> {
  const id = backend.keyring?.ids[0];
  if (id === undefined) return;
  if (run.closeTime || keysOfRun(run).includes(id)) return;
  if ((await keysOfWorkers(backend, run)).some((ids) => ids.includes(id))) return;
  throw new PawlError(
    'cannot_decrypt',
    `Nothing was sent to run "${run.workflowId}", because no worker on the task queue "${run.taskQueue}" has the ` +
      `first of this client's "encryptionKeys" (id ${id}). Start a worker with that key, or correct the client's.`,
  );
}

/** Whether any worker that has lately polled the run's task queue lacks a key that the run is known to need. */
export async function isKeyLacking(backend: Backend, run: WorkflowExecutionDescription): Promise<boolean> {
  const needed = keysOfRun(run);
  return (await keysOfWorkers(backend, run)).some((ids) => needed.some((id) => !ids.includes(id)));
}

function keysOfRun({ raw }: WorkflowExecutionDescription): string[] {
  return Object.values(raw.workflowExecutionInfo?.memo?.fields ?? {}).flatMap((field) => keyIdOfPayload(field) ?? []);
}

async function keysOfWorkers({ client }: Backend, run: WorkflowExecutionDescription): Promise<string[][]> {
  const pollers = await pollersOf(client, run.taskQueue, 'workflow');
  return pollers.map(({ identity }) => identity?.split(KEYS_LABEL)[1]?.split(',') ?? []);
}
