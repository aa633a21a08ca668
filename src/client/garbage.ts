import { MAX_LINK_MS } from '../core/bounds.js';
import { cannotDecrypt } from '../errors/decryption.js';
import { PawlError } from '../errors/errors.js';
import { listExecutions } from '../history/executions.js';
import { GRPC, grpcCodeOf } from '../history/grpc.js';
import { HistorySource } from '../history/source.js';
import { findStoredPayloads, readReferences } from '../history/stored-payloads.js';
import { findClaims } from '../storage/claims.js';
import { findMissingKey } from '../storage/keyring.js';
import { runKey, runsKey } from '../storage/run-store.js';
import { SIGN_INS, type Store, type StoreKey, UNFINISHED } from '../storage/store.js';
import type { Backend } from './backend.js';

interface GarbageOptions {
  /** A payload is stored before Temporal hears of it, so whatever is newer than this stays. */
  minAgeMs: number;
  dryRun: boolean;
  /** Goes by this Temporal server's runs, even if the store has served another server. */
  force: boolean;
}

/** Removes from the store what no execution that Temporal retains in this namespace refers to. */
export async function collectGarbage(
  backend: Backend,
  { minAgeMs, dryRun, force }: GarbageOptions,
): Promise<{ removed: number; bytes: number; kept: number }> {
  const { store, client, namespaceId } = backend;
  if (!store) throw new PawlError('store_required', 'There is no store. Name it in PAWL_STORE, or in the config.');
  const { namespace } = client.options;
  const claims = await findClaims(store, namespace);
  if (claims.length === 0) {
    const message = `No worker of the namespace "${namespace}" has used a store at ${store.location}. Check both.`;
    throw new PawlError('invalid_argument', message);
  }
  const otherClaims = claims.filter((key) => key.at(-1) !== namespaceId);
  if (otherClaims.length > 0 && !force) {
    throw new PawlError(
      'invalid_argument',
      `The store at ${store.location} has served a namespace "${namespace}" on another Temporal server, whose runs ` +
        'this one does not know. Check TEMPORAL_ADDRESS. If that server is gone for good, add --force.',
    );
  }

  const total = { removed: 0, bytes: 0, kept: 0 };
  const newestMs = Date.now() - minAgeMs;
  async function sweep(
    from: Store,
    prefix: StoreKey,
    isNeeded: (name: StoreKey, writtenAt: Date) => boolean,
  ): Promise<void> {
    for await (const { key, bytes, writtenAt } of from.list(prefix)) {
      if (writtenAt.getTime() > newestMs || isNeeded(key.slice(prefix.length), writtenAt)) {
        total.kept++;
        continue;
      }
      if (!dryRun) await from.delete(key);
      total.removed++;
      total.bytes += bytes;
    }
  }

  const { owners, hasOldPayload } = await surveyRuns(store, namespace, newestMs);
  // A parent needs its child's payloads after the child has been deleted.
  const isReferredTo = hasOldPayload ? await findStoredPayloads(client) : (): boolean => false;
  for (const workflowId of owners) {
    const prefix = runKey({ namespace, workflowId });
    const isNeededByOwner = await markNeeded(backend, workflowId);
    await sweep(store, prefix, (name) => isNeededByOwner(name) || isReferredTo([...prefix, ...name]));
  }
  await sweep(store, UNFINISHED, () => false);
  await sweep(store, [SIGN_INS], (_, writtenAt) => writtenAt.getTime() > Date.now() - MAX_LINK_MS);
  if (!dryRun) for (const key of otherClaims) await store.delete(key);
  return total;
}

/** The workflow ids that have a part of the store, and whether any payload is old enough to be removed. */
async function surveyRuns(
  store: Store,
  namespace: string,
  newestMs: number,
): Promise<{ owners: Set<string>; hasOldPayload: boolean }> {
  const prefix = runsKey(namespace);
  const owners = new Set<string>();
  let hasOldPayload = false;
  for await (const { key, writtenAt } of store.list(prefix)) {
    const [owner = '', kind] = key.slice(prefix.length);
    owners.add(owner);
    hasOldPayload ||= kind === 'payloads' && writtenAt.getTime() <= newestMs;
  }
  return { owners, hasOldPayload };
}

/** Archives and results serve the whole run. A payload or a window serves only the executions that name it. */
async function markNeeded(backend: Backend, workflowId: string): Promise<(name: StoreKey) => boolean> {
  const latest = new HistorySource(backend, { workflowId }, new AbortController().signal);
  // The list can lag, and the links between executions break at a deleted one, so both are followed.
  const runIds = new Set(['', ...(await listExecutions(backend.client, workflowId))]);
  const named = new Set<string>();
  let isRetained = false;
  for (const runId of runIds) {
    try {
      const execution = latest.of(runId);
      for await (const name of readReferences(execution))
        for (const stored of latest.store.storedNames(name)) named.add(stored.join('/'));
      isRetained = true;
      const previous = (await execution.firstEvent())?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId;
      if (previous) runIds.add(previous);
    } catch (error) {
      // Without a run's keys, there is no telling what it refers to.
      if (cannotDecrypt(error)) return () => true;
      if (grpcCodeOf(error) !== GRPC.notFound) throw error;
    }
  }
  return (name) => {
    const [kind, last = ''] = name;
    const isTraced = kind === 'payloads' || (kind === 'windows' && findMissingKey(backend.keyring, last) === undefined);
    return isTraced ? named.has(name.join('/')) : isRetained;
  };
}
