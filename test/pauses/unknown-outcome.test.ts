import { expect } from 'vitest';
import { ToolError } from '../../src/index.js';
import { calling, eventsOf, pausesOf, resultsOf, spyTool, test, untilAborted } from '../support/harness.js';

const script = [calling(['wire', { cents: 5 }]), 'Done.'];
const reset = () => Promise.reject(new Error('socket hang up'));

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

test.concurrent('a ToolError is a known outcome', async ({ bench }) => {
  const wire = spyTool('wire', { atMostOnce: true, execute: () => Promise.reject(new ToolError('No funds.')) });
  const run = await bench.start({ tools: [wire], script });
  expect((await run.result()).status).toBe('completed');
  expect(await resultsOf(run)).toMatchObject([{ content: 'No funds.', isError: true }]);
});

test.concurrent('a check that fails once does not use up the call’s only attempt', async ({ bench }) => {
  const wire = spyTool('wire', { atMostOnce: true });
  const run = await bench.start({
    tools: [wire],
    script,
    beforeTool: (_, { attempt }) => (attempt === 1 ? reset() : undefined),
  });
  await run.result();
  expect(await resultsOf(run)).toMatchObject([{ content: 'wire ok' }]);
});
