import { expect } from 'vitest';
import { ToolError } from '../../src/index.js';
import { calling, eventsOf, pausesOf, resultsOf, spyTool, test, untilAborted } from '../support/harness.js';

const script = [calling(['wire', { cents: 5 }]), 'Done.'];
const reset = () => Promise.reject(new Error('socket hang up'));

// The tests that mostly wait come first, so that the others run meanwhile.
test.concurrent('a look-up outlasts an outage of some seconds', async ({ bench }) => {
  const lookUp = (_, { attempt }) => (attempt < 5 ? Promise.reject(new Error('bank is down')) : { result: 'Sent.' });
  const run = await bench.start({ tools: [spyTool('wire', { atMostOnce: { lookUp }, execute: reset })], script });
  expect([(await run.result()).status, await resultsOf(run)]).toMatchObject(['completed', [{ content: 'Sent.' }]]);
});

test.concurrent('an approved call that times out pauses again, with the arguments that ran', async ({ bench }) => {
  const wire = spyTool('wire', { atMostOnce: true, approval: true, timeoutMs: 3000, execute: untilAborted });
  const run = await bench.start({ tools: [wire], script });
  const [approval] = await pausesOf(run);
  await run.approve(approval.id, { input: { cents: 4 } });

  const [pause] = await pausesOf(run);
  expect(pause).toMatchObject({ kind: 'unknown_outcome', callId: approval.callId, input: { cents: 4 } });
  await run.submit(pause.id, { error: 'The bank has no such transfer.' });

  expect((await run.result()).summary.toolErrors).toEqual({ wire: 1 });
  expect(wire.runs).toHaveLength(1);
});

test.concurrent('a call that throws pauses, and what is submitted becomes its result', async ({ bench }) => {
  const keys = [];
  const wire = spyTool('wire', { atMostOnce: true, execute: (_, ctx) => reset(keys.push(ctx.idempotencyKey)) });
  const run = await bench.start({ tools: [wire], script });

  const [pause] = await pausesOf(run);
  expect(pause).toMatchObject({
    kind: 'unknown_outcome',
    tool: 'wire',
    input: { cents: 5 },
    reason: 'socket hang up',
    idempotencyKey: keys[0],
  });
  expect(await bench.details(run)).toContain('--name submit');
  expect((await run.approve(pause.id)).outcome).toBe('rejected');
  await expect(run.submit(pause.id, {})).rejects.toThrow('either "result" or "error"');
  await expect(run.submit(pause.id, { result: 'x'.repeat(600_000) })).rejects.toThrow('larger than');
  expect(await run.submit(pause.id, { result: { transfer: 'T1' }, by: 'ops' })).toEqual({
    outcome: 'accepted',
    by: 'ops',
  });

  await run.result();
  expect(await resultsOf(run)).toMatchObject([{ content: '{"transfer":"T1"}', isError: false }]);
  expect((await eventsOf(run)).find(({ type }) => type === 'resumed')).toMatchObject({
    outcome: 'submitted',
    by: 'ops',
  });
  expect(wire.runs).toHaveLength(1);
});

test.concurrent('a ToolError is a known outcome', async ({ bench }) => {
  const wire = spyTool('wire', { atMostOnce: true, execute: () => Promise.reject(new ToolError('No funds.')) });
  const run = await bench.start({ tools: [wire], script });
  expect((await run.result()).status).toBe('completed');
  expect(await resultsOf(run)).toMatchObject([{ content: 'No funds.', isError: true }]);
});

test.concurrent('a check that fails does not use up the call’s only attempt', async ({ bench }) => {
  const wire = spyTool('wire', { atMostOnce: true });
  let checks = 0;
  // It fails once in `checkCall`, and once just before the call.
  const run = await bench.start({ tools: [wire], script, beforeTool: () => (checks++ % 2 ? undefined : reset()) });
  await run.result();
  expect([await resultsOf(run), checks]).toMatchObject([[{ content: 'wire ok' }], 4]);
});

test.concurrent.for([
  ['a result', (outcome) => ({ result: outcome }), { content: '{"cents":5}', isError: false }],
  ['an error', () => ({ error: 'It was never made.' }), { content: 'It was never made.', isError: true }],
])('a tool that looks up %s by its key needs nobody', async ([, toOutcome, expected], { bench }) => {
  const bank = new Map();
  const lookUp = (_, { idempotencyKey }) => toOutcome(bank.get(idempotencyKey));
  const execute = (input, { idempotencyKey }) => reset(bank.set(idempotencyKey, input));
  const wire = spyTool('wire', { atMostOnce: { lookUp }, execute });
  const run = await bench.start({ tools: [wire], script });

  expect((await eventsOf(run)).map(({ type }) => type)).not.toContain('paused');
  expect([await resultsOf(run), wire.runs.length]).toMatchObject([[expected], 1]);
});

test.concurrent.for([
  ['cannot tell', () => undefined, 'socket hang up'],
  ['finds nothing', () => ({ result: undefined }), 'socket hang up'],
  ['answers in some other form', () => 'found it', 'socket hang up'],
  ['fails', () => Promise.reject(new ToolError('bank is down')), 'socket hang up (Looking it up failed: bank is down)'],
])('if the look-up %s, a person is asked after all', async ([, lookUp, reason], { bench }) => {
  const run = await bench.start({ tools: [spyTool('wire', { atMostOnce: { lookUp }, execute: reset })], script });
  expect(await pausesOf(run)).toMatchObject([{ kind: 'unknown_outcome', reason }]);
});

test.concurrent('a result that is looked up still tells the model of an edit', async ({ bench }) => {
  const lookUp = ({ cents }, { approval }) => ({ result: `${cents} for ${approval.by}`, error: undefined });
  const run = await bench.start({
    tools: [spyTool('wire', { approval: true, atMostOnce: { lookUp }, execute: reset })],
    script,
  });
  await run.approve((await pausesOf(run))[0].id, { input: { cents: 1 }, by: 'finance' });

  await run.result();
  expect((await resultsOf(run))[0].content).toBe('[The approver changed the arguments to {"cents":1}]\n1 for finance');
});
