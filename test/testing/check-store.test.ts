import { setImmediate as tick } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkStore } from '../../src/testing/index.js';

/** A correct store, but for the flaws. `nameOf` says which keys are the same, and `flaws` replaces methods. */
function memoryStore(flaws = () => ({}), nameOf = JSON.stringify) {
  const entries = new Map();
  const write = (key, value) =>
    value
      ? entries.set(nameOf(key), { key, value, bytes: value.length, writtenAt: new Date() })
      : entries.delete(nameOf(key));
  const holds = (key, expected) => {
    const held = entries.get(nameOf(key))?.value;
    return held && expected ? Buffer.compare(held, expected) === 0 : held === expected;
  };
  const copy = (bytes) => bytes && Buffer.from(bytes);
  const below = (prefix) => [...entries.values()].filter(({ key }) => prefix.every((part, at) => key[at] === part));
  const store = {
    location: 'memory',
    put: async (key, bytes) => void write(key, copy(bytes)),
    get: async (key) => copy(entries.get(nameOf(key))?.value),
    async swap(key, expected, next) {
      if (!holds(key, expected)) return false;
      write(key, copy(next));
      return true;
    },
    async *list(prefix) {
      yield* below(prefix);
    },
    delete: async (key) => void write(key, undefined),
  };
  return { ...store, ...flaws({ ...store, entries, write, holds, below }), entries };
}

const listing = (change) => (good) => ({
  async *list(prefix) {
    yield* change(good.below(prefix), good, prefix);
  },
});
const putting = (change) => (good) => ({ put: (key, bytes) => good.put(key, change(bytes)) });
const naming = (change) => (key) => JSON.stringify(key.map(change));
const OTHER = ['runs', 'other'];

test('a correct store passes, and no other key is read, changed or left', async () => {
  const store = memoryStore();
  await store.put(OTHER, Buffer.from('kept'));
  const spies = ['put', 'get', 'swap', 'list', 'delete'].map((name) => vi.spyOn(store, name));
  await checkStore(store);
  const roots = new Set(spies.flatMap(({ mock }) => mock.calls.map(([key]) => key.slice(0, 2).join('/'))));
  expect([...roots]).toEqual([expect.stringMatching(/^pawl-check\/[\da-f-]{36}$/)]);
  expect([...store.entries.values()].map(({ key }) => key)).toEqual([OTHER]);
});

