import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { directoryStore } from '../../src/index.js';
import { test } from '../support/harness.js';

async function keysIn(store, prefix = []) {
  const keys = [];
  for await (const { key } of store.list(prefix)) keys.push(key);
  return keys;
}

test('any text can be part of a key, and stays inside the root', async ({ bench }) => {
  const parent = await bench.tempDir();
  const store = directoryStore(join(parent, 'store'));
  const aPart = fc.oneof(
    fc.constantFrom('..', '.', '../../x', '/etc', 'a+/b', 'A', '%41', '\0', 'é'.repeat(255)),
    fc.string({ unit: 'binary', minLength: 1 }),
  );
  const property = fc.asyncProperty(
    fc.array(aPart, { minLength: 1, maxLength: 2 }),
    fc.uint8Array(),
    async (key, bytes) => {
      await store.put(key, bytes);
      expect([await keysIn(store), await store.get(key), await readdir(parent)]).toEqual([
        [key],
        Buffer.from(bytes),
        ['store'],
      ]);
      await store.delete(key);
      expect([await store.get(key), await readdir(store.location)]).toEqual([undefined, ['unfinished']]);
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 60 });
});

test('a reader sees one whole value while others write', async ({ bench }) => {
  const store = directoryStore(await bench.tempDir());
  const values = [1, 2, 3].map((n) => Buffer.alloc(n * 1_000_000, n));
  await store.put(['key'], values[0]);
  const writing = Promise.all([...values, ...values].map((value) => store.put(['key'], value)));

  for (let reads = 0; reads < 20; reads++) {
    const read = await store.get(['key']);
    expect(values.some((value) => value.equals(read))).toBe(true);
  }
  await writing;
  expect(await keysIn(store)).toEqual([['key']]);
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

test('files that the store did not write are not listed', async ({ bench }) => {
  const store = directoryStore(await bench.tempDir());
  for (const name of ['.DS_Store', '100%']) await writeFile(join(store.location, name), '');
  expect([await keysIn(store), await keysIn(store, ['missing'])]).toEqual([[], []]);
});
