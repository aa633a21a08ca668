import { randomBytes } from 'node:crypto';
import { expect, vi } from 'vitest';
import { WindowCache } from '../../src/activities/window-cache.js';
import { HistorySource } from '../../src/history/source.js';
import { eventually } from '../support/eventually.js';
import { calling, spyTool, test, testAgent } from '../support/harness.js';
import { FORMATS } from '../support/providers/index.js';

test.concurrent.for(FORMATS)(
  'a cold worker sends the very request that a warm one did, on %s',
  async (format, { bench }) => {
    const isCold = { now: false };
    const provider = await bench.provider(({ step }) =>
      step < 6
        ? { thinking: `Thought ${step}.`, text: `Step ${step} ☃`, ...calling(['it', { b: step, 1: 'a' }], 'missing') }
        : { text: 'Done.', fault: isCold.now ? undefined : 'stall' },
    );
    const agent = testAgent({ model: provider.model(format), instructions: 'Be brief.', tools: [spyTool('it')] });
    const warm = await bench.host(agent);
    const run = await bench.pawl.start(agent, { input: 'Go.' });
    await eventually(() => provider.requests).toHaveLength(7);

    // A shutdown in the middle of a reply must lead to a retry, not to a cancelled or a finished run.
    await warm.shutdown();
    isCold.now = true;
    await bench.host(agent);

    expect(await run.result()).toMatchObject({ status: 'completed', text: 'Done.', summary: { steps: 7 } });
    expect(provider.requests).toHaveLength(8);
    expect(provider.requests[7].raw).toBe(provider.requests[6].raw);
    expect(provider.rejections).toEqual([]);
  },
);

test.concurrent('a worker that missed some steps reads back only those', async ({ bench }) => {
  const run = await bench.start({ tools: [spyTool('it')], script: [...Array(8).fill(calling('it')), 'Done.'] });
  await run.result();
  const source = new HistorySource({ client: bench.temporal }, { workflowId: run.id }, new AbortController().signal);
  const deltas = [];
  for (const { activityTaskScheduledEventAttributes: scheduled } of (await bench.history(run)).events) {
    if (scheduled?.activityType.name === 'pawl.callModel')
      deltas.push((await source.decode(scheduled.input.payloads)).delta);
  }
  const [warm, stale] = [new WindowCache(), new WindowCache()];
  await stale.extend(source, deltas[5]);
  const decode = vi.spyOn(source, 'decode');

  for (const delta of deltas) await warm.extend(source, delta);
  expect(decode).toHaveBeenCalledTimes(0);
  expect(await stale.extend(source, deltas[8])).toEqual(await warm.extend(source, deltas[8]));
  expect(decode).toHaveBeenCalledTimes(3);
});

test.concurrent('100 steps with 4 KB results write at most 1.3 MB of history', async ({ bench, annotate }) => {
  const provider = await bench.provider(
    ({ step }) => (step < 100 ? calling(['fetch', { page: step }]) : { text: 'Done.' }),
    { keepRequests: false },
  );
  const tools = [spyTool('fetch', { execute: () => randomBytes(2048).toString('hex') })];
  const run = await bench.start({ model: provider.model('responses'), tools, limits: { steps: 101 } });

  expect(await run.result()).toMatchObject({ status: 'completed', summary: { toolCalls: { fetch: 100 } } });
  const { historySize } = await bench.describe(run);
  await annotate(`${historySize} bytes`);
  expect(historySize).toBeGreaterThan(409_600);
  expect(historySize).toBeLessThanOrEqual(1_300_000);
});
