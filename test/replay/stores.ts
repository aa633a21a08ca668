/** Whole stores as a release wrote them: payloads, results, windows, archives, credentials and sign-in links. */
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { Worker } from '@temporalio/worker';
import { expect, vi } from 'vitest';
import { openBackend } from '../../src/client/backend.js';
import { resolveSettings } from '../../src/client/settings.js';
import { loadWindow, readTranscript } from '../../src/history/segments.js';
import { Timeline } from '../../src/history/timeline.js';
import { directoryStore, postgresStore } from '../../src/index.js';
import { NAMES } from '../../src/storage/run-store.js';
import { scriptedModel } from '../../src/testing/index.js';
import { BUNDLE_PATH } from '../../src/worker/bundle.js';
import { NEED, openAuth } from '../auth/support.js';
import { clientWith } from '../encryption/support.js';
import { pageOf } from '../length/counting.js';
import { calling, spyTool, test, testAgent } from '../support/harness.js';
import { dumpDatabase, lacksPostgres, runSql, startPostgres } from '../support/postgres.js';
import { recordingsIn, sourceOf } from './recordings.js';

const KEYS = [Buffer.alloc(32, 7).toString('base64')];
const RESULT = pageOf(9_000)({ n: 1 });
const { toRecord, save, all } = recordingsIn('stores');

/** Each gives an empty store, and a way to copy its raw contents out and in. */
const KINDS = {
  async directory(bench) {
    const root = await bench.tempDir();
    const files = () => readdirSync(root, { recursive: true }).filter((path) => statSync(join(root, path)).isFile());
    return {
      store: directoryStore(root),
      dump: () => files().map((path) => [path, readFileSync(join(root, path), 'base64')]),
      restore(dump) {
        for (const [path, content] of dump) {
          mkdirSync(dirname(join(root, path)), { recursive: true });
          writeFileSync(join(root, path), content, 'base64');
        }
      },
    };
  },
  async postgres(bench) {
    const { url, stop } = await startPostgres();
    bench.cleanups.push(stop);
    return { store: postgresStore(url), dump: () => dumpDatabase(url), restore: (sql) => runSql(url, sql) };
  },
};

/** Ciphertext does not compress, so only the plain run has an answer that is too large for history. */
async function recordRun(bench, storage) {
  const answer = 'Done.'.repeat(storage.encryptionKeys ? 1 : 60_000);
  const model = scriptedModel(({ step }) => (step < 5 ? calling('read') : answer), { contextTokens: 8_000 });
  const worker = await bench.host(testAgent({ model, tools: [spyTool('read', { execute: () => RESULT })] }), storage);
  const run = await (await clientWith(bench, storage)).start('tester', { input: 'Go.' });
  await run.result();
  await worker.shutdown();
  const history = JSON.parse(historyToJSON(await bench.history(run)));
  return { workflowId: run.id, encryptionKeys: storage.encryptionKeys, history, transcript: await run.transcript() };
}

/** The tests of one kind of store. */
export function opensRecordings(kind) {
  const isSkipped = kind === 'postgres' && lacksPostgres();

  for (const name of toRecord([`${kind}-1`])) {
    test('is recorded', async ({ short }) => {
      const { store, dump } = await KINDS[kind](short);
      const runs = [await recordRun(short, { store }), await recordRun(short, { store, encryptionKeys: KEYS })];
      const { auth, signIn, token } = await openAuth(short, { store, encryptionKeys: KEYS });
      await signIn();
      const { url } = await auth.internals.link(NEED, { user: 'u2', tenant: 'acme' });
      const credentials = await auth.list();
      save(name, { kind, atMs: Date.now(), runs, credentials, token: await token(), url, dump: await dump() });
    });
  }

  test.skipIf(isSkipped)('opens whole, as each recording left it', async ({ bench }) => {
    const recordings = all().filter((recording) => recording.kind === kind);
    expect(recordings).not.toEqual([]);
    for (const { dump, runs, ...signIns } of recordings) {
      const { store, restore } = await KINDS[kind](bench);
      await restore(dump);
      for (const run of runs) await checkRun(bench, store, run);
      await checkSignIns(bench, store, signIns);
    }
  });
}

async function checkRun(bench, store, { workflowId, encryptionKeys, history, transcript }) {
  const backend = await openBackend(resolveSettings({ ...bench.settings, store, encryptionKeys }));
  bench.cleanups.push(backend.close);
  const source = sourceOf(backend, workflowId, history);
  // The earlier executions are not in the recording, so this comes from their archives.
  expect(await readTranscript(source)).toEqual(transcript);
  const { carried } = (await Timeline.read(source)).continuation;
  expect((await loadWindow(source, carried.window)).messages[0]).toEqual(transcript[0]);
  const [id] = transcript[2].content.match(/result_\w+/);
  expect(Buffer.from(await source.store.read(NAMES.result(id))).toString()).toBe(RESULT);
  const { dataConverter } = backend.client.options;
  await Worker.runReplayHistory({ workflowBundle: { codePath: BUNDLE_PATH }, dataConverter }, history, workflowId);
}

/** Tokens and links expire, so the clock is put back. */
async function checkSignIns(bench, store, { atMs, credentials, token, url }) {
  const desk = await openAuth(bench, { store, encryptionKeys: KEYS });
  vi.setSystemTime(atMs);
  try {
    expect([await desk.auth.list(), await desk.token()]).toEqual([credentials, token]);
    expect(await desk.info()).toEqual({});
    expect(await desk.finish(url)).toMatchObject({ outcome: 'signed_in', user: 'u2', tenant: 'acme' });
  } finally {
    vi.useRealTimers();
  }
}
