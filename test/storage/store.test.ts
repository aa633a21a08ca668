import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { resolveSettings } from '../../src/client/settings.js';
import { directoryStore } from '../../src/index.js';
import { test } from '../support/harness.js';
import { lacksPostgres, startPostgres } from '../support/postgres.js';
import { launchScript } from '../support/processes.js';

const KEY = ['a', 'key'];
const [OLD, NEW, EMPTY] = ['old', 'new', ''].map((text) => Buffer.from(text));

const aPart = fc.oneof(
  fc.constantFrom('..', '.', '../../x', '/etc', 'a+/b', 'A', '%41', '\0', "'\\_%", 'é'.repeat(255)),
  fc.string({ unit: 'binary', minLength: 1 }),
);
const aKey = fc.array(aPart, { minLength: 1, maxLength: 2 });

const storeAt = (place) => resolveSettings({}, { PAWL_STORE: place }).store;

async function keysIn(store, prefix = []) {
  const keys = [];
  for await (const { key } of store.list(prefix)) keys.push(key);
  return keys.sort();
}

function launchSwapper(bench, env) {
  const swapper = launchScript('test/storage/swapper.ts', { env });
  bench.cleanups.push(() => swapper.end());
  return swapper;
}

/** What every store promises. `newPlace` gives a value for PAWL_STORE. */
function contract(newPlace) {
  test('any text can be part of a key', async ({ bench }) => {
    const store = storeAt(await newPlace(bench));
    const property = fc.asyncProperty(aKey, fc.uint8Array(), async (key, bytes) => {
      await store.put(key, bytes);
      expect([await keysIn(store), await store.get(key)]).toEqual([[key], Buffer.from(bytes)]);
      await store.delete(key);
      await store.delete(key);
      expect([await keysIn(store), await store.get(key)]).toEqual([[], undefined]);
    });
    await fc.assert(property, { seed: 4, numRuns: 60 });
  });

  test('a list holds what is below whole parts of a prefix, with sizes and times', async ({ bench }) => {
    const store = storeAt(await newPlace(bench));
    const keys = [['a', 'b', 'c'], KEY, ['ab', 'c'], ['a/b', 'c'], ['A', 'b']];
    for (const key of keys) await store.put(key, OLD);

    expect([await keysIn(store, ['a']), await keysIn(store, ['missing'])]).toEqual([keys.slice(0, 2), []]);
    const { value } = await store.list(['ab'])[Symbol.asyncIterator]().next();
    expect(value).toEqual({ key: ['ab', 'c'], bytes: expect.any(Number), writtenAt: expect.any(Date) });
    expect(value.bytes).toBeGreaterThanOrEqual(OLD.length);
    expect(Math.abs(value.writtenAt - Date.now())).toBeLessThan(600_000);
  });

  test('a reader sees one whole value while others write', async ({ bench }) => {
    const store = storeAt(await newPlace(bench));
    const values = [1, 2, 3].map((n) => Buffer.alloc(n * 1_000_000, n));
    await store.put(['key'], values[0]);
    const writing = Promise.all([...values, ...values].map((value) => store.put(['key'], value)));

    for (let reads = 0; reads < 10; reads++) {
      const read = await store.get(['key']);
      expect(values.some((value) => value.equals(read))).toBe(true);
    }
    await writing;
    expect(await keysIn(store)).toEqual([['key']]);
  });

  test('a swap takes effect only on the expected bytes, and no bytes are not the same as no key', async ({ bench }) => {
    const store = storeAt(await newPlace(bench));
    const states = [undefined, EMPTY, OLD];
    for (const [held, expected] of states.flatMap((held) => states.map((expected) => [held, expected]))) {
      for (const next of [undefined, EMPTY, NEW]) {
        await (held ? store.put(KEY, held) : store.delete(KEY));
        const isSwapped = await store.swap(KEY, expected && Uint8Array.from(expected), next);
        expect([isSwapped, await store.get(KEY)]).toEqual(held === expected ? [true, next] : [false, held]);
      }
    }
  });

  test('of many swaps from the same bytes, one wins', async ({ bench }) => {
    const store = storeAt(await newPlace(bench));
    for (const expected of [undefined, OLD]) {
      if (expected) await store.put(KEY, expected);
      const wins = await Promise.all(Array.from({ length: 20 }, (_, n) => store.swap(KEY, expected, Buffer.of(n))));
      expect([wins.filter(Boolean), await store.get(KEY)]).toEqual([[true], Buffer.of(wins.indexOf(true))]);
    }
  });

  test('processes that start together exclude each other by swapping, and then exit by themselves', async ({
    bench,
  }) => {
    const env = { PAWL_STORE: await newPlace(bench), MODE: 'contend', ROUNDS: '8' };
    const swappers = [1, 2, 3, 4].map(() => launchSwapper(bench, env));
    await Promise.all(swappers.map((swapper) => swapper.printed(/ready/)));
    for (const { child } of swappers) child.kill('SIGUSR2');

    for (const { exited } of swappers) expect(await exited).toMatchObject({ code: 0, output: 'ready\n' });
    const store = storeAt(env.PAWL_STORE);
    expect([String(await store.get(['count'])), await keysIn(store)]).toEqual(['32', [['count']]]);
  });
}