const BROKEN = [
  ['gives null', 'a missing key', (good) => ({ get: async (key) => (await good.get(key)) ?? null })],
  ['throws for a missing key', 'a missing key', () => ({ get: () => Promise.reject('NoSuchKey') })],
  ['keeps text', 'read back exactly', putting((bytes) => Buffer.from(Buffer.from(bytes).toString()))],
  ['keeps a view’s whole buffer', 'read back exactly', putting((bytes) => new Uint8Array(bytes.buffer))],
  ['never overwrites', 'put replaces', (good) => ({ put: (key, bytes) => good.swap(key, undefined, bytes) })],
  ['drops empty values', 'an empty value', putting((bytes) => (bytes.length > 0 ? bytes : undefined))],
  ['cuts values short', '16 MB', putting((bytes) => bytes.subarray(0, 2 ** 20))],
  ['keeps the buffer of a put', 'shares no memory', (good) => ({ put: async (key, bytes) => good.write(key, bytes) })],
  [
    'keeps the buffer of a swap',
    'shares no memory',
    (good) => ({ swap: async (key, old, next) => good.holds(key, old) && Boolean(good.write(key, next)) }),
  ],
  [
    'gives its own buffer',
    'shares no memory',
    (good) => ({ get: async (key) => good.entries.get(JSON.stringify(key))?.value }),
  ],
  [
    'wipes what it is given',
    'shares no memory',
    (good) => ({ swap: (key, old, next) => good.swap(key, old, next).finally(() => next.fill(1)) }),
  ],
  [
    'cannot delete twice',
    'delete removes',
    (good) => ({ delete: async (key) => good.write(key) || Promise.reject(new Error('ENOENT')) }),
  ],
  [
    'lists by the start of a name',
    'whole parts of a prefix',
    listing((_, good, prefix) => good.below([]).filter(({ key }) => key.join('/').startsWith(prefix.join('/')))),
  ],
  [
    'lists one level',
    'whole parts of a prefix',
    listing((all, _, prefix) => all.filter(({ key }) => key.length === prefix.length + 1)),
  ],
  ['lists no size', 'the size', listing((all) => all.map((entry) => ({ ...entry, bytes: 0 })))],
  [
    'takes seconds for milliseconds',
    'the time',
    listing((all) => all.map((entry) => ({ ...entry, writtenAt: new Date(entry.writtenAt / 1000) }))),
  ],
  [
    'skips a put of the same bytes',
    'the time',
    (good) => ({ put: async (key, bytes) => good.holds(key, bytes) || good.put(key, bytes) }),
  ],
  ['ignores case', 'differ in case', undefined, naming((part) => part.toLowerCase())],
  ['normalises Unicode', 'any Unicode', undefined, naming((part) => part.normalize())],
  ['joins parts with a slash', 'no character', undefined, (key) => key.join('/')],
  ['ends a part at NUL', 'no character', undefined, naming((part) => part.split('\0')[0])],
  ['trims parts', 'no character', undefined, naming((part) => part.trim())],
  ['cuts long parts', 'longer than', undefined, naming((part) => part.slice(0, 255))],
  [
    'always swaps',
    'only on the expected',
    (good) => ({ swap: (key, _, next) => good.put(key, next).then(() => true) }),
  ],
  [
    'takes no bytes for no key',
    'only on the expected',
    (good) => ({ swap: (key, old, next) => good.swap(key, old?.length ? old : undefined, next) }),
  ],
  [
    'does not list what it swapped',
    'a swapped key',
    (good) => ({
      async swap(key, old, next) {
        const isSwapped = await good.swap(key, old, next);
        if (isSwapped && next) good.entries.get(JSON.stringify(key)).key = [];
        return isSwapped;
      },
    }),
  ],
  [
    'compares and then writes',
    'one wins',
    (good) => ({
      swap: async (key, old, next) => good.holds(key, old) && tick().then(() => good.put(key, next).then(() => true)),
    }),
  ],
  [
    'writes in place',
    'one whole value',
    (good) => ({
      async put(key, bytes) {
        await good.put(key, bytes.subarray(0, bytes.length / 2));
        await tick();
        await good.put(key, bytes);
      },
    }),
  ],
  ['lists one page', 'a long list', listing((all) => all.slice(0, 1000))],
  ['repeats a key between pages', 'a long list', listing((all) => [...all.slice(0, 500), ...all.slice(499)])],
  [
    'pages by offset',
    'a long list',
    (good) => ({
      async *list(prefix) {
        for (let at = 0; at < good.below(prefix).length; at += 500) yield* good.below(prefix).slice(at, at + 500);
      },
    }),
  ],
];

test.concurrent.for(BROKEN)('a store that %s breaks the rule on %j, and is left clean', async ([, rule, ...flaws]) => {
  const store = memoryStore(...flaws);
  await store.put(OTHER, Buffer.from('kept'));
  await expect(checkStore(store)).rejects.toMatchObject({
    code: 'store_failed',
    message: expect.stringMatching(`^The store at memory breaks the rule "[^"]*${rule}[^"]*": .`),
  });
  expect([...store.entries.values()].map(({ key }) => key)).toEqual([OTHER]);
});

test('a store that lists other keys by mistake does not lose them', async () => {
  const store = memoryStore(listing((_, good) => good.below([])));
  await store.put(OTHER, Buffer.from('kept'));
  await expect(checkStore(store)).rejects.toThrow('gave a key that does not start with the parts of the prefix');
  expect(String(await store.get(OTHER))).toBe('kept');
});

test('a store that never deletes, or never answers, is told so', async () => {
  await expect(checkStore(memoryStore(() => ({ delete: async () => {} })))).rejects.toThrow(
    /"delete removes.*: the key \["…","key"\] gave "old" in place of undefined\.$/,
  );
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const checked = checkStore(memoryStore(() => ({ get: () => new Promise(() => {}) }))).catch((error) => error);
  await vi.advanceTimersByTimeAsync(60_000);
  expect((await checked).message).toContain('a call did not finish within 60 s');
});

test('what a store lacks is named', async () => {
  const { swap: _, location: __, ...partial } = memoryStore();
  await expect(checkStore(partial)).rejects.toThrow('this one lacks "location", "swap".');
});
