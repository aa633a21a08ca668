/** How a run's values look in a store when there are keys. Stores hold these forms, so changing one is a migration. */
import { noKeys } from '../errors/decryption.js';
import type { Keyring } from './keyring.js';
import type { Store, StoreKey } from './store.js';

/** A plain value is UTF-8 or a payload in protobuf, and neither can begin with this. Sealed bytes follow it. */
const MARK = Buffer.from('\xffpawl', 'latin1');

/** A store, and the keys for what runs keep in it. */
export type KeyedStore = Store & { readonly keyring?: Keyring };

export function withKeyring(store: Store | undefined, keyring: Keyring | undefined): KeyedStore | undefined {
  if (!store || !keyring) return store;
  return {
    keyring,
    location: store.location,
    put: (key, bytes) => store.put(key, bytes),
    get: (key) => store.get(key),
    swap: (key, expected, next) => store.swap(key, expected, next),
    list: (prefix) => store.list(prefix),
    delete: (key) => store.delete(key),
  };
}

export function sealValue(keyring: Keyring | undefined, key: StoreKey, bytes: Uint8Array): Uint8Array {
  return keyring ? Buffer.concat([MARK, keyring.seal(bytes, JSON.stringify(key))]) : bytes;
}

/** A value from before there were keys is read as it is. `what` names it in an error. */
export function openValue(keyring: Keyring | undefined, key: StoreKey, bytes: Uint8Array, what: string): Uint8Array {
  if (!MARK.equals(bytes.subarray(0, MARK.length))) return bytes;
  if (!keyring) throw noKeys(what);
  return keyring.open(bytes.subarray(MARK.length), JSON.stringify(key), what);
}
