/**
 * Provokes the words that `src/errors/temporal.ts` matches, so that an upgrade of the SDK that changes them fails here.
 * Those about certificates need a TLS server, and are provoked in `test/worker/tls.test.ts`.
 */
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Client, Connection } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { describe, expect } from 'vitest';
import { dataConverter } from '../../src/client/index.js';
import * as words from '../../src/errors/temporal.js';
import { directoryStore } from '../../src/index.js';
import { EncryptionCodec } from '../../src/storage/codec.js';
import { BUNDLE_PATH, ENCRYPTING_BUNDLE_PATH } from '../../src/worker/bundle.js';
import { clientWith, newKey, rawEvents } from '../encryption/support.js';
import { eventually } from '../support/eventually.js';
import { calling, logs, spyTool, test, testAgent } from '../support/harness.js';

const encrypted = () => new EncryptionCodec([newKey()]).encode([defaultPayloadConverter.toPayload('secret')]);

/** Waits until a run's history has a failed activity, and gives the failure. */
async function activityFailure(bench, { id }) {
  const read = async () =>
    (await rawEvents(bench, id)).flatMap((event) => event.activityTaskFailedEventAttributes?.failure ?? []);
  await eventually(async () => (await read()).length).toBeGreaterThan(0);
  const [{ message, applicationFailureInfo }] = await read();
  return { message, type: applicationFailureInfo.type };
}

function elsewhere(options = {}) {
  const taskQueue = randomUUID();
  const agent = testAgent({ tools: [spyTool('pay', { taskQueue, ...options })], script: [calling('pay'), 'Paid.'] });
  return { taskQueue, agent };
}

describe.concurrent('the pinned SDK still has the words for', () => {
  test('an encrypted payload and no codec', async () => {
    const [payload] = await encrypted();
    const error = await (async () => defaultPayloadConverter.fromPayload(payload))().catch((thrown) => thrown);
    expect(words.explainNoKeys(error)).toMatchObject({ code: 'cannot_decrypt', cause: error });
  });

  test('an activity’s arguments that cannot be decrypted', async ({ bench }) => {
    const [{ taskQueue, agent }, encryptionKeys] = [elsewhere({ attempts: 1 }), [newKey()]];
    await bench.host(agent, { encryptionKeys });
    await bench.host(agent, { taskQueue });
    const run = await (await clientWith(bench, { encryptionKeys })).start('tester', { input: 'Go.' });
    const failure = await activityFailure(bench, run);
    expect(failure.message).toContain('activity args');
    expect(words.isUndecryptedTask(failure)).toBe(true);
  });

  test('an activity’s heartbeat that cannot be decrypted', async ({ bench }) => {
    const { taskQueue, agent } = elsewhere({ attempts: 2 });
    await bench.host(agent);
    const run = await bench.pawl.start('tester', { input: 'Go.' });
    const [service, namespace] = [bench.temporal.workflowService, 'default'];
    const { taskToken } = await bench.temporal.withDeadline(Date.now() + 60_000, () =>
      service.pollActivityTaskQueue({ namespace, taskQueue: { name: taskQueue } }),
    );
    await service.respondActivityTaskFailed({
      namespace,
      taskToken,
      failure: { applicationFailureInfo: { nextRetryDelay: { nanos: 1_000_000 } } },
      lastHeartbeatDetails: { payloads: await encrypted() },
    });
    await bench.host(agent, { taskQueue });
    const failure = await activityFailure(bench, run);
    expect(failure.message).toContain('heartbeat details');
    expect(words.isUndecryptedTask(failure)).toBe(true);
  });

  test('a stored payload and no store, or a store that fails', async ({ bench }) => {
    const { connection } = bench.temporal;
    const { taskQueue } = bench.settings;
    const clientOn = (store) => new Client({ connection, dataConverter: dataConverter({ store }) });
    const [store, workflowId] = [directoryStore(await bench.tempDir()), randomUUID()];
    const start = (client, id) =>
      client.workflow.start('pawlAgent', { taskQueue, workflowId: id, args: ['x'.repeat(3e5)] });
    await start(clientOn(store), workflowId);

    await bench.host(testAgent({ script: [] }));
    const failureOfTask = async () =>
      (await rawEvents(bench, workflowId)).find((event) => event.workflowTaskFailedEventAttributes)
        ?.workflowTaskFailedEventAttributes.failure.message ?? '';
    await eventually(async () => words.explainMissingStore(await failureOfTask())).toBeDefined();

    const broken = { ...store, put: () => Promise.reject(new Error('Full.')) };
    const chain = await start(clientOn(broken), randomUUID()).catch(causesOf);
    expect(chain.some((error) => words.isStorageFailureType(error.constructor.name))).toBe(true);
  });

  test('a message that is too large', async ({ bench }) => {
    const channelArgs = { 'grpc.max_receive_message_length': 10 };
    const connection = Connection.lazy({ address: bench.settings.address, channelArgs, interceptors: [] });
    bench.cleanups.push(() => connection.close());
    const { details } = await connection.workflowService.describeNamespace({ namespace: 'default' }).catch(innermost);
    expect(words.isTooLargeComplaint(details)).toBe(true);
  });

  test('an activity that is cancelled while no worker has it', async ({ bench }) => {
    await bench.host(elsewhere().agent);
    const run = await bench.pawl.start('tester', { input: 'Go.' });
    const pending = async () => (await bench.describe(run)).raw.pendingActivities[0]?.activityType.name;
    await eventually(pending).toBe('pawl.runTool');
    await run.cancel();
    await run.result();
    const [{ details }] = (await rawEvents(bench, run.id)).flatMap(
      (event) => event.activityTaskCanceledEventAttributes ?? [],
    );
    expect(words.isNeverStarted(defaultPayloadConverter.fromPayload(details.payloads[0]))).toBe(true);
  });

  test('a workflow that fails', async ({ bench }) => {
    await bench.host(testAgent({ script: ['Hello.'] }));
    const { workflowId } = await bench.temporal.workflow.start('pawlAgent', {
      taskQueue: bench.settings.taskQueue,
      workflowId: randomUUID(),
      args: [{}],
    });
    const isReport = ({ message, meta }) => meta?.workflowId === workflowId && words.isWorkflowFailureLog(message);
    await eventually(() => logs.some(isReport)).toBe(true);
  });

  test('a bundle with no failure converter', () => {
    const lacks = (path) => words.lacksFailureConverter(readFileSync(path, 'utf8'));
    expect([BUNDLE_PATH, ENCRYPTING_BUNDLE_PATH].map(lacks)).toEqual([true, false]);
  });
});

function causesOf(error) {
  return error ? [error, ...causesOf(error.cause)] : [];
}

function innermost(error) {
  return causesOf(error).at(-1);
}
