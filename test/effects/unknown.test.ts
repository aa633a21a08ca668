import { expect } from 'vitest';
import { z } from 'zod';
import { ToolError } from '../../src/index.js';
import { ask, chatOn } from '../conversations/support.js';
import { eventually } from '../support/eventually.js';
import {
  calling,
  contentsOf,
  eventsOf,
  gate,
  pausesOf,
  spyTool,
  test,
  testAgent,
  untilAborted,
} from '../support/harness.js';

const hangUp = () => Promise.reject(new Error('socket hang up'));

/** A payment that commits under its key, and whose first replies are lost. */
function lossyPayment(lost: number, options = {}) {
  const keys = [];
  const input = z.object({ cents: z.number(), currency: z.string().default('EUR') });
  const execute = (_, { idempotencyKey }) => (keys.push(idempotencyKey) <= lost ? hangUp() : 'paid');
  return Object.assign(spyTool('pay', { input, execute, ...options }), { keys });
}

const paying = (...inputs) => calling(...inputs.map((input) => ['pay', input]));

test.concurrent('a call that is repeated after its replies were lost keeps its key, until it settles', async ({
  bench,
}) => {
  const pay = lossyPayment(3);
  const script = [
    paying({ cents: 5 }),
    paying({ cents: 6 }),
    paying({ currency: 'EUR', cents: 5 }),
    paying({ cents: 5 }),
    'Done.',
  ];
  const run = await bench.start({ tools: [pay], script });

  expect((await contentsOf(run))[0]).toBe('The call may have taken effect, though it failed: socket hang up');
  const [first] = pay.keys;
  expect(pay.keys.map((key) => key === first)).toEqual([true, true, true, false, true, false]);
  expect((await run.result()).unknownOutcomes).toBeUndefined();
  const events = await eventsOf(run);
  expect(events.flatMap((event) => event.idempotencyKey ?? [])).toEqual([first, ...pay.keys.slice(3)]);
  expect(events.filter(({ isUnknown }) => isUnknown)).toHaveLength(1);
});

test.concurrent('of two equal calls in one reply, only one inherits the key', async ({ bench }) => {
  const pay = lossyPayment(1, { attempts: 1 });
  await contentsOf(
    await bench.start({ tools: [pay], script: [paying({ cents: 5 }), paying({ cents: 5 }, { cents: 5 }), 'Done.'] }),
  );
  expect(pay.keys.filter((key) => key === pay.keys[0])).toHaveLength(2);
});

test.concurrent('a call that nothing settles is in the result, across rollovers and in its own turn alone', async ({
  short,
}) => {
  const pay = lossyPayment(1, { attempts: 1 });
  const script = ({ messages }) => (messages.at(-1).content === 'Pay.' ? paying({ cents: 5 }) : 'Fine.');
  await short.host(testAgent({ tools: [pay], script }));
  const chat = chatOn(short);

  expect((await ask(chat, 'Pay.')).unknownOutcomes).toEqual([
    { callId: expect.any(String), tool: 'pay', input: { cents: 5, currency: 'EUR' }, idempotencyKey: pay.keys[0] },
  ]);
  for (let turn = 0; turn < 3; turn++) expect((await ask(chat, 'Hello.')).unknownOutcomes).toBeUndefined();
  await ask(chat, 'Pay.');
  expect([pay.keys[1], (await short.executions(chat)).length > 1]).toEqual([pay.keys[0], true]);
});

test.concurrent('a sub-agent’s unknown outcome reaches the root’s caller and its model', async ({ bench }) => {
  const pay = lossyPayment(1, { attempts: 1 });
  const clerk = testAgent({ name: 'clerk', tools: [pay], script: [paying({ cents: 5 }), 'All paid.'] });
  const run = await bench.start({ tools: [clerk.asTool()], script: [calling(['clerk', { input: 'Pay.' }]), 'Done.'] });

  expect(await contentsOf(run)).toEqual([expect.stringMatching(/may have taken effect.*pay.*\nAll paid\.$/)]);
  const expected = [{ tool: 'pay', idempotencyKey: pay.keys[0], via: { agent: 'clerk' } }];
  expect((await run.result()).unknownOutcomes).toMatchObject(expected);
  expect((await eventsOf(run)).at(-1).result).toEqual(await run.result());
});

