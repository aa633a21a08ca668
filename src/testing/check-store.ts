import { randomBytes, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { PawlError } from '../errors/errors.js';
import {
  findMissingMembers,
  guardStore,
  reasonOf,
  type Store,
  type StoreEntry,
  type StoreKey,
} from '../storage/store.js';
import { withinTime } from '../system/within-time.js';

/** The store under test. Its keys are relative to a prefix that one rule has to itself. */
type Area = Omit<Store, 'location'>;
type Value = Uint8Array | undefined;

const CALL_TIMEOUT_MS = 60_000;
const CALLS_AT_ONCE = 16;
/** A store must take a value as large as a run's largest input. */
const LARGE_BYTES = 16_000_000;
/** Object stores and databases list in pages of 1,000 at most. */
const MANY_KEYS = 1_010;
const MAX_CLOCK_SKEW_MS = 600_000;
/** Some stores keep times in whole seconds. */
const CLOCK_TICK_MS = 1_000;

const KEY = ['key'];
const [OLD, NEW, EMPTY] = [Buffer.from('old'), Buffer.from('new'), Buffer.alloc(0)];

/** No part starts with a slash or climbs more than one level, so even a store that joins them as paths stays inside. */
const ODD_KEYS: StoreKey[] = [
  ...['x', '.', '..', 'a', 'a/', 'a\\b', ' a', 'a ', '*', '?', '[a]', '%', '_', '%61', 'a+b', 'a b'].map((part) => [
    part,
    'odd',
  ]),
  ...["'", '"', 'a\0b', 'a\0c', 'a\nb', '__proto__'].map((part) => [part, 'odd']),
  ...['/', ':', ',', '.', '|', '\0', ''].map((separator) => [`a${separator}b`, 'c']),
  ['a', 'b', 'c'],
  ['odd'],
];

/** Each rule of the contract, with a check that throws if it is broken. Later checks rely on the earlier rules. */
const RULES: Record<string, (area: Area) => Promise<void>> = {
  'a missing key gives undefined': (area) => expectValue(area, KEY, undefined),

  async 'a value is read back exactly'(area) {
    const everyByte = Uint8Array.from({ length: 256 }, (_, byte) => byte);
    await expectKept(area, ['plain'], everyByte);
    await expectKept(area, ['part-of-a-buffer'], everyByte.subarray(100, 200));
  },

  async 'put replaces a value'(area) {
    await area.put(KEY, Buffer.from('a longer value'));
    await expectKept(area, KEY, NEW);
  },

  'an empty value is not a missing key': (area) => expectKept(area, KEY, EMPTY),

  async 'a store shares no memory with its caller'(area) {
    const [put, swapped] = [Buffer.from(OLD), Buffer.from(OLD)];
    await area.put(['put'], put);
    await area.swap(['swapped'], undefined, swapped);
    expect(OLD.equals(put) && OLD.equals(swapped), 'the store changed the bytes that it was given');
    for (const bytes of [put, swapped, await area.get(['put'])]) bytes?.fill(0);
    await expectValue(area, ['put'], OLD);
    // Whether `swap` writes at all is a later rule.
    expect(!isSame(await area.get(['swapped']), swapped), 'the store kept the very buffer that swap was given');
  },

  async 'delete removes one key, and does nothing to a missing one'(area) {
    for (const key of [KEY, ['key2']]) await area.put(key, OLD);
    for (const key of [KEY, KEY, ['never', 'written']]) await area.delete(key);
    await expectValue(area, KEY, undefined);
    await expectValue(area, ['key2'], OLD);
    await expectListed(area, [], [['key2']]);
  },

  async 'list gives all that is below the whole parts of a prefix'(area) {
    const below = [
      ['a', 'b'],
      ['a', 'c', 'd', 'e'],
    ];
    for (const key of [...below, ['ab', 'c'], ['b', 'a']]) await area.put(key, OLD);
    await expectListed(area, ['a'], below);
    await expectListed(area, ['a', 'c'], below.slice(1));
    await expectListed(area, ['missing'], []);
  },

  async 'list gives the size of a value'(area) {
    await area.put(KEY, Buffer.alloc(1_000));
    const { bytes } = await onlyEntry(area);
    expect(bytes >= 1_000, `a value of 1000 bytes is listed with ${bytes}`);
  },

  async 'list gives the time of the last write'(area) {
    await area.put(KEY, OLD);
    const first = (await onlyEntry(area)).writtenAt;
    expect(Math.abs(first.getTime() - Date.now()) < MAX_CLOCK_SKEW_MS, `a new value is dated ${first.toJSON()}`);
    for (const waitMs of [20, 2 * CLOCK_TICK_MS]) {
      await sleep(waitMs);
      await area.put(KEY, OLD);
      if ((await onlyEntry(area)).writtenAt > first) return;
    }
    expect(false, 'a value that was put again kept its first time');
  },

  'keys that differ in case are different': (area) =>
    expectDistinct(area, [
      ['a', 'key'],
      ['A', 'key'],
      ['a', 'KEY'],
    ]),

  'a key may hold any Unicode, which is not normalised': (area) =>
    expectDistinct(
      area,
      ['\u00e9', 'e\u0301', 'e', '注文', '😀', '😁'].map((part) => [part, part]),
    ),

  'no character in a key has a meaning': (area) => expectDistinct(area, ODD_KEYS),

  'a part of a key may be longer than a file’s name': (area) =>
    expectDistinct(
      area,
      ['a', 'b'].map((end) => [end.padStart(300, 'k'), 'long']),
    ),

  async 'swap acts only on the expected bytes, and says whether it did'(area) {
    const states = [undefined, EMPTY, OLD];
    const cases = states.flatMap((held) =>
      states.flatMap((expected) => [undefined, EMPTY, NEW].map((next) => ({ held, expected, next }))),
    );
    await forEach(cases, async ({ held, expected, next }, at) => {
      const key = [`case-${at}`];
      if (held) await area.swap(key, undefined, held);
      const isSwapped = await area.swap(key, expected && Uint8Array.from(expected), next);
      const [after, isDue] = [await area.get(key), held === expected];
      expect(
        isSwapped === isDue && isSame(after, isDue ? next : held),
        `a swap from ${show(expected)} to ${show(next)}, of a key that should hold ${show(held)}, ` +
          `gave ${isSwapped} and left ${show(after)}`,
      );
    });
  },

  async 'a swapped key is listed and deleted like any other'(area) {
    for (const name of ['kept', 'swapped-away', 'deleted']) await area.swap([name], undefined, OLD);
    await area.swap(['swapped-away'], OLD, undefined);
    await area.delete(['deleted']);
    await expectListed(area, [], [['kept']]);
  },

  async 'of many swaps from the same bytes, one wins'(area) {
    for (const round of ['create', 'change', 'delete']) {
      const expected = await area.get(KEY);
      const values = range(CALLS_AT_ONCE).map((n) => (round === 'delete' ? undefined : Buffer.from(`${round} ${n}`)));
      const winners: Value[] = [];
      await forEach(values, async (next) => (await area.swap(KEY, expected, next)) && winners.push(next));
      expect(winners.length === 1, `${winners.length} of ${values.length} swaps that raced to ${round} a key won`);
      await expectValue(area, KEY, winners[0]);
    }
  },

  async 'a reader sees one whole value while others write'(area) {
    const values = [1, 2, 3].map((n) => Buffer.alloc(n * 300_000, n));
    await area.put(KEY, values[0] as Buffer);
    async function read(): Promise<void> {
      for (const _ of range(10)) {
        const seen = await area.get(KEY);
        expect(
          values.some((value) => isSame(seen, value)),
          `a reader got ${show(seen)}, which nobody wrote`,
        );
      }
    }
    await forEach([...values, ...values, undefined], (value) => (value ? area.put(KEY, value) : read()));
    await expectListed(area, [], [KEY]);
  },

  'a value may take 16 MB': (area) => expectKept(area, KEY, randomBytes(LARGE_BYTES)),

  async 'a long list gives each key once, though keys are deleted on the way'(area) {
    const keys = range(MANY_KEYS).map((n) => [String(n)]);
    await forEach(keys, (key) => area.put(key, OLD));
    const listed: StoreKey[] = [];
    for await (const { key } of area.list([])) {
      if (listed.push(key) % 100 === 1) await area.delete(key);
      if (listed.length > keys.length) break;
    }
    expectSameKeys(listed, keys);
  },
};

/**
 * Tests a store against the contract of `Store`, in any test runner. It throws `store_failed` with the first rule that
 * is broken. It uses only keys below `['pawl-check', <a random id>]` and deletes them, so the store may be in use.
 * It cannot see what a crash, or a second process, would do.
 */
export async function checkStore(store: Store): Promise<void> {
  const missing = findMissingMembers(store).map((name) => `"${name}"`);
  if (missing.length > 0) {
    throw new PawlError('invalid_argument', `checkStore takes a store, and this one lacks ${missing.join(', ')}.`);
  }
  const id = randomUUID();
  for (const [at, [rule, check]] of Object.entries(RULES).entries()) {
    try {
      await inArea(guardStore(store), ['pawl-check', id, `rule-${at + 1}-keys`], check);
    } catch (cause) {
      const message = `The store at ${store.location} breaks the rule "${rule}": ${reasonOf(cause)}.`;
      throw new PawlError('store_failed', message, { cause });
    }
  }
}

/** Runs a check below a prefix. Afterwards it deletes the keys that the check wrote, and never one that was only listed. */
async function inArea(store: Store, root: StoreKey, check: (area: Area) => Promise<void>): Promise<void> {
  const written = new Map<string, StoreKey>();
  const whole = (key: StoreKey): StoreKey => [...root, ...key];
  const noted = (key: StoreKey): StoreKey => {
    written.set(JSON.stringify(key), key);
    return whole(key);
  };
  const area: Area = {
    put: (key, bytes) => timed(() => store.put(noted(key), bytes)),
    get: (key) => timed(() => store.get(whole(key))),
    swap: (key, expected, next) => timed(() => store.swap(noted(key), expected, next)),
    delete: (key) => timed(() => store.delete(whole(key))),
    async *list(prefix) {
      const entries = store.list(whole(prefix))[Symbol.asyncIterator]();
      const next = (): Promise<IteratorResult<StoreEntry>> => timed(() => entries.next());
      try {
        for (let step = await next(); !step.done; step = await next()) {
          yield { ...step.value, key: step.value.key.slice(root.length) };
        }
      } finally {
        // A list that is left early may hold a cursor. One that hangs would never close, so this is not awaited.
        entries.return?.().catch(() => {});
      }
    },
  };
  const cleanUp = (): Promise<void> => forEach([...written.values()], area.delete);
  await check(area).catch(async (error: unknown) => {
    await cleanUp().catch(() => {});
    throw error;
  });
  await cleanUp();
}

function timed<T>(call: () => Promise<T>): Promise<T> {
  const timeoutError = (): Error => new Error(`a call did not finish within ${CALL_TIMEOUT_MS / 1_000} s`);
  return withinTime(call, { timeoutMs: CALL_TIMEOUT_MS, timeoutError });
}

/** Works on several items at once. It throws only when all calls have settled, so that no write outlasts the clean-up. */
async function forEach<Item>(
  items: readonly Item[],
  work: (item: Item, at: number) => Promise<unknown>,
): Promise<void> {
  const waiting = items.entries();
  const lanes = range(CALLS_AT_ONCE).map(async () => {
    for (const [at, item] of waiting) await work(item, at);
  });
  for (const lane of await Promise.allSettled(lanes)) if (lane.status === 'rejected') throw lane.reason;
}

function expect(holds: boolean, fault: string): asserts holds {
  if (!holds) throw new Error(fault);
}

async function expectValue(area: Area, key: StoreKey, wanted: Value): Promise<void> {
  const found = await area.get(key);
  expect(isSame(found, wanted), `the key ${showKey(key)} gave ${show(found)} in place of ${show(wanted)}`);
}

async function expectKept(area: Area, key: StoreKey, bytes: Uint8Array): Promise<void> {
  const copy = Buffer.from(bytes);
  await area.put(key, bytes);
  await expectValue(area, key, copy);
}

/** Each key must keep a value of its own, and be listed as it was given, under its own first part alone. */
async function expectDistinct(area: Area, keys: StoreKey[]): Promise<void> {
  for (const [at, key] of keys.entries()) await area.put(key, Buffer.from(`value ${at}`));
  await forEach(keys, (key, at) => expectValue(area, key, Buffer.from(`value ${at}`)));
  await expectListed(area, [], keys);
  const prefixes = keys.filter((key) => key.length > 1).map((key) => key.slice(0, 1));
  await forEach(prefixes, (prefix) =>
    expectListed(
      area,
      prefix,
      keys.filter(([first]) => first === prefix[0]),
    ),
  );
}

async function expectListed(area: Area, prefix: StoreKey, wanted: StoreKey[]): Promise<StoreEntry[]> {
  const entries: StoreEntry[] = [];
  for await (const entry of area.list(prefix)) if (entries.push(entry) > wanted.length) break;
  expectSameKeys(
    entries.map(({ key }) => key),
    wanted,
  );
  return entries;
}

async function onlyEntry(area: Area): Promise<StoreEntry> {
  return (await expectListed(area, [], [KEY]))[0] as StoreEntry;
}

function expectSameKeys(listed: StoreKey[], wanted: StoreKey[]): void {
  const due = new Map(wanted.map((key) => [JSON.stringify(key), key]));
  for (const key of listed) expect(due.delete(JSON.stringify(key)), `list gave ${showKey(key)} twice, or by mistake`);
  for (const key of due.values()) expect(false, `list left out ${showKey(key)}`);
}

function isSame(one: Value, other: Value): boolean {
  return one && other ? Buffer.compare(one, other) === 0 : one === other;
}

function show(value: Value): string {
  if (!value) return 'undefined';
  return value.length <= 20 ? JSON.stringify(Buffer.from(value).toString('latin1')) : `${value.length} bytes`;
}

function showKey(key: StoreKey): string {
  return JSON.stringify(['…', ...key.map((part) => (part.length > 40 ? `…${part.slice(-40)}` : part))]);
}

function range(length: number): number[] {
  return Array.from({ length }, (_, n) => n);
}
