import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { resolveSettings } from '../../src/client/settings.js';
import { checkStore } from '../../src/testing/index.js';
import { test } from '../support/harness.js';
import { launch } from '../support/processes.js';

const aPart = fc.oneof(
  fc.constantFrom('..', '.', '../../x', '/etc', 'a+/b', 'A', '%41', '\0', "'\\_%", 'é'.repeat(255)),
  fc.string({ unit: 'binary', minLength: 1 }),
);
export const aKey = fc.array(aPart, { minLength: 1, maxLength: 2 });

export const storeAt = (place) => resolveSettings({}, { PAWL_STORE: place }).store;

export async function keysIn(store, prefix = []) {
  const keys = [];
  for await (const { key } of store.list(prefix)) keys.push(key);
  return keys.sort();
}

/** A run's files of one kind, in a directory store. */
export function filesOf(store, run, kind) {
  const folder = join(store.location, 'runs/default', run.id, kind);
  return readdirSync(folder, { recursive: true, withFileTypes: true }).flatMap((entry) =>
    entry.isFile() ? join(entry.parentPath, entry.name) : [],
  );
}

export function launchSwapper(bench, env) {
  const swapper = launch(process.execPath, ['test/storage/swapper.js'], { env });
  bench.cleanups.push(() => swapper.end());
  return swapper;
}

/** Runs `code` in a new process, with `store` from PAWL_STORE. */
export function runWithStore(PAWL_STORE, code) {
  const script = `
    import { resolveSettings } from './dist/client/settings.js';
    const { store } = resolveSettings({});
    ${code}`;
  return launch(process.execPath, ['--input-type=module', '--eval', script], { env: { PAWL_STORE } }).exited;
}

/** `checkStore`, and what one process with fixed keys cannot show. `newPlace` gives a value for PAWL_STORE. */
export function keepsTheContract(newPlace) {
  test('checkStore passes, and leaves the store as it was', async ({ bench }) => {
    const store = storeAt(await newPlace(bench));
    await store.put(['runs', 'other'], Buffer.from('kept'));
    await checkStore(store);
    expect(await keysIn(store)).toEqual([['runs', 'other']]);
  });

  test('any text can be part of a key', async ({ bench }) => {
    const store = storeAt(await newPlace(bench));
    const property = fc.asyncProperty(aKey, fc.uint8Array(), async (key, bytes) => {
      await store.put(key, bytes);
      expect([await keysIn(store), await store.get(key)]).toEqual([[key], Buffer.from(bytes)]);
      await store.delete(key);
      expect([await keysIn(store), await store.get(key)]).toEqual([[], undefined]);
    });
    await fc.assert(property, { seed: 4, numRuns: 30 });
  });

  test('processes that start together exclude each other by swapping, and then exit by themselves', async ({
    bench,
  }) => {
    const env = { PAWL_STORE: await newPlace(bench), MODE: 'contend', ROUNDS: '6' };
    const swappers = [1, 2, 3].map(() => launchSwapper(bench, env));
    await Promise.all(swappers.map((swapper) => swapper.printed(/ready/)));
    for (const { child } of swappers) child.kill('SIGUSR2');

    for (const { exited } of swappers) expect(await exited).toMatchObject({ code: 0, output: 'ready\n' });
    const store = storeAt(env.PAWL_STORE);
    expect([String(await store.get(['count'])), await keysIn(store)]).toEqual(['18', [['count']]]);
  });
}
