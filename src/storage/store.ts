import { isObject } from '../json/values.js';
import type { Rule } from '../options/rules.js';

/** A path of non-empty parts, each of which may hold any text. No key may be the start of another. */
export type StoreKey = readonly string[];

/** Bytes by key. Every worker and client of a namespace must see the same ones. */
export interface Store {
  /** Where the bytes are, for messages. It holds no secret. */
  readonly location: string;
  /** Once this resolves, the bytes survive a crash. A reader sees all of them or none. */
  put(key: StoreKey, bytes: Uint8Array): Promise<void>;
  /** Gives `undefined` if there is no such key, and throws if the bytes are damaged. */
  get(key: StoreKey): Promise<Uint8Array | undefined>;
  /**
   * Writes `next`, or deletes the key, only if it now holds exactly `expected`, where `undefined` is no such key. Of
   * several swaps from the same bytes, in any processes, one wins. A key that is swapped must be changed in no other way.
   * One that throws may still take effect.
   */
  swap(key: StoreKey, expected: Uint8Array | undefined, next: Uint8Array | undefined): Promise<boolean>;
  /** Everything below a prefix, in no set order. */
  list(prefix: StoreKey): AsyncIterable<{ key: StoreKey; bytes: number; writtenAt: Date }>;
  /** Does nothing if there is no such key. */
  delete(key: StoreKey): Promise<void>;
}

/** The first part of the keys of sign-in links. */
export const SIGN_INS = 'sign-ins';

export const aStore: Rule = {
  expected: 'a store, such as directoryStore(path) or postgresStore(url)',
  accepts: (value) => isObject(value) && typeof value.put === 'function' && typeof value.get === 'function',
};

export const aStoreOrFalse: Rule = {
  expected: `${aStore.expected}, or false for none`,
  accepts: (value) => value === false || aStore.accepts(value),
};
