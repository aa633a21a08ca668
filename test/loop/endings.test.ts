import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import {
  calling,
  eventsOf,
  gate,
  pausesOf,
  resultsOf,
  spyTool,
  test,
  testAgent,
  untilAborted,
} from '../support/harness.js';
import { FORMATS } from '../support/providers/index.js';

test.concurrent.for(FORMATS)('at the step limit one last call asks for an answer, on %s', async (format, { bench }) => {
  // Like some local servers, this one calls a tool even when it is told not to.
  const provider = await bench.provider(({ toolChoice }) => ({ text: `Tools: ${toolChoice}.`, ...calling('it') }));
  const it = spyTool('it');
  const run = await bench.start(
    { model: provider.model(format), tools: [it], limits: { steps: 9 } },
    { limits: { steps: 2 } },
  );

  expect(await run.result()).toMatchObject({ status: 'step_limit', text: 'Tools: none.', summary: { steps: 3 } });
  expect(it.runs).toHaveLength(2);
  expect(provider.requests[2].body.tools).toEqual(provider.requests[0].body.tools);
  expect(provider.requests[2].raw).toContain('step limit');
  expect((await run.transcript()).map(({ role }) => role).join(' ')).toBe(
    'user assistant tool assistant tool user assistant tool',
  );
  expect((await bench.describe(run)).status.name).toBe('COMPLETED');
});

test.concurrent('the step limit is 50 by default', async ({ bench }) => {
  const run = await bench.start({ tools: [], script: () => calling('missing') });
  expect(await run.result()).toMatchObject({ status: 'step_limit', summary: { steps: 51 } });
});

test.concurrent('the token limit ends the run after the step that reaches it', async ({ bench }) => {
  const script = () => ({ ...calling('it'), usage: { inputTokens: 30, outputTokens: 10 } });
  const run = await bench.start({ tools: [spyTool('it')], script, limits: { tokens: 100 } });
  expect(await run.result()).toMatchObject({
    status: 'budget_exceeded',
    summary: { steps: 3, toolCalls: { it: 3 }, toolErrors: {}, usage: { inputTokens: 90, outputTokens: 30 } },
  });
});

test.concurrent.for(['refused', 'truncated'])('a %s reply ends the run and runs no tool', async (stop, { bench }) => {
  const it = spyTool('it');
  const run = await bench.start({ tools: [it], script: [{ text: 'So far', stop, ...calling('it') }] });
  expect(await run.result()).toMatchObject({ status: stop, text: 'So far', summary: { toolErrors: { it: 1 } } });
  expect(it.runs).toEqual([]);
});

test.concurrent('a reply that the provider paused is continued', async ({ bench }) => {
  const provider = await bench.provider(({ step }) =>
    step ? { text: 'The rest.' } : { text: 'Half.', stop: 'unfinished' },
  );
  const run = await bench.start({ model: provider.model('messages') });
  expect(await run.result()).toMatchObject({ status: 'completed', text: 'The rest.' });
});

test.concurrent('on cancel, a finished call keeps its result and every other gets one', async ({ bench }) => {
  const slow = spyTool('slow', { execute: untilAborted });
  // This one has moved the money by the time that it hears of the cancel.
  const late = spyTool('late', { execute: (input, ctx) => untilAborted(input, ctx).catch(() => 'paid') });
  const tools = [
    spyTool('quick'),
    slow,
    late,
    spyTool('gated', { approval: true }),
    spyTool('alone', { parallelSafe: false }),
  ];
  const run = await bench.start({
    tools,
    script: ({ messages }) =>
      messages.length > 1 ? 'Resumed.' : { text: 'Working.', ...calling('quick', 'slow', 'late', 'gated', 'alone') },
  });
  const [pause] = await pausesOf(run);
  await eventually(async () => [slow.runs.length, late.runs.length, (await resultsOf(run)).length]).toEqual([1, 1, 1]);

  await run.cancel();

  const result = await run.result();
  expect(result).toMatchObject({
    status: 'cancelled',
    text: 'Working.',
    summary: { toolErrors: { slow: 1, gated: 1, alone: 1 } },
  });
  expect((await resultsOf(run)).map(({ content }) => content)).toEqual([
    'quick ok',
    'This call was cancelled after it began. It may or may not have taken effect.',
    'paid',
    'This call was cancelled before it ran.',
    'This call was cancelled before it ran.',
  ]);
  expect((await eventsOf(run)).at(-1)).toMatchObject({ type: 'finished', result });
  expect((await bench.describe(run)).status.name).toBe('CANCELLED');
  expect(await run.pending()).toEqual([]);
  expect(await run.approve(pause.id)).toMatchObject({
    outcome: 'rejected',
    reason: expect.stringContaining('stopped'),
  });
  await run.cancel();

  const next = await bench.pawl.start('tester', {
    input: [...(await run.transcript()), { role: 'user', content: 'Go on.' }],
  });
  expect((await next.result()).text).toBe('Resumed.');
});

test.concurrent('cancel does not wait for ever on a tool that ignores its signal', async ({ bench }) => {
  const deaf = spyTool('deaf', { atMostOnce: true, execute: () => gate() });
  const run = await bench.start({ tools: [deaf], script: [calling('deaf')] });
  await eventually(() => deaf.runs).toHaveLength(1);

  await bench.cli('workflow', 'cancel', '--workflow-id', run.id);

  expect((await run.result()).status).toBe('cancelled');
  expect((await resultsOf(run))[0].content).toContain('may or may not');
});

test.concurrent('a run that is cancelled before any worker sees it asks the model nothing', async ({ bench }) => {
  const run = await bench.pawl.start('tester', { input: 'Go.' });
  await run.cancel();
  await bench.host(testAgent({ script: ['Hi.'] }));

  expect(await run.result()).toMatchObject({ status: 'cancelled', summary: { steps: 0 } });
  expect(await run.transcript()).toEqual([{ role: 'user', content: 'Go.' }]);
});

test.concurrent('a terminated run still has a result and a whole transcript', async ({ bench }) => {
  const run = await bench.start({ tools: [spyTool('pay', { approval: true })], script: [calling('pay')] });
  await pausesOf(run);

  await bench.temporal.workflow.getHandle(run.id).terminate('clean-up');

  expect(await run.result()).toMatchObject({
    status: 'failed',
    error: { code: 'terminated', message: expect.stringContaining('clean-up') },
    summary: { steps: 1, toolErrors: { pay: 1 } },
  });
  expect(await resultsOf(run)).toHaveLength(1);
  expect(await run.pending()).toEqual([]);
});
