import { createHash } from 'node:crypto';
import { expect } from 'vitest';
import { openBackend } from '../../src/client/backend.js';
import { collectGarbage } from '../../src/client/garbage.js';
import { resolveSettings } from '../../src/client/settings.js';
import { directoryStore } from '../../src/index.js';
import { keyIdOfPayload } from '../../src/storage/codec.js';
import { scriptedModel } from '../../src/testing/index.js';
import { eventually } from '../support/eventually.js';
import { calling, gate, pausesOf, resultsOf, spyTool, test, testAgent } from '../support/harness.js';
import { clientWith, idOf, newKey, rawEvents, serverBytes } from './support.js';

const PLACES = 'answer args context error failure input live result rules task user'.split(' ');
const planted = (place) => `PLANTED-${place}`;
const foundIn = (text) => PLACES.filter((place) => text.includes(planted(place)));
const LONG_RESULT = `${planted('result')} ${'r'.repeat(150_000)} the end`;
const storedIdIn = ({ content }) => /"id":"(\w+)"/.exec(content.slice(-250))[1];

async function entriesOf(store) {
  const entries = [];
  for await (const { key } of store.list(['runs']))
    entries.push({ kind: key[3], name: key.join('/'), text: Buffer.from(await store.get(key)).toString('latin1') });
  return entries;
}

/** It stores a result, fails a tool, has a sub-agent, pauses, reads the result back, streams, and then fails. */
function busyAgent(streamed) {
  const helper = testAgent({ name: 'helper', script: [planted('task')] });
  const failing = () => Promise.reject(new Error(planted('error')));
  const scripted = scriptedModel(({ step, messages }) => {
    if (step === 1) return calling('fetch', 'broken', ['helper', { input: planted('task') }]);
    if (step === 2) return calling(['pay', { note: planted('args') }]);
    const id = storedIdIn(messages.find(({ name }) => name === 'fetch'));
    return calling(['read_stored_result', { id, offset: LONG_RESULT.length - 7 }]);
  });
  const model = {
    ...scripted,
    attempts: 1,
    async reply(request, options) {
      if (request.step < 4) return scripted.reply(request, options);
      options.onText(planted('live'));
      await streamed;
      throw new Error(planted('failure'));
    },
  };
  const tools = [
    spyTool('fetch', { execute: () => LONG_RESULT }),
    spyTool('broken', { execute: failing, attempts: 1 }),
    spyTool('pay', { approval: true }),
    helper.asTool(),
  ];
  return testAgent({ instructions: planted('rules'), model, tools });
}

/** Gives all that Temporal held while the run was paused, while it streamed and once it had ended. */
async function runBusily(bench, encryptionKeys) {
  const storage = { store: directoryStore(await bench.tempDir()), encryptionKeys };
  const streamed = gate();
  const worker = await bench.host(busyAgent(streamed), storage);
  const pawl = await clientWith(bench, storage);
  const run = await pawl.start('tester', {
    input: `${planted('input')} ${'€'.repeat(100_000)}`,
    context: { note: planted('context') },
    user: planted('user'),
    stream: true,
  });
  const [pause] = await pausesOf(run);
  await eventually(async () =>
    (await pawl.pending({ user: planted('user') })).pauses.map(({ runId }) => runId),
  ).toContain(run.id);
  const seen = [await serverBytes(bench)];
  await worker.shutdown();
  await bench.host(busyAgent(streamed), storage);
  await run.approve(pause.id, { by: planted('answer') });
  for await (const event of run.events()) if (event.type === 'text_delta' && event.text === planted('live')) break;
  seen.push(await serverBytes(bench));
  expect(await run.info()).toMatchObject({ status: 'running', pauses: [] });
  streamed.open();
  expect(await run.result()).toMatchObject({
    status: 'failed',
    error: { message: expect.stringContaining(planted('failure')) },
  });
  await eventually(
    async () => (await rawEvents(bench, run.id)).at(-1).workflowExecutionFailedEventAttributes,
  ).toBeTruthy();
  seen.push(await serverBytes(bench));
  return { run, ...storage, seen: seen.join() };
}

test.concurrent('with no keys, Temporal and the store hold what was planted, and failures are readable', async ({
  short,
}) => {
  const { run, store, seen } = await runBusily(short, undefined);
  expect(foundIn(seen)).toEqual(PLACES);
  expect(foundIn((await entriesOf(store)).map(({ text }) => text).join())).toContain('result');
  const { failure } = (await rawEvents(short, run.id)).at(-1).workflowExecutionFailedEventAttributes;
  expect(failure.message).toContain(planted('failure'));
});

test.concurrent('with keys they hold none of it, and a run reads it all back', async ({ short }) => {
  const { run, store, encryptionKeys, seen } = await runBusily(short, [newKey()]);
  expect(seen).toContain('pawl.runTool');
  expect(foundIn(seen)).toEqual([]);
  const summaries = (await rawEvents(short, run.id)).flatMap(({ userMetadata }) => userMetadata?.summary ?? []);
  expect(new Set(summaries.map(keyIdOfPayload))).toEqual(new Set([idOf(encryptionKeys[0])]));
  const entries = await entriesOf(store);
  expect(new Set(entries.map(({ kind }) => kind))).toEqual(new Set(['archives', 'payloads', 'results', 'windows']));
  expect(foundIn(entries.map(({ name, text }) => name + text).join())).toEqual([]);
  expect(entries.map(({ name }) => name).join()).not.toContain(
    createHash('sha256').update(LONG_RESULT).digest('hex').slice(0, 20),
  );

  async function gc(keys) {
    const backend = await openBackend(resolveSettings({ ...short.settings, store, encryptionKeys: keys }));
    return collectGarbage(backend, { minAgeMs: 0, dryRun: false, force: false }).finally(backend.close);
  }
  // Nothing is garbage, though a second worker replayed the run and offloaded its payloads again.
  for (const keys of [undefined, [newKey()], [newKey(), ...encryptionKeys]]) expect((await gc(keys)).removed).toBe(0);
  const runId = (await rawEvents(short, run.id))[0].workflowExecutionStartedEventAttributes.firstExecutionRunId;
  await short.deleteExecutions([
    { workflowId: run.id, runId, handle: short.temporal.workflow.getHandle(run.id, runId) },
  ]);
  expect((await gc(encryptionKeys)).removed).toBeGreaterThan(0);
  expect((await resultsOf(run)).map(({ content }) => content.slice(0, 80))).toEqual([
    expect.stringContaining(planted('result')),
    `The call may have taken effect, though it failed: ${planted('error')}`,
    planted('task'),
    'pay ok',
    expect.stringContaining('the end'),
  ]);
});
