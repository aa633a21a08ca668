import { randomBytes } from 'node:crypto';
import { expect } from 'vitest';
import { z } from 'zod';
import { findBudgetFault } from '../../src/client/answer-budget.js';
import { connect } from '../../src/client/index.js';
import { unique } from '../server/support.js';
import { eventually } from '../support/eventually.js';
import { calling, contentsOf, eventsOf, pausesOf, spyTool, test, testAgent } from '../support/harness.js';

const numbers = (count: number) => [...Array(count).keys()];

// The test servers have Temporal Cloud's limit on a memo.
test.concurrent.for([
  [24, 1_200, false],
  [128, 0, true],
])('%i approvals of %i characters all open and can be answered', async ([count, length, isEncrypted], { bench }) => {
  const [pay, user] = [spyTool('pay', { approval: { allowRemember: true } }), unique('é'.repeat(200))];
  const encryptionKeys = isEncrypted ? [randomBytes(32).toString('base64')] : undefined;
  const calls = numbers(count).map((n) => ['pay', { n, note: 'x'.repeat(length) }]);
  await bench.host(testAgent({ tools: [pay], script: [calling(...calls), 'Done.'] }), { encryptionKeys });
  const pawl = await connect({ ...bench.settings, encryptionKeys });
  bench.cleanups.push(pawl.close);
  const run = await pawl.start('tester', { input: '😀'.repeat(500), user });

  // To poll `pending()` would read the whole of a long history many times over.
  let opened = 0;
  for await (const { type } of run.events()) if (type === 'paused' && ++opened === count) break;
  const pauses = await pausesOf(run, count);
  const inbox = async () => (await pawl.pending({ user })).pauses.map(({ input }) => input.n);
  await eventually(inbox).toEqual(numbers(count));
  expect((await run.info()).pauses).toHaveLength(count);
  for (const { id } of [pauses[0], pauses.at(-1)]) expect((await run.approve(id)).outcome).toBe('accepted');
  await eventually(inbox).toEqual(numbers(count).slice(1, -1));
  await run.approve(pauses[1].id, { remember: true });

  expect([(await run.result()).status, pay.runs.length]).toEqual(['completed', count]);
});

test.concurrent('a run that has called hundreds of made-up tools still ends, with their counts', async ({ bench }) => {
  const reply = (step) => calling(...numbers(120).map((n) => `${step}-${n}-`.padEnd(128, 'x')));
  const run = await bench.start({ script: [reply(1), reply(2), 'Done.'] });
  const result = await run.result();
  expect([result.status, Object.keys(result.summary.toolCalls).length]).toEqual(['completed', 240]);
  expect((await eventsOf(run)).at(-1).result).toEqual(result);
});

test.concurrent('rejected answers do not record a call’s arguments again, and each is an event', async ({ bench }) => {
  const authorize = ({ by, input }) => (by === 'boss' && input.note.length === 100_000 ? undefined : 'Not you.');
  const pay = spyTool('pay', { approval: { authorize } });
  const run = await bench.start({ tools: [pay], script: [calling(['pay', { note: 'x'.repeat(100_000) }]), 'Done.'] });
  const [pause] = await pausesOf(run);
  await run.approve(pause.id, { by: 'intern' });
  const before = (await bench.describe(run)).historySize;
  for (let tries = 0; tries < 3; tries++) await run.approve(pause.id, { by: 'intern' });
  expect((await bench.describe(run)).historySize - before).toBeLessThan(20_000);

  await run.approve(pause.id, { by: 'boss' });
  expect(await contentsOf(run)).toEqual(['pay ok']);
  const rejections = (await eventsOf(run)).filter(({ type }) => type === 'answer_rejected');
  expect(rejections).toMatchObject(Array(4).fill({ pause: { id: pause.id }, by: 'intern', reason: 'Not you.' }));
});

test.concurrent('large edits that are rejected run out of budget, and leave room for a plain answer', async ({
  bench,
}) => {
  const pay = spyTool('pay', { approval: true, input: z.object({ cents: z.number() }) });
  const run = await bench.start({ tools: [pay], script: [calling(['pay', { cents: 5 }]), 'Done.'] });
  const [{ id }] = await pausesOf(run);

  const input = { cents: 'x'.repeat(480_000) };
  // The client reads the whole history for each answer, so most of the budget is spent without it.
  const workflow = bench.temporal.workflow.getHandle(run.id);
  for (const n of numbers(15)) await workflow.signal('approval', { id, approved: true, input, answerId: `${n}` });

  const outcomes = await Promise.all(numbers(6).map(() => run.approve(id, { input })));

  expect(outcomes.at(-1)).toEqual({ outcome: 'rejected', reason: expect.stringContaining('as it is') });
  expect((await bench.describe(run)).historySize).toBeLessThan(10_000_000);
  expect([(await run.approve(id)).outcome, await contentsOf(run)]).toEqual(['accepted', ['pay ok']]);
});

test.concurrent('a flood of small answers uses up only its own senders’ tries, and never the whole history', () => {
  const earlier = [];
  const send = (by, fields = {}) => {
    const run = { historyLength: 14 * earlier.length, historySize: 3_000 * earlier.length };
    const fault = findBudgetFault(run, earlier, { id: 'p', by, approved: true, ...fields });
    if (fault === undefined) earlier.push({ pauseId: 'p', by, approved: true, bytes: 100 });
    return fault;
  };
  for (let tries = 0; tries < 400; tries++) send('intern');
  expect([earlier.length, send('intern'), send('boss', { input: {} }), send('boss')]).toEqual([
    206,
    expect.stringContaining('someone else'),
    expect.stringContaining('no edit'),
    undefined,
  ]);
  for (let sender = 0; sender < 2_600; sender++) send(`${sender}`);
  expect([earlier.length, send('another')]).toEqual([2_501, expect.stringContaining('resuming')]);
});

test.concurrent('an approval that comes while authorize is down is judged later, though it has expired by then', async ({
  bench,
}) => {
  let downUntilMs = Infinity;
  const authorize = () => (Date.now() < downUntilMs ? Promise.reject(new Error('directory is down')) : undefined);
  const pay = spyTool('pay', { approval: { authorize, expiresInMs: 10_000 } });
  const run = await bench.start({ tools: [pay], script: [calling('pay'), 'Done.'] });
  const [{ id, expiresAt }] = await pausesOf(run);

  expect(await run.approve(id, { by: 'boss' })).toEqual({
    outcome: 'queued',
    reason: expect.stringContaining('is down'),
  });
  downUntilMs = Date.parse(expiresAt) + 500;

  expect(await contentsOf(run)).toEqual(['pay ok']);
  const answers = (await eventsOf(run)).filter(({ by }) => by);
  expect(answers).toMatchObject([{ type: 'resumed', outcome: 'approved', by: 'boss' }]);
  expect(Date.parse(answers[0].at)).toBeGreaterThan(Date.parse(expiresAt));
});

test.concurrent('an answer that was kept for later still comes before one that was sent after it', async ({
  bench,
}) => {
  let isDown = true;
  const pay = spyTool('pay', {
    approval: { authorize: () => (isDown ? Promise.reject(new Error('down')) : undefined) },
  });
  const run = await bench.start({ tools: [pay], script: [calling('pay'), 'Done.'] });
  const [{ id }] = await pausesOf(run);
  await run.deny(id, { by: 'first' });
  isDown = false;
  expect([await run.approve(id, { by: 'second' }), pay.runs]).toEqual([
    { outcome: 'already_answered', by: 'first' },
    [],
  ]);
});
