/** Workers list their keys' ids in their identity, so that a client can tell whether they could read its signal. */
import { hostname } from 'node:os';
import type { WorkflowExecutionDescription } from '@temporalio/client';
import { PawlError } from '../errors/errors.js';
import { keyIdOfPayload } from '../storage/codec.js';
import type { Keyring } from '../storage/keyring.js';
import type { Backend } from './connection.js';
import { pollersOf } from './pollers.js';

const LABEL = ' pawl-keys=';

export function identityWithKeys({ ids }: Keyring, identity = `${process.pid}@${hostname()}`): string {
  return `${identity}${LABEL}${ids.join(',')}`;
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
  return pollers.map(({ identity }) => identity?.split(LABEL)[1]?.split(',') ?? []);
}
