import { randomUUID } from 'node:crypto';
import { describe, expect } from 'vitest';
import { startImpatient } from '../client/support.js';
import { eventually } from '../support/eventually.js';
import { calling, contentsOf, eventsOf, pausesOf, spyTool, test, testAgent, warningAbout } from '../support/harness.js';
import { clientWith, idOf, newKey, rawEvents, serverBytes, signalKeys } from './support.js';

const [OLD, NEW, WRONG] = [newKey(), newKey(), newKey()];
const LACKING = [
  ['no key', undefined, 'this process has no keys'],
  ['a wrong key', [WRONG], `not in "encryptionKeys" (id ${idOf(OLD)})`],
];

const paying = (pay = spyTool('pay', { approval: true })) =>
  testAgent({ tools: [pay], script: [calling('pay'), 'Paid.'] });

const hasFailedTask = async (bench, run) =>
  (await rawEvents(bench, run.id)).some(({ workflowTaskFailedEventAttributes: failed }) => failed);

describe.concurrent('a missing or wrong key', () => {
  test.for(LACKING)(
    'a worker with %s holds a run up until a right one comes',
    async ([, encryptionKeys], { bench }) => {
      const pay = spyTool('pay', { atMostOnce: true });
      const wrong = await bench.host(paying(pay), { encryptionKeys });
      const run = await startImpatient(bench, await clientWith(bench, { encryptionKeys: [OLD] }), [OLD]);
      const result = run.result();
      expect((await warningAbout(run, 'PAWL_RUN_STUCK')).message).toContain('A worker lacks a key that the run needs');
      await wrong.shutdown();
      await bench.host(paying(pay), { encryptionKeys: [OLD] });
      expect(await result).toMatchObject({ status: 'completed', text: 'Paid.' });
      expect(pay.runs).toHaveLength(1);
    },
  );

  test('a worker with a wrong key is named even if history has no failure, as the first task was lost', async ({
    bench,
  }) => {
    const run = await startImpatient(bench, await clientWith(bench, { encryptionKeys: [OLD] }), [OLD]);
    await bench.loseTask(`pawl-keys=${idOf(OLD)}`);
    await bench.host(paying(), { encryptionKeys: [WRONG] });
    run.result().catch(() => {});

    expect((await warningAbout(run, 'PAWL_RUN_STUCK')).message).toContain('A worker lacks a key that the run needs');
    expect(await hasFailedTask(bench, run)).toBe(false);
  });

  test.for(LACKING)(
    'a client with %s is told so, sends nothing, and lists the rest',
    async ([, keys, why], { bench }) => {
      await bench.host(paying(), { encryptionKeys: [OLD] });
      const tenant = randomUUID();
      const right = (await clientWith(bench, { encryptionKeys: [OLD] })).tenant(tenant);
      const lacking = (await clientWith(bench, { encryptionKeys: keys })).tenant(tenant);
      const turn = await right.session('tester', 'chat').send('Go.');
      const [pause] = await pausesOf(turn);

      const run = lacking.get('chat');
      const attempts = [
        ...[run.approve(pause.id), run.send('Stop.'), run.cancel(), lacking.session('tester', 'chat').send('Hello.')],
        ...[run.result(), run.info(), run.transcript(), run.pending(), eventsOf(run)],
      ];
      const reason = { code: 'cannot_decrypt', message: expect.stringContaining(why) };
      expect(await Promise.allSettled(attempts)).toMatchObject(attempts.map(() => ({ reason })));
      expect(await signalKeys(bench, (await turn.info()).workflowId)).toEqual([]);

      const elsewhere = await clientWith(bench, { encryptionKeys: keys, taskQueue: randomUUID() });
      await elsewhere.tenant(tenant).start('tester', { input: 'Mine.', id: 'mine' });
      await eventually(async () => (await right.pending()).pauses).toMatchObject([{ id: pause.id }]);
      await eventually(async () => (await lacking.list()).runs).toMatchObject([
        { id: 'mine', request: 'Mine.' },
        { id: 'chat', kind: 'conversation', status: 'running', request: '', unreadable: expect.stringContaining(why) },
      ]);
      expect(await lacking.pending()).toEqual({ pauses: [] });
    },
  );
});

