import { existsSync, readdirSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { NativeConnection, Worker } from '@temporalio/worker';
import { afterAll, beforeAll, describe, expect, inject, vi } from 'vitest';
import { openBackend } from '../../src/client/backend.js';
import { connect, dataConverter } from '../../src/client/index.js';
import { resolveSettings } from '../../src/client/settings.js';
import { createAuth, directoryStore } from '../../src/index.js';
import { BUNDLE_PATH } from '../../src/worker/bundle.js';
import { PawlPlugin, startDevServer } from '../../src/worker/index.js';
import { test, testAgent } from '../support/harness.js';

const measurer = () => testAgent({ script: ({ messages }) => `${messages[0].content.length}` });
const REFUSAL = {
  code: 'store_required',
  message: expect.stringMatching(
    /on loopback.*retention.*"store", or set PAWL_STORE.*"store: false".*PAWL_STORE=false/,
  ),
};

/** This is no loopback address, but the system takes it for this machine, so that the test's own server answers. */
const disguised = (address) => address.replace('127.0.0.1', '0.0.0.0');

async function ownConnection(bench, address) {
  const connection = await NativeConnection.connect({ address });
  bench.cleanups.push(() => connection.close());
  return connection;
}

async function hostByPlugin(bench, connection, options = {}, own = {}) {
  const worker = await Worker.create({
    connection,
    taskQueue: bench.settings.taskQueue,
    workflowBundle: { codePath: BUNDLE_PATH },
    plugins: [new PawlPlugin({ agents: [measurer()], ...options })],
    debugMode: true,
    ...own,
  });
  const running = worker.run();
  bench.cleanups.push(() => Promise.all([worker.shutdown(), running]));
}

describe('the dev server’s store', () => {
  let folder: string;
  let server: Awaited<ReturnType<typeof startDevServer>>;
  beforeAll(async () => {
    folder = await mkdtemp(join(inject('folder'), 'dev-'));
    server = await startDevServer({ port: 0, dbFile: join(folder, 'temporal.db') });
  });
  afterAll(() => server.shutdown());

  async function runOn(bench, length, options = {}) {
    const pawl = await connect({ ...bench.settings, address: server.address, ...options });
    bench.cleanups.push(pawl.close);
    const run = await pawl.start('tester', { input: 'x'.repeat(length) });
    const { text } = await run.result();
    return { text, isStored: existsSync(join(folder, 'store/runs/default', run.id)) };
  }

  test('is found by a worker and a client with no settings', async ({ bench }) => {
    await bench.host(measurer(), { address: server.address });
    expect(await runOn(bench, 3_000_000)).toEqual({ text: '3000000', isStored: true });
  });

  test('is found through a connection of your own, whatever TEMPORAL_ADDRESS says', async ({ bench }) => {
    vi.stubEnv('TEMPORAL_ADDRESS', disguised(server.address));
    bench.cleanups.push(vi.unstubAllEnvs);
    await hostByPlugin(bench, await ownConnection(bench, server.address));
    expect(await runOn(bench, 3_000_000)).toEqual({ text: '3000000', isStored: true });
  });

  test('stays when the server is reused from another folder', async ({ bench }) => {
    const port = Number(server.address.split(':')[1]);
    await startDevServer({ port, reuse: true, dbFile: join(await bench.tempDir(), 'db') });
    const { store, close } = await openBackend(resolveSettings({ address: server.address }));
    await close();
    expect(store.location).toBe(join(folder, 'store'));
  });

  test('is not used with store: false, and nor is the one in PAWL_STORE', async ({ bench }) => {
    const named = await bench.tempDir();
    vi.stubEnv('PAWL_STORE', named);
    bench.cleanups.push(vi.unstubAllEnvs);
    await bench.host(measurer(), { address: server.address, store: false });
    expect(await runOn(bench, 400_000, { store: false })).toEqual({ text: '400000', isStored: false });
    expect(readdirSync(named)).toEqual([]);
  });

  test('is not used by a worker whose data converter has store: false', async ({ bench }) => {
    const connection = await ownConnection(bench, server.address);
    await hostByPlugin(bench, connection, {}, { dataConverter: dataConverter({ store: false }) });
    expect(await runOn(bench, 400_000, { store: false })).toEqual({ text: '400000', isStored: false });
  });
});

describe.concurrent('a worker whose server is not on loopback', () => {
  test('starts only with a store or store: false', async ({ bench }) => {
    const address = disguised(bench.settings.address);
    await expect(bench.host(measurer(), { address })).rejects.toMatchObject(REFUSAL);

    await bench.host(measurer(), { address, store: false });
    await bench.host(measurer(), { address, store: directoryStore(await bench.tempDir()) });
    expect((await (await bench.pawl.start('tester', { input: 'Go.' })).result()).text).toBe('3');
  });

  test.for([
    ['names another host', ({ bench }) => ({ clusters: [{ address: disguised(bench.settings.address) }] })],
    [
      'names a local port that another server has',
      ({ short }) => ({ clusters: [{ address: short.settings.address }] }),
    ],
    ['will not say where it is', () => Promise.reject(new Error('Request unauthorized.'))],
  ])('is refused with a connection of your own to a server that %s', async ([, answer], { bench, short }) => {
    const connection = await ownConnection(bench, bench.settings.address);
    vi.spyOn(connection.operatorService, 'listClusters').mockImplementation(async () => answer({ bench, short }));
    await expect(hostByPlugin(bench, connection)).rejects.toMatchObject(REFUSAL);
    await expect(bench.host(measurer(), { temporal: { connection } })).rejects.toMatchObject(REFUSAL);

    await hostByPlugin(bench, connection, { store: false });
    expect((await (await bench.pawl.start('tester', { input: 'Go.' })).result()).text).toBe('3');
  });
});

test('PAWL_STORE=false means no store, and an option overrides it', () => {
  const store = directoryStore(inject('folder'));
  expect(resolveSettings({}, { PAWL_STORE: 'false' }).store).toBe(false);
  expect(resolveSettings({ store }, { PAWL_STORE: 'false' }).store.location).toBe(store.location);
});

test('createAuth takes store: false, unless a provider keeps credentials', () => {
  expect(() => createAuth({ store: false, providers: { own: { getToken: () => 'token' } } })).not.toThrow();
  const github = { clientId: 'id', clientSecret: 'secret' };
  const redirectUrl = 'http://127.0.0.1/callback';
  expect(() => createAuth({ store: false, redirectUrl, providers: { github } })).toThrow(/"store" must be a store/);
});
