import { PawlError } from '../errors/errors.js';
import { reasonOf, type Store, type StoreKey } from './store.js';

/** The prefix of the claims: one key for each server whose namespace of this name has used the store. */
function claimsKey(namespace: string): StoreKey {
  return ['namespaces', namespace];
}

/**
 * Notes which server's runs the store holds, so that they are never taken for garbage by asking another server.
 * It also shows at start-up that the store can be written to.
 */
export async function claimStore(store: Store, namespace: string, namespaceId: string): Promise<void> {
  try {
    await store.put([...claimsKey(namespace), namespaceId], new Uint8Array());
  } catch (cause) {
    const message = `Cannot write to the store at ${store.location}: ${reasonOf(cause)}. Correct "store" or PAWL_STORE.`;
    throw new PawlError('store_failed', message, { cause });
  }
}

/** The claims on a store. Each key ends with a namespace's id. */
export async function findClaims(store: Store, namespace: string): Promise<StoreKey[]> {
  const claims: StoreKey[] = [];
  for await (const { key } of store.list(claimsKey(namespace))) claims.push(key);
  return claims;
}
