/** These have a file of their own, so that no crowd of other workers eats into their limits. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { calling, pausesOf, resultsOf, spyTool, test, testAgent, untilAborted } from '../support/harness.js';

test.concurrent('the time limit cancels a running tool', async ({ bench }) => {
  const it = spyTool('it', { execute: untilAborted });
  const run = await bench.start({ tools: [it], script: [calling('it')], limits: { timeMs: 5000 } });

  expect((await run.result()).status).toBe('deadline_exceeded');
  expect(await resultsOf(run)).toMatchObject([
    { isError: true, content: expect.stringContaining('cancelled after it began') },
  ]);
  expect(it.runs).toHaveLength(1);
});

test.concurrent('the time limit cancels a model call', async ({ bench }) => {
  const provider = await bench.provider(() => ({ text: 'Never ends.', fault: 'stall' }));
  const run = await bench.start({ model: provider.model('chat'), limits: { timeMs: 3000 } });
  expect(await run.result()).toMatchObject({ status: 'deadline_exceeded', text: '' });
});

test.concurrent('the clock stops while the run waits for a person, and then runs on', async ({ bench }) => {
  const tools = [spyTool('pay', { approval: true }), spyTool('hang', { execute: untilAborted })];
  const run = await bench.start({ tools, script: [calling('pay'), calling('hang')], limits: { timeMs: 5000 } });
  const [pause] = await pausesOf(run);

  await sleep(5200);
  expect((await run.approve(pause.id)).outcome).toBe('accepted');

  expect((await run.result()).status).toBe('deadline_exceeded');
  expect((await resultsOf(run))[0].content).toBe('pay ok');
});

test.concurrent('time before the first worker counts towards the limit', async ({ bench }) => {
  const run = await bench.pawl.start('tester', { input: 'Go.', limits: { timeMs: 1000 } });
  await sleep(1000);
  await bench.host(testAgent({ script: ['Too late.'] }));
  expect(await run.result()).toMatchObject({ status: 'deadline_exceeded', summary: { steps: 0 } });
});
