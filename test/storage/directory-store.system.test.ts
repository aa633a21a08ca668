import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect } from 'vitest';
import { directoryStore } from '../../src/index.js';
import { test } from '../support/harness.js';
import { aKey, keepsTheContract, keysIn, launchSwapper, storeAt } from './support.js';

const KEY = ['a', 'key'];
const [OLD, NEW, EMPTY] = ['old', 'new', ''].map((text) => Buffer.from(text));

describe('in a directory', () => {
  keepsTheContract((bench) => bench.tempDir());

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