test.concurrent('a person can have a call run again with its key, as often as its outcome is unknown', async ({
  bench,
}) => {
  const pay = lossyPayment(2, { approval: { authorize: ({ by }) => (by === 'finance' ? undefined : 'Not you.') } });
  const run = await bench.start({ tools: [pay], script: [paying({ cents: 5 }), 'Done.'] });
  const [approval] = await pausesOf(run);
  expect((await run.submit(approval.id, { retry: true })).outcome).toBe('rejected');
  await run.approve(approval.id, { by: 'finance' });

  const [first] = await pausesOf(run);
  await expect(run.submit(first.id, { retry: true, result: 1 })).rejects.toThrow('"retry" alone');
  expect(await run.submit(first.id, { retry: true, by: 'intern' })).toEqual({
    outcome: 'rejected',
    reason: 'Not you.',
  });
  await run.submit(first.id, { retry: true, by: 'finance' });
  const [second] = await pausesOf(run);
  expect((await run.submit(first.id, { retry: true, by: 'finance' })).outcome).toBe('already_answered');
  await run.submit(second.id, { retry: true, by: 'finance' });

  expect([await contentsOf(run), pay.keys]).toEqual([['paid'], Array(3).fill(first.idempotencyKey)]);
  const events = await eventsOf(run);
  expect(events.filter(({ retry }) => retry)).toMatchObject(Array(2).fill({ type: 'resumed', by: 'finance' }));
  expect(events.filter(({ type }) => type === 'tool_started')).toHaveLength(3);
});

test.concurrent.for([
  ['is cancelled', 'cancelled', undefined],
  ['runs out of time', 'deadline_exceeded', { timeMs: 6_000 }],
])('a payment under way when its run %s is looked up', async ([, status, limits], { bench }) => {
  const bank = new Map();
  const execute = (_, { idempotencyKey }) => gate(bank.set(idempotencyKey, 'paid'));
  const lookUp = (_, { idempotencyKey }) => ({ result: bank.get(idempotencyKey) });
  const run = await bench.start({
    tools: [spyTool('pay', { atMostOnce: { lookUp }, execute })],
    script: [paying({})],
    limits,
  });
  await eventually(() => bank.size).toBe(1);
  if (!limits) await run.cancel();

  expect([await contentsOf(run), await run.result()]).toMatchObject([['paid'], { status }]);
  expect((await run.result()).unknownOutcomes).toBeUndefined();
});

test.concurrent.for([
  ['has no look-up', true, untilAborted],
  ['cannot be looked up', { lookUp: () => Promise.reject(new ToolError('down')) }, untilAborted],
  ['is not found, but is still running', { lookUp: () => ({ error: 'No such payment.' }) }, () => gate()],
])('a cancelled payment that %s is reported as unknown', async ([, atMostOnce, execute], { bench }) => {
  const pay = spyTool('pay', { atMostOnce, execute });
  const run = await bench.start({ tools: [pay], script: [paying({ cents: 5 })] });
  await eventually(() => pay.runs).toHaveLength(1);
  await run.cancel();

  expect(await run.result()).toMatchObject({ status: 'cancelled', unknownOutcomes: [{ input: { cents: 5 } }] });
});

test.concurrent('a cancelled call that no worker has had is not reported', async ({ bench }) => {
  const pay = spyTool('pay', { atMostOnce: true, taskQueue: `${bench.settings.taskQueue}-none` });
  const run = await bench.start({ tools: [pay], script: [paying({})] });
  await eventually(() => bench.activities(run)).toContain('pawl.runTool');
  await run.cancel();

  expect(await contentsOf(run)).toEqual(['This call was cancelled before it ran.']);
  expect((await run.result()).unknownOutcomes).toBeUndefined();
});

test.concurrent('a terminated run reports the call that was under way, and not the one that waited', async ({
  bench,
}) => {
  const [wire, pay] = [spyTool('wire', { execute: untilAborted }), spyTool('pay', { approval: true })];
  const run = await bench.start({ tools: [wire, pay], script: [calling('wire', 'pay')] });
  await Promise.all([pausesOf(run), eventually(() => wire.runs).toHaveLength(1)]);
  await bench.temporal.workflow.getHandle(run.id).terminate();

  expect((await run.result()).unknownOutcomes).toMatchObject([{ tool: 'wire' }]);
  expect((await contentsOf(run))[1]).toBe('The run was stopped before this call ran.');
  expect((await eventsOf(run)).find(({ type }) => type === 'resumed')).toMatchObject({ outcome: 'withdrawn' });
});
