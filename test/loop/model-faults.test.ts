import { inspect } from 'node:util';
import { describe, expect } from 'vitest';
import { z } from 'zod';
import { calling, logs, resultsOf, spyTool, test } from '../support/harness.js';
import { FORMATS } from '../support/providers/index.js';

describe.concurrent.for(FORMATS)('on %s', (format) => {
  test('calls with repeated or empty ids, and odd arguments, each get their own result', async ({ bench }) => {
    const replies = [
      { calls: [{ name: 'echo', id: 'call_0', input: { n: 1 } }] },
      { calls: [{ name: 'echo', id: 'call_0', input: { n: 2 } }] },
      { calls: [3, 4].map((n) => ({ name: 'echo', id: '', input: { n } })) },
      { calls: ['', '{n: five}'].map((rawArguments) => ({ name: 'echo', rawArguments })) },
      { text: 'Done.' },
    ];
    const provider = await bench.provider(({ step }) => replies[step]);
    const echo = spyTool('echo', { input: z.object({ n: z.number().optional() }), execute: (input) => input });
    const run = await bench.start({ model: provider.model(format), tools: [echo], toolConcurrency: 1 });

    expect((await run.result()).status).toBe('completed');
    expect(echo.runs).toEqual([{ n: 1 }, { n: 2 }, { n: 3 }, { n: 4 }, {}]);
    expect(provider.requests.at(-1).results).toEqual([
      ...echo.runs.map((input) => JSON.stringify(input)),
      expect.stringContaining('JSON'),
    ]);
    expect(new Set((await resultsOf(run)).map(({ callId }) => callId)).size).toBe(6);
    expect(provider.rejections).toEqual([]);
  });

  test('tools with awkward names and a union at the root all work', async ({ bench }) => {
    const provider = await bench.provider(({ step, body }) =>
      step ? { text: 'Done.' } : calling(...body.tools.map((tool) => [(tool.function ?? tool).name, { a: 'x' }])),
    );
    const union = z.union([z.object({ a: z.string() }), z.object({ b: z.number() })]);
    const tools = [
      spyTool('docs.find'),
      spyTool('docs_find'),
      spyTool('n'.repeat(90)),
      spyTool('either', { input: union }),
    ];
    const run = await bench.start({ model: provider.model(format), tools });

    const { summary } = await run.result();
    expect(summary.toolCalls).toEqual(Object.fromEntries(tools.map(({ name }) => [name, 1])));
    expect(summary.toolErrors).toEqual({});
  });

  test('a silent stream, an early close and a 500 are each retried', async ({ bench }) => {
    const replies = [{ ...calling('it'), fault: 'stall' }, { ...calling('it'), fault: 'close' }, { text: 'Done.' }];
    replies.splice(2, 0, { status: 500, headers: { 'retry-after-ms': '50' } });
    const provider = await bench.provider(() => replies.shift());
    const it = spyTool('it');
    const run = await bench.start({ model: provider.model(format, { idleTimeoutMs: 1500 }), tools: [it] });

    expect(await run.result()).toMatchObject({ status: 'completed', text: 'Done.', summary: { steps: 1 } });
    expect([replies, it.runs]).toEqual([[], []]);
  });

  test('a wrong key fails the run at once, and is in neither history nor logs', async ({ bench }) => {
    const provider = await bench.provider(() => ({ text: 'Hi.' }), { apiKey: 'the-right-key' });
    const run = await bench.start({ model: provider.model(format, { apiKey: 'sk-wrong-0123456789' }) });

    const { status, error } = await run.result();
    expect([status, error.code, provider.rejections.length]).toEqual(['failed', 'model_auth', 1]);
    expect(error.message).toMatch(/key/i);
    expect((await bench.describe(run)).status.name).toBe('FAILED');
    expect(await bench.cli('workflow', 'show', '--workflow-id', run.id, '--output', 'json')).not.toContain(
      'sk-wrong-0123456789',
    );
    expect(inspect(logs, { depth: 8, maxArrayLength: null })).not.toContain('sk-wrong-0123456789');
  });
});

test.concurrent('exhausted quota is asked once', async ({ bench }) => {
  const provider = await bench.provider(() => ({
    status: 429,
    error: { type: 'insufficient_quota', code: 'insufficient_quota' },
  }));
  const run = await bench.start({ model: provider.model('chat') });
  expect([(await run.result()).error.code, provider.requests.length]).toEqual(['model_quota', 1]);
});

test.concurrent('three attempts make exactly three requests, as far apart as Retry-After says', async ({ bench }) => {
  const times = [];
  const provider = await bench.provider(() => {
    times.push(Date.now());
    return { status: 429, headers: { 'retry-after': '2' } };
  });
  const run = await bench.start({ model: provider.model('responses', { attempts: 3 }) });

  expect((await run.result()).error.code).toBe('model_unavailable');
  expect(times).toHaveLength(3);
  expect(Math.min(times[1] - times[0], times[2] - times[1])).toBeGreaterThanOrEqual(2000);
});

test.concurrent('a Retry-After beyond the retry window is not waited for', async ({ bench }) => {
  const provider = await bench.provider(() => ({ status: 429, headers: { 'retry-after': '86400' } }));
  const run = await bench.start({ model: provider.model('messages') });
  expect([(await run.result()).status, provider.requests.length]).toEqual(['failed', 1]);
});

test.concurrent('a reply too large to record fails the run, and is not asked for again', async ({ bench }) => {
  const provider = await bench.provider(() => ({ text: 'x'.repeat(3_000_000) }));
  const run = await bench.start({ model: provider.model('messages') });
  expect([(await run.result()).error.code, provider.requests.length]).toEqual(['reply_too_large', 1]);
});