describe.skipIf(lacksPostgres())('in PostgreSQL', () => {
  let postgres: Awaited<ReturnType<typeof startPostgres>>;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres.stop());

  contract(() => postgres.newDatabase());
});

describe('in a directory', () => {
  contract((bench) => bench.tempDir());

  test('no key leaves the root, and a deleted one leaves no folder', async ({ bench }) => {
    const parent = await bench.tempDir();
    const store = directoryStore(join(parent, 'store'));
    const property = fc.asyncProperty(aKey, fc.boolean(), async (key, bySwap) => {
      await (bySwap ? store.swap(key, undefined, OLD) : store.put(key, OLD));
      expect(await readdir(parent)).toEqual(['store']);
      await (bySwap ? store.swap(key, OLD, undefined) : store.delete(key));
      expect(await readdir(store.location, { recursive: true })).toEqual(['unfinished']);
    });
    await fc.assert(property, { seed: 4, numRuns: 40 });
  });

  test.for([
    ['a changed byte', (file) => Buffer.concat([file.subarray(0, -1), Buffer.from('?')])],
    ['a lost end', (file) => file.subarray(0, -2)],
    ['nothing left', () => ''],
  ])('a file with %s is reported as corrupt', async ([, damage], { bench }) => {
    const store = directoryStore(await bench.tempDir());
    await store.put(['key'], Buffer.from('value'));
    const file = join(store.location, 'key');
    await writeFile(file, damage(await readFile(file)));
    await expect(store.get(['key'])).rejects.toThrow(`${file} is corrupt`);
  });

  test('a path that is a file, or is below one, is refused at once', async ({ bench }) => {
    const file = join(await bench.tempDir(), 'store.db');
    await writeFile(file, '');
    for (const path of [file, join(file, 'a', 'b')]) expect(() => storeAt(path)).toThrow(`${file} is a file`);
  });

  test('files that the store did not write are not listed', async ({ bench }) => {
    const store = directoryStore(await bench.tempDir());
    for (const name of ['.DS_Store', '100%']) await writeFile(join(store.location, name), '');
    expect(await keysIn(store)).toEqual([]);
  });

  /** A store that holds OLD, and a process that has stopped just before it commits a swap from that. */
  async function withFrozenOwner(bench, next) {
    const store = directoryStore(await bench.tempDir());
    await store.put(KEY, OLD);
    const owner = launchSwapper(bench, { PAWL_STORE: store.location, MODE: 'freeze', NEXT: next });
    await owner.printed(/frozen/);
    return { store, owner };
  }

  test.concurrent('the lock of a killed process is broken, and nothing of it is listed or left', async ({ bench }) => {
    const { store, owner } = await withFrozenOwner(bench, 'theirs');
    await owner.end();
    expect([await keysIn(store), await store.get(KEY)]).toEqual([[KEY], OLD]);

    const wins = await Promise.all([1, 2, 3].map(() => store.swap(KEY, OLD, NEW)));
    expect([wins.sort(), await readdir(join(store.location, 'a'))]).toEqual([[false, false, true], ['key']]);
  });

  test.concurrent.for([
    ['write', 'theirs'],
    ['delete', ''],
  ])('a stopped process whose lock was broken cannot %s when it wakes', async ([, next], { bench }) => {
    const { store, owner } = await withFrozenOwner(bench, next);
    expect(await store.swap(KEY, OLD, NEW)).toBe(true);

    const { code, output } = await owner.end('SIGCONT');
    expect([code, output, await store.get(KEY)]).toEqual([0, 'frozen\nfalse\n', NEW]);
  });

  test.concurrent('a stopped process whose lock was broken for nothing swaps when it wakes', async ({ bench }) => {
    const { store, owner } = await withFrozenOwner(bench, 'theirs');
    expect(await store.swap(KEY, NEW, EMPTY)).toBe(false);

    const { code, output } = await owner.end('SIGCONT');
    expect([code, output, String(await store.get(KEY))]).toEqual([0, 'frozen\ntrue\n', 'theirs']);
  });
});
