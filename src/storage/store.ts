/** The contract that every store keeps, and the guard through which Pawl calls one. */
import { isDate, isPromise, isUint8Array } from 'node:util/types';
import { isPawlError, messageOf, PawlError } from '../errors/errors.js';
import { isObject } from '../json/values.js';
import type { Rule } from '../options/rules.js';
import { withinTime } from '../system/within-time.js';

/**
 * A path of one or more parts. A part is any well-formed text but the empty one, and is compared exactly. Pawl never
 * uses a key that is the start of another, so a store may keep the parts as folders.
 */
export type StoreKey = readonly string[];

/** What `Store.list` says of one key. */
export interface StoreEntry {
  key: StoreKey;
  /** The room that the value takes, which is at least its length. */
  bytes: number;
  /** When the value was last written, even with the same bytes. `pawl gc` spares what is recent. */
  writtenAt: Date;
}

/**
 * Bytes by key. Every worker and client of a namespace must see the same ones. A method may throw anything, which Pawl
 * reports as `store_failed`, as it does a call that takes over two minutes.
 * A store neither changes the bytes that it is given nor shares memory with its caller. `checkStore`, in
 * `pawl/testing`, tests a store against this contract.
 */
export interface Store {
  /** Where the bytes are, for messages. It holds no secret. */
  readonly location: string;
  /** Writes or replaces a value. Once this resolves, the bytes survive a crash. A reader sees all of them or none. */
  put(key: StoreKey, bytes: Uint8Array): Promise<void>;
  /** Gives `undefined` if there is no such key, and throws if the bytes are damaged. */
  get(key: StoreKey): Promise<Uint8Array | undefined>;
  /**
   * Writes `next`, or deletes the key, only if it now holds exactly `expected`, where `undefined` is no such key. Of
   * several swaps from the same bytes, in any processes, one wins. Pawl never calls `put` on a key that it swaps.
   * A swap that throws may still take effect.
   */
  swap(key: StoreKey, expected: Uint8Array | undefined, next: Uint8Array | undefined): Promise<boolean>;
  /** Each key that starts with the parts of `prefix`, once, in no set order. The caller may delete keys as it reads. */
  list(prefix: StoreKey): AsyncIterable<StoreEntry>;
  /** Removes a value that was put or swapped. Does nothing if there is no such key. */
  delete(key: StoreKey): Promise<void>;
}

/** The first part of the keys of sign-in links. */
export const SIGN_INS = 'sign-ins';

/** Any store may keep its drafts under this prefix, where `pawl gc` removes those that a crash has left. */
export const UNFINISHED: StoreKey = ['unfinished'];

const METHODS = ['put', 'get', 'swap', 'list', 'delete'] as const;

/** The members of the contract that a value lacks. */
export function findMissingMembers(value: unknown): string[] {
  const store = isObject(value) ? value : {};
  const methods = METHODS.filter((name) => typeof store[name] !== 'function');
  return typeof store.location === 'string' ? methods : ['location', ...methods];
}

export const aStore: Rule = {
  expected:
    'a store, such as directoryStore(path) or postgresStore(url), ' +
    `or your own with a "location" and all of the methods ${METHODS.join(', ')}`,
  accepts: (value) => findMissingMembers(value).length === 0,
};

export const aStoreOrFalse: Rule = {
  expected: `${aStore.expected}, or false for none`,
  accepts: (value) => value === false || aStore.accepts(value),
};

/** This is longer than the limits that Pawl's own stores have by default, as their errors say more. */
const CALL_TIMEOUT_MS = 120_000;

/**
 * The same store, but whatever it throws becomes `store_failed`, so nothing that a client library throws can pass for
 * a cancellation or a final failure. An answer that the contract rules out, or none at all, fails in the same way.
 */
export function guardStore(store: Store): Store {
  const { location } = store;
  async function guard<T>(method: keyof Store, call: () => Promise<T>): Promise<T> {
    const timeoutError = (): Error => new Error(`its "${method}" did not answer within ${CALL_TIMEOUT_MS / 1_000} s`);
    try {
      return await withinTime(call, { timeoutMs: CALL_TIMEOUT_MS, timeoutError });
    } catch (cause) {
      throw storeFailure(location, cause);
    }
  }
  return {
    location,
    put: (key, bytes) => guard('put', () => store.put(key, bytes)),
    get: (key) => guard('get', async () => checkValue(await store.get(key))),
    swap: (key, expected, next) => guard('swap', async () => checkVerdict(await store.swap(key, expected, next))),
    list(prefix) {
      const entries = checkEntries(store, prefix);
      // Each entry has its own time, so a listing may be long, and so may the caller's work between two entries.
      const guarded: AsyncIterator<StoreEntry> = {
        next: () => guard('list', () => entries.next()),
        return: () => guard('list', () => entries.return(undefined)),
      };
      return { [Symbol.asyncIterator]: () => guarded };
    },
    delete: (key) => guard('delete', () => store.delete(key)),
  };
}

async function* checkEntries(store: Store, prefix: StoreKey): AsyncGenerator<StoreEntry> {
  const entries = store.list(prefix);
  if (isPromise(entries)) {
    entries.catch(() => {});
    throw new TypeError('its "list" must give an async iterable, not a promise. Write it as "async *list"');
  }
  for await (const entry of entries) yield checkEntry(entry, prefix);
}

function checkValue(value: unknown): Uint8Array | undefined {
  // Unlike `instanceof`, this holds for bytes from another realm, as in Jest.
  if (value === undefined || isUint8Array(value)) return value;
  throw new TypeError('its "get" must give a Uint8Array, or undefined for a missing key');
}

function checkVerdict(isSwapped: unknown): boolean {
  if (typeof isSwapped === 'boolean') return isSwapped;
  throw new TypeError('its "swap" must give true or false');
}

/** `pawl gc` would delete a key that is listed by mistake, or whose time it cannot read. */
function checkEntry(entry: StoreEntry, prefix: StoreKey): StoreEntry {
  const { key, bytes, writtenAt }: Partial<StoreEntry> = entry ?? {};
  if (!Array.isArray(key) || !Number.isFinite(bytes) || !isDate(writtenAt) || Number.isNaN(writtenAt.getTime())) {
    throw new TypeError('its "list" must give { key: string[], bytes: number, writtenAt: Date }');
  }
  if (prefix.every((part, at) => key[at] === part)) return entry;
  throw new TypeError('its "list" gave a key that does not start with the parts of the prefix');
}

/** What a store threw, as `store_failed`. */
class StoreFailure extends PawlError {
  constructor(location: string, cause: unknown) {
    super('store_failed', `Cannot use ${location}: ${reasonOf(cause)}.`, { cause });
  }
}

function storeFailure(location: string, cause: unknown): PawlError {
  return isPawlError(cause) && cause.code === 'store_failed' ? cause : new StoreFailure(location, cause);
}

/** Why a store failed, with no full stop, for a message that names the store itself. */
export function reasonOf(error: unknown): string {
  const cause = error instanceof StoreFailure ? error.cause : error;
  // A host with several addresses fails with an error for each, and no message of its own.
  return messageOf(cause instanceof AggregateError && !cause.message ? cause.errors[0] : cause).replace(/\.$/, '');
}
