import { describe, expect } from 'vitest';
import { z } from 'zod';
import { ask, openChat } from '../conversations/support.js';
import { calling, contentsOf, eventsOf, pausesOf, spyTool, test, testAgent } from '../support/harness.js';
import { events } from './harness.js';
import { chatStream, json, piece } from './streams.js';

const NONE = { input: 0, output: 0 };
const SOME = { input: 7, output: 9 };

describe.concurrent('a run', () => {
  test('pays once when the last chunk repeats the call', async ({ bench }) => {
    const pay = spyTool('pay', { atMostOnce: true });
    const call = piece('{}', { index: 0, id: 'a', name: 'pay' });
    const provider = await bench.provider(({ step }) => (step ? { text: 'Paid.' } : chatStream([call, call])));
    const run = await bench.start({ model: provider.model('chat'), tools: [pay] });
    expect(await contentsOf(run)).toEqual(['pay ok']);
    expect(pay.runs).toHaveLength(1);
  });

  test('completes with the answer after the reasoning, and streams only that', async ({ bench }) => {
    const text = '<think>\n```json\n{"refund":999}\n```\n</think>\n{"refund":20}';
    const provider = await bench.provider(() => ({ text }));
    const run = await bench.start(
      { model: provider.model('chat'), output: z.object({ refund: z.number() }) },
      { stream: true },
    );
    expect(await run.result()).toMatchObject({ status: 'completed', output: { refund: 20 } });
    expect(JSON.stringify([await eventsOf(run), await run.transcript()])).not.toContain('think>');
  });

  test('tells the model why its server refused a call that names no tool', async ({ bench }) => {
    const error = { code: 'tool_use_failed', message: 'Failed to call a function.', failed_generation: 'Let me see' };
    const provider = await bench.provider(({ step }) => (step ? { text: 'Sorry.' } : json(400, { error })));
    const run = await bench.start({ model: provider.model('chat'), tools: [spyTool('it')] });
    expect((await run.result()).status).toBe('completed');
    expect(provider.requests[1].results).toEqual([expect.stringMatching(/Failed to call a function.*Let me see/s)]);
  });

  test('is truncated by a reply that fills the context', async ({ bench }) => {
    const provider = await bench.provider(() => chatStream([{ content: 'The refund is' }], 'model_length'));
    expect((await (await bench.start({ model: provider.model('chat') })).result()).status).toBe('truncated');
  });

  test.for([{ tokens: 100 }, { costUsd: 0.0001 }])(
    'keeps to %j on a server that reports no usage',
    async (limits, { bench }) => {
      const provider = await bench.provider(() => ({ ...calling('it'), usage: NONE }));
      const model = provider.model('chat', { prices: { input: 1, output: 1 } });
      const run = await bench.start({ model, tools: [spyTool('it')], limits });
      expect(await run.result()).toMatchObject({
        status: 'budget_exceeded',
        summary: { usage: { isEstimated: true } },
      });
    },
  );

  test('counts an attempt that failed only if the model had begun to write', async ({ bench }) => {
    const cut = events({ choices: [{ delta: { content: 'word'.repeat(100) } }] });
    const replies = [cut, { status: 503, headers: { 'retry-after-ms': '1' } }, { text: 'Done.', usage: SOME }];
    const provider = await bench.provider(() => replies.shift());
    const run = await bench.start({ model: provider.model('chat', { prices: { input: 0, output: 1e6 } }) });
    expect((await run.result()).summary.usage).toMatchObject({ outputTokens: 109, costUsd: 109, isEstimated: true });
  });

  test('marks its usage as estimated if only a sub-agent’s is', async ({ bench }) => {
    const provider = await bench.provider(() => ({ text: 'Found.', usage: NONE }));
    const helper = testAgent({ name: 'helper', model: provider.model('chat') });
    const run = await bench.start({
      tools: [helper.asTool()],
      script: [calling(['helper', { input: 'Look.' }]), 'Done.'],
    });
    expect((await run.result()).summary.usage).toMatchObject({ outputTokens: 2, isEstimated: true });
  });

  test('follows a summary that was cut off with the latest calls', async ({ bench }) => {
    const provider = await bench.provider(({ body, raw, step }) => {
      if (!body.tools) return { text: 'SUMMARY: first it', stop: 'truncated' };
      if (raw.includes('SUMMARY')) return { text: 'Done.' };
      return step < 3 ? calling('pay') : json(400, { error: 'prompt is too long' });
    });
    const run = await bench.start({
      model: provider.model('chat'),
      tools: [spyTool('pay', { execute: () => 'paid '.repeat(1000) })],
    });
    const { summary } = (await eventsOf(run)).find(({ type }) => type === 'compacted');
    expect(summary).toMatch(/^SUMMARY: first it\n.*Called pay/s);
  });

  test('compacts on an overflow sent as a 500, and marks its usage if only the summary’s is estimated', async ({
    bench,
  }) => {
    const provider = await bench.provider(({ body, raw, step }) => {
      if (!body.tools) return { text: 'SUMMARY', usage: NONE };
      if (raw.includes('SUMMARY')) return { text: 'Done.', usage: SOME };
      return step < 3 ? { ...calling('it'), usage: SOME } : json(500, { error: 'exceeded max context length' });
    });
    const tools = [spyTool('it', { execute: () => 'word '.repeat(1000) })];
    const run = await bench.start({ model: provider.model('chat'), tools });
    expect(await run.result()).toMatchObject({ status: 'completed', summary: { usage: { isEstimated: true } } });
    expect((await eventsOf(run)).filter(({ usage }) => usage?.isEstimated)).toMatchObject([{ type: 'compacted' }]);
  });

  test('goes on as a conversation on Mistral after steering during a call, and after a cancelled one', async ({
    bench,
  }) => {
    const replies = [calling('pay'), { text: 'In euros.' }, calling('pay'), { text: 'Stopped.' }];
    const provider = await bench.provider(() => replies.shift());
    const model = provider.model('chat', { model: 'mistral-large-latest' });
    const chat = await openChat(bench, { tools: [spyTool('pay', { approval: true })], model });

    const steered = await chat.send('Pay.');
    const [pause] = await pausesOf(steered);
    await steered.send('Use euros.');
    await steered.approve(pause.id);
    expect((await steered.result()).text).toBe('In euros.');

    const cancelled = await chat.send('Again.');
    await pausesOf(cancelled);
    await cancelled.cancel();
    expect((await ask(chat, 'Never mind.')).text).toBe('Stopped.');
    expect(provider.rejections).toEqual([]);
  });
});