describe.concurrent('changing keys', () => {
  test('a worker that has only the old key is quoted when a run begins under the new', async ({ bench }) => {
    await bench.host(paying(), { encryptionKeys: [OLD] });
    const run = await (await clientWith(bench, { encryptionKeys: [NEW, OLD] })).start('tester', { input: 'Go.' });
    run.result().catch(() => {});

    const { message } = await warningAbout(run, 'PAWL_RUN_STUCK');
    expect(message).toMatch(new RegExp(`A worker cannot decrypt what the run needs.*\\(id ${idOf(NEW)}\\)`));
  });

  test.for([
    ['are turned on', undefined],
    ['are rotated', [OLD]],
  ])('a paused run goes on when they %s, workers first', async ([, before], { bench }) => {
    const after = [NEW, ...(before ?? [])];
    const worker = await bench.host(paying(), { encryptionKeys: before });
    const { id } = await (await clientWith(bench, { encryptionKeys: before })).start('tester', { input: 'Go.' });
    const run = (await clientWith(bench, { encryptionKeys: after })).get(id);
    const [pause] = await pausesOf(run);
    await expect(run.approve(pause.id)).rejects.toMatchObject({
      code: 'cannot_decrypt',
      message: expect.stringMatching(/^Nothing was sent .* no worker on the task queue/),
    });

    await worker.shutdown();
    await bench.host(paying(), { encryptionKeys: after });
    await eventually(() => run.approve(pause.id, { by: 'PLANTED' }).then(({ outcome }) => outcome)).toMatch(
      /accepted|queued/,
    );
    expect(await contentsOf(run)).toEqual(['pay ok']);
    expect(await signalKeys(bench, id)).toEqual([idOf(NEW)]);
    expect(await serverBytes(bench)).not.toMatch(/PLANTED|pay ok|Paid\./);
  });

  test('a worker with no keys does not skip an encrypted answer to a plain run', async ({ bench }) => {
    const keyless = await bench.host(paying());
    const { id } = await bench.pawl.start('tester', { input: 'Go.' });
    const run = (await clientWith(bench, { encryptionKeys: [NEW] })).get(id);
    const [pause] = await pausesOf(run);
    // The run is cached by the first worker, which is therefore offered the answer first.
    await bench.host(paying(), { encryptionKeys: [NEW] });
    const { taskQueue } = bench.settings;
    const describeQueue = () =>
      bench.temporal.workflowService.describeTaskQueue({ namespace: 'default', taskQueue: { name: taskQueue } });
    await eventually(async () => JSON.stringify(await describeQueue())).toContain(idOf(NEW));
    const answered = run.approve(pause.id);
    await eventually(() => hasFailedTask(bench, run)).toBe(true);
    await Promise.all([keyless.shutdown(), answered]);
    expect(await contentsOf(run)).toEqual(['pay ok']);
  });
});

test.concurrent.for([
  ['no key', undefined],
  ['a wrong key', [newKey()]],
])('a worker with %s does not use up an atMostOnce call', async ([, lacking], { bench }) => {
  const [taskQueue, encryptionKeys] = [randomUUID(), [newKey()]];
  const pay = spyTool('pay', { atMostOnce: true, taskQueue });
  const agent = testAgent({ tools: [pay], script: [calling('pay'), 'Paid.'] });
  await bench.host(agent, { encryptionKeys });
  const wrong = await bench.host(agent, { taskQueue, encryptionKeys: lacking });
  const run = await (await clientWith(bench, { encryptionKeys })).start('tester', { input: 'Go.' });
  const hasFailed = ({ activityTaskFailedEventAttributes: failed }) => failed;
  await eventually(async () => (await rawEvents(bench, run.id)).some(hasFailed)).toBe(true);

  await wrong.shutdown();
  await bench.host(agent, { taskQueue, encryptionKeys });
  expect(await contentsOf(run)).toEqual(['pay ok']);
  expect(pay.runs).toHaveLength(1);
});
