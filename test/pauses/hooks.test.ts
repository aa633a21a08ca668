import { expect } from 'vitest';
import { z } from 'zod';
import { eventually } from '../support/eventually.js';
import { calling, eventsOf, pausesOf, spyTool, test, testAgent } from '../support/harness.js';

const gated = { tools: [spyTool('pay', { approval: true })], script: [calling('pay'), 'Done.'] };

test.concurrent('hooks get the run’s own events, so a service need not watch it', async ({ bench }) => {
  const heard = [];
  const hear = (event) => heard.push(event);
  async function paused(event, { deps, workflowId, context }) {
    hear(event);
    await deps.pawl.get(workflowId).approve(event.pause.id, { by: context.approver });
  }
  await bench.host(testAgent({ ...gated, onEvent: { paused, resumed: hear, finished: hear } }), {
    deps: { pawl: bench.pawl },
  });

  const run = await bench.pawl.start('tester', { input: 'Go.', context: { approver: 'policy' } });

  await eventually(async () => (await bench.describe(run)).status.name).toBe('COMPLETED');
  const expected = (await eventsOf(run)).filter(({ type }) => ['paused', 'resumed', 'finished'].includes(type));
  expect(heard).toHaveLength(3);
  expect(heard).toEqual(expect.arrayContaining(expected));
  expect(expected[1].by).toBe('policy');
});

test.concurrent('a hook is retried, and resumed waits for paused', async ({ bench }) => {
  const heard = [];
  const onEvent = {
    paused: (_, { attempt }) => (attempt < 3 ? Promise.reject(new Error('chat is down')) : heard.push('paused')),
    resumed: () => heard.push('resumed'),
  };
  const run = await bench.start({ ...gated, onEvent });
  await run.approve((await pausesOf(run))[0].id);
  await eventually(() => heard).toEqual(['paused', 'resumed']);
});

test.concurrent('hooks that always fail neither fail the run nor hold back its result', async ({ bench }) => {
  const fail = () => Promise.reject(new Error('chat is down'));
  const run = await bench.start({ ...gated, onEvent: { paused: fail, resumed: fail, finished: fail } });
  await run.approve((await pausesOf(run))[0].id);

  expect(await run.result()).toMatchObject({ status: 'completed', text: 'Done.' });
  expect((await bench.describe(run)).status.name).toBe('RUNNING');
});

test.concurrent('finished is told of a cancelled run and of a failed one', async ({ bench }) => {
  const heard = [];
  await bench.host(
    testAgent({ ...gated, context: z.object({}), onEvent: { finished: ({ result }) => heard.push(result.status) } }),
  );

  const run = await bench.pawl.start('tester', { input: 'Go.' });
  await pausesOf(run);
  await run.cancel();
  await eventually(() => heard).toEqual(['cancelled']);
  await bench.pawl.start('tester', { input: 'Go.', context: 'not an object' });
  await eventually(() => heard).toEqual(['cancelled', 'failed']);
});
