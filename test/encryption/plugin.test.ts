import { randomUUID } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Client } from '@temporalio/client';
import proto from '@temporalio/proto';
import { NativeConnection, Worker } from '@temporalio/worker';
import { expect } from 'vitest';
import { connect, dataConverter } from '../../src/client/index.js';
import { directoryStore } from '../../src/index.js';
import { BUNDLE_PATH } from '../../src/worker/bundle.js';
import { PawlPlugin } from '../../src/worker/index.js';
import { eventually } from '../support/eventually.js';
import { calling, spyTool, test, testAgent } from '../support/harness.js';
import { clientWith, newKey, rawEvents } from './support.js';

const { Payload } = proto.temporal.api.common.v1;
const encryptionKeys = [newKey()];
const agents = [testAgent({ tools: [spyTool('it')], script: [{ text: 'PLANTED', ...calling('it') }] })];

const gzip = {
  encode: async (payloads) =>
    payloads.map((each) => ({
      metadata: { encoding: Buffer.from('gzip') },
      data: gzipSync(Payload.encode(each).finish()),
    })),
  decode: async (payloads) => payloads.map(({ data }) => Payload.decode(gunzipSync(data))),
};

async function ownWorker(bench, options) {
  const connection = await NativeConnection.connect({ address: bench.settings.address });
  bench.cleanups.push(() => connection.close());
  const plugins = [new PawlPlugin({ agents, encryptionKeys })];
  return Worker.create({
    connection,
    taskQueue: bench.settings.taskQueue,
    plugins,
    maxCachedWorkflows: 20,
    debugMode: true,
    ...options,
  });
}

test.concurrent('the plugin encrypts a worker’s own workflows too, after its codecs', async ({ bench }) => {
  const { taskQueue } = bench.settings;
  const workflowsPath = resolve('test/composition/workflows.ts');
  const worker = await ownWorker(bench, { workflowsPath, dataConverter: { payloadCodecs: [gzip] } });
  const ours = dataConverter({ encryptionKeys });
  const payloadCodecs = [gzip, ...ours.payloadCodecs];
  const client = new Client({ connection: bench.temporal.connection, dataConverter: { ...ours, payloadCodecs } });
  const pawl = await connect({ client, taskQueue });
  const [parentId, id] = [randomUUID(), randomUUID()];

  const args = ['tester', { input: 'Go.', id }];
  const result = await worker.runUntil(client.workflow.execute('parent', { taskQueue, workflowId: parentId, args }));
  const error = { message: expect.stringContaining('no reply number 2') };
  expect(result).toMatchObject({ status: 'failed', text: 'PLANTED', error });
  expect(await pawl.get(id).result()).toMatchObject({ status: 'failed', error });

  const events = [...(await rawEvents(bench, id)), ...(await rawEvents(bench, parentId))];
  expect(JSON.stringify(events)).not.toContain('no reply');
  const [payload] = events.at(-1).workflowExecutionCompletedEventAttributes.result.payloads;
  expect(String(payload.metadata.encoding)).toBe('binary/pawl-encrypted');
});

test.concurrent('startWorker takes its keys and store from Pawl’s data converter too', async ({ bench }) => {
  const storage = { encryptionKeys, store: directoryStore(await bench.tempDir()) };
  const tools = [spyTool('it', { execute: () => 'PLANTED '.repeat(20_000) })];
  await bench.host(testAgent({ tools, script: [calling('it')] }), {
    temporal: { dataConverter: dataConverter(storage) },
  });
  const run = await (await clientWith(bench, storage)).start('tester', { input: 'Go.' });
  expect((await run.result()).error.message).toContain('no reply number 2');

  const history = async () => JSON.stringify(await rawEvents(bench, run.id));
  await eventually(history).toContain('workflowExecutionFailedEventAttributes');
  expect(await history()).not.toContain('no reply');
  const stored = [];
  for await (const { key } of storage.store.list(['runs'])) stored.push(String(await storage.store.get(key)));
  expect(stored).toEqual([expect.not.stringContaining('PLANTED')]);
});

test.concurrent('a worker that would leave failure messages readable is refused', async ({ bench }) => {
  const workflowBundle = { codePath: join(await bench.tempDir(), 'bundle.js') };
  await writeFile(workflowBundle.codePath, await readFile(BUNDLE_PATH));
  await expect(ownWorker(bench, { workflowBundle })).rejects.toThrow('The workflow bundle has no failure converter');

  const failureConverterPath = join(await bench.tempDir(), 'converter.cjs');
  await writeFile(
    failureConverterPath,
    'exports.failureConverter = { errorToFailure: (e) => e, failureToError() {} };',
  );
  await expect(ownWorker(bench, { dataConverter: { failureConverterPath } })).rejects.toThrow('encodeCommonAttributes');
});
