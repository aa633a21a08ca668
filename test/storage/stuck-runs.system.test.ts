/** These wait out Temporal's ten seconds for a workflow task. */
import { renameSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { directoryStore } from '../../src/index.js';
import { clientWith } from '../encryption/support.js';
import { test, testAgent, warningAbout } from '../support/harness.js';
import { filesOf } from './support.js';

const lengths = { script: ({ messages }) => `${messages[0].content.length}` };

test.concurrent('a missing or corrupt payload is named, and the run goes on once it is restored', async ({ bench }) => {
  const { pawl, store, worker } = await bench.hostWithStore(testAgent(lengths));
  await worker.shutdown();
  const run = await pawl.start('tester', { input: 'x'.repeat(300_000) });
  const [file] = filesOf(store, run, 'payloads');

  renameSync(file, `${file}.backup`);
  await expect(run.transcript()).rejects.toMatchObject({
    code: 'store_failed',
    message: expect.stringContaining(`is missing from the store at ${store.location}`),
  });
  writeFileSync(file, 'Something else.');
  await expect(run.transcript()).rejects.toMatchObject({
    code: 'store_failed',
    message: expect.stringContaining(`${file} is corrupt`),
  });
  await bench.host(testAgent(lengths), { store });
  const result = run.result();
  expect((await warningAbout(run, 'PAWL_RUN_STUCK')).message).toContain('is corrupt');

  renameSync(`${file}.backup`, file);
  expect((await result).text).toBe('300000');
});

test.concurrent('a worker that lacks the store is named as the cause, and the run goes on with one that has it', async ({
  bench,
}) => {
  const store = directoryStore(await bench.tempDir());
  const pawl = await clientWith(bench, { store });
  const run = await pawl.start('tester', { input: 'x'.repeat(300_000) });
  const storeless = await bench.host(testAgent(lengths));
  const result = run.result();
  expect((await warningAbout(run, 'PAWL_RUN_STUCK')).message).toContain(
    'a worker has none. Give every worker the same "store"',
  );

  await storeless.shutdown();
  await bench.host(testAgent(lengths), { store });
  expect((await result).text).toBe('300000');
});
