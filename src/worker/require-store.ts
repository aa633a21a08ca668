/** With no store, retention takes a long run's earlier events. Only a server on this machine may go without one unasked. */
import type { NativeConnection } from '@temporalio/worker';
import { openBackend } from '../client/backend.js';
import type { Settings } from '../client/settings.js';
import { PawlError } from '../errors/errors.js';
import { isLoopbackAddress } from '../net/address-guard.js';

const ASK_TIMEOUT_MS = 4_000;

/**
 * Throws if the worker has neither a store nor `store: false`, and its server is not on loopback. It gives the settings
 * with the address by which a dev server's store is found.
 */
export async function requireStoreChoice(settings: Settings, connection?: NativeConnection): Promise<Settings> {
  if (settings.store !== undefined) return settings;
  if (!connection) {
    if (isLoopbackAddress(settings.address)) return settings;
    throw noStore(`Temporal at ${settings.address} is not on loopback`);
  }
  const address = await findOnLoopback(settings, connection);
  if (address === undefined) throw noStore('the Temporal server behind its connection was not found on loopback');
  return { ...settings, address };
}

/**
 * The SDK's connection does not tell its address, so the server is asked for its own. Servers on other machines name
 * loopback too, so an address counts only if the same namespace answers there. No credentials are sent to it.
 */
async function findOnLoopback(settings: Settings, connection: NativeConnection): Promise<string | undefined> {
  const { namespace, taskQueue } = settings;
  const { namespaceId } = await openBackend(settings, { connection });
  const listed = await connection
    .withDeadline(Date.now() + ASK_TIMEOUT_MS, () => connection.operatorService.listClusters({}))
    // A hosted server does not let its users ask.
    .catch(() => undefined);
  for (const { address } of listed?.clusters ?? []) {
    if (!address || !isLoopbackAddress(address)) continue;
    const local = await openBackend({ address, namespace, taskQueue, store: false }).catch(() => undefined);
    await local?.close();
    if (local?.namespaceId === namespaceId) return address;
  }
  return undefined;
}

function noStore(reason: string): PawlError {
  return new PawlError(
    'store_required',
    `The worker has no store, and ${reason}. Without a store, a long run or conversation loses its earlier events ` +
      'when Temporal’s retention deletes them. Give every worker and client the same "store", or set PAWL_STORE to ' +
      'a directory or a postgres:// URL. To accept the loss, pass "store: false", or set PAWL_STORE=false.',
  );
}
