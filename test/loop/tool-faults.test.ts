import { ApplicationFailure } from '@temporalio/common';
import { expect } from 'vitest';
import { z } from 'zod';
import { ToolError } from '../../src/index.js';
import { calling, resultsOf, spyTool, test, untilAborted } from '../support/harness.js';

const throwing = (error) => () => {
  throw error;
};

async function firstResult(bench, options, call = 'it') {
  const run = await bench.start({ script: [calling(call), 'Done.'], ...options });
  expect((await run.result()).status).toBe('completed');
  return (await resultsOf(run))[0];
}

test.concurrent('an unknown tool gives an error that lists the real ones, whatever its name', async ({ bench }) => {
  const script = [calling('nope', '__proto__', 'constructor', 'x'.repeat(5000)), 'Done.'];
  const run = await bench.start({ tools: [spyTool('real')], script });

  const { summary } = await run.result();
  expect((await resultsOf(run))[0]).toMatchObject({
    isError: true,
    content: 'There is no tool named "nope". The available tools are: real.',
  });
  expect(Object.entries(summary.toolErrors)).toEqual([
    ['nope', 1],
    ['__proto__', 1],
    ['constructor', 1],
    [`${'x'.repeat(127)}…`, 1],
  ]);
});

test.concurrent('arguments that break the schema name the field, and the tool does not run', async ({ bench }) => {
  const it = spyTool('it', { input: z.object({ tags: z.array(z.number()) }) });
  const result = await firstResult(bench, { tools: [it] }, ['it', { tags: '[1,2]' }]);
  expect(result).toMatchObject({ isError: true, content: expect.stringMatching(/tags: .*expected array/) });
  expect(it.runs).toEqual([]);
});

test.concurrent('arguments nested too deeply are refused', async ({ bench }) => {
  const calls = [{ name: 'it', rawArguments: `${'{"a":'.repeat(20_000)}1${'}'.repeat(20_000)}` }];
  const provider = await bench.provider(({ step }) => (step ? { text: 'Done.' } : { calls }));
  const result = await firstResult(bench, { model: provider.model('messages'), tools: [spyTool('it')] });
  expect(result).toMatchObject({ isError: true, content: 'The arguments nest more than 64 levels deep.' });
});

test.concurrent('a ToolError goes to the model at once', async ({ bench }) => {
  const it = spyTool('it', { execute: throwing(new ToolError('No such order.')) });
  expect(await firstResult(bench, { tools: [it] })).toMatchObject({ isError: true, content: 'No such order.' });
  expect(it.runs).toHaveLength(1);
});

test.concurrent('any other error is tried three times under one idempotency key', async ({ bench }) => {
  const seen = [];
  const it = spyTool('it', {
    execute(_, { attempt, idempotencyKey }) {
      seen.push([attempt, idempotencyKey]);
      throw new Error('fetch failed', {
        cause: Object.assign(new Error('postgres://app:secret@db'), { code: 'ECONNRESET' }),
      });
    },
  });
  const result = await firstResult(bench, { tools: [it] });
  expect(result).toMatchObject({
    isError: true,
    content: 'The call may have taken effect, though it failed: fetch failed (ECONNRESET)',
  });
  const key = z.uuid().parse(seen[0][1]);
  expect(seen).toEqual([
    [1, key],
    [2, key],
    [3, key],
  ]);
});

test.concurrent('a later attempt can succeed', async ({ bench }) => {
  const it = spyTool('it', { execute: (_, { attempt }) => (attempt < 2 ? Promise.reject('not yet') : 'fine') });
  expect(await firstResult(bench, { tools: [it] })).toMatchObject({ isError: false, content: 'fine' });
});

test.concurrent('Temporal’s own non-retryable failure is honoured', async ({ bench }) => {
  const it = spyTool('it', { execute: throwing(ApplicationFailure.nonRetryable('Card declined.')) });
  expect((await firstResult(bench, { tools: [it] })).content).toBe(
    'The call may have taken effect, though it failed: Card declined.',
  );
  expect(it.runs).toHaveLength(1);
});

test.concurrent('an error of several megabytes is cut', async ({ bench }) => {
  const it = spyTool('it', { attempts: 1, execute: throwing(new Error('x'.repeat(5_000_000))) });
  const { content } = await firstResult(bench, { tools: [it] });
  expect(content).toMatch(/^The call may have taken effect, though it failed: x{1500,2000}\n/);
});

test.concurrent.for([
  ['heeds its signal', { execute: untilAborted }],
  ['is idempotent', { execute: () => new Promise(() => {}), idempotent: true }],
])('a tool that times out and %s is tried again, and then gives an error', async ([, options], { bench }) => {
  const it = spyTool('it', { timeoutMs: 200, attempts: 2, ...options });
  expect((await firstResult(bench, { tools: [it] })).content).toBe(
    'The call may have taken effect, though it failed: It did not finish within 200 ms.',
  );
  expect(it.runs).toHaveLength(2);
});

test.concurrent('a result of 4 MB is cut, and one with no JSON form is described; each runs once', async ({
  bench,
}) => {
  const cycle = { name: 'loop' };
  cycle.self = cycle;
  const values = ['é'.repeat(4_000_000), { n: 10n }, undefined, cycle, Buffer.from('abc')];
  const it = spyTool('it', { execute: ({ n }) => values[n] });
  const run = await bench.start({ tools: [it], script: [calling(...values.map((_, n) => ['it', { n }])), 'Done.'] });

  expect((await run.result()).summary.toolErrors).toEqual({});
  expect((await resultsOf(run)).map(({ content }) => content.replace(/é{49000,50000}/, 'é…'))).toEqual([
    expect.stringMatching(/^é…\n\[Cut: only the first \d+ of 4000000 characters are shown\.\]$/),
    '{"n":10}',
    '[The tool finished and returned nothing.]',
    '{"name":"loop","self":"[Circular: 0]"}',
    '"[3 bytes of binary data]"',
  ]);
  expect(it.runs).toHaveLength(5);
});

test.concurrent.for([
  ['throws', throwing(new Error('policy store is down')), 'policy store is down'],
  ['throws a ToolError', throwing(new ToolError('not today')), 'not today'],
  ['returns false', () => false, 'must return a reason to refuse, or nothing'],
  ['returns an empty reason', () => '', 'denied'],
])('a beforeTool that %s stops the call', async ([, beforeTool, expected], { bench }) => {
  const it = spyTool('it');
  const result = await firstResult(bench, { tools: [it], beforeTool });
  expect(result).toMatchObject({ isError: true, content: expect.stringContaining(expected) });
  expect(it.runs).toEqual([]);
});

test.concurrent('beforeTool sees what the calls before have done, even for a call that was checked early', async ({
  bench,
}) => {
  const pay = spyTool('pay', { atMostOnce: true, parallelSafe: false });
  const beforeTool = () => (pay.runs.length > 0 ? 'the cap is reached' : undefined);
  const run = await bench.start({ tools: [pay], beforeTool, script: [calling('pay', 'pay', 'pay'), 'Done.'] });
  expect([(await run.result()).summary.toolErrors, pay.runs.length]).toEqual([{ pay: 2 }, 1]);
});
