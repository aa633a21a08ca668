import { expect } from 'vitest';
import { scriptedModel } from '../../src/testing/index.js';
import { calling, eventsOf, pausesOf, resultsOf, spyTool, test, testAgent } from '../support/harness.js';
import { FORMATS } from '../support/providers/index.js';
import { lastPage, numbers, pageOf, pagesScript, readingPages } from './counting.js';

const OVERFLOW = { status: 400, error: { code: 'context_length_exceeded', message: 'prompt is too long' } };
const REQUEST = 'Read every part of ledger 77.';
const isSummary = ({ body }) => !body.tools;
const compactionsOf = async (run) => (await eventsOf(run)).filter(({ type }) => type === 'compacted');

/** A provider that reads pages, counts four characters to a token, and refuses a request that is too long. */
function pagesProvider(bench, total, maxLength) {
  return bench.provider((request) => {
    if (request.raw.length > maxLength) return OVERFLOW;
    return {
      ...readingPages(total, request.raw, isSummary(request)),
      usage: { input: Math.ceil(request.raw.length / 4), output: 5 },
    };
  });
}

test.concurrent.for(FORMATS)('near contextTokens the older steps are summarised, on %s', async (format, { bench }) => {
  const provider = await pagesProvider(bench, 11, 24_000);
  const read = spyTool('read', { execute: pageOf(3500) });
  const run = await bench.start(
    { model: provider.model(format, { contextTokens: 6000 }), tools: [read] },
    { input: REQUEST },
  );

  const { status, summary } = await run.result();
  const compactions = await compactionsOf(run);
  expect([status, summary.steps, read.runs.map(({ n }) => n), provider.rejections]).toEqual([
    'completed',
    12,
    numbers(11),
    [],
  ]);
  expect(compactions.length).toBeGreaterThanOrEqual(2);
  expect(compactions.length).toBeLessThanOrEqual(4);
  expect(compactions[0]).toMatchObject({
    reason: 'context',
    messages: expect.any(Number),
    summary: expect.stringMatching(/^Read up to page \d+\.$/),
  });
  expect(provider.requests.filter(({ raw }) => raw.length > 24_000 || !raw.includes(REQUEST))).toEqual([]);
  expect(summary.usage.outputTokens).toBe(5 * (12 + compactions.length));
  expect((await resultsOf(run)).map(({ content }) => lastPage(content))).toEqual(numbers(11));

  // The steps that were kept keep their reasoning, except Anthropic's, which was signed with what has gone.
  const afterwards = provider.requests[provider.requests.findIndex(isSummary) + 1];
  expect(afterwards.results.length).toBeGreaterThan(0);
  expect(afterwards.raw.match(/After \d+\./g)?.length ?? 0).toBe(format === 'messages' ? 0 : afterwards.results.length);
});

test.concurrent.for(FORMATS)(
  'with no contextTokens, a provider’s overflow error leads to a summary, on %s',
  async (format, { bench }) => {
    const provider = await pagesProvider(bench, 6, 10_000);
    const read = spyTool('read', { execute: pageOf(2000) });
    const run = await bench.start({ model: provider.model(format), tools: [read] });

    expect(await run.result()).toMatchObject({ status: 'completed', summary: { steps: 7 } });
    expect([read.runs.map(({ n }) => n), provider.rejections]).toEqual([numbers(6), []]);
    expect((await compactionsOf(run))[0].reason).toBe('overflow');
  },
);

test.concurrent.for([5000, undefined])(
  'a conversation many times the context is summarised in parts, with contextTokens %s',
  async (contextTokens, { bench }) => {
    const provider = await pagesProvider(bench, 61, 20_000);
    const earlier = numbers(60).map((n) => ({ role: n % 2 ? 'user' : 'assistant', content: pageOf(2000)({ n }) }));
    const read = spyTool('read', { execute: pageOf(20) });
    const input = [...earlier, { role: 'user', content: REQUEST }];
    const run = await bench.start({ model: provider.model('messages', { contextTokens }), tools: [read] }, { input });

    expect([(await run.result()).status, read.runs]).toEqual(['completed', [{ n: 61 }]]);
    const accepted = provider.requests
      .filter(({ raw }) => raw.length <= 20_000)
      .map(({ raw }) => raw)
      .join();
    expect(earlier.filter(({ content }) => !accepted.includes(content))).toEqual([]);
  },
);

test.concurrent('a request that is too long by itself fails, and says so', async ({ bench }) => {
  const provider = await pagesProvider(bench, 1, 5000);
  const run = await bench.start(
    { model: provider.model('chat', { contextTokens: 1000 }) },
    { input: 'x'.repeat(9000) },
  );
  expect([(await run.result()).error.code, provider.requests.length]).toEqual(['context_overflow', 1]);
});

test.concurrent.for([{ stop: 'refused' }, { status: 400 }])(
  'if the answer is %j, the calls that were made stand for the summary',
  async (refusal, { bench }) => {
    const provider = await bench.provider((request) => (isSummary(request) ? refusal : readingPages(6, request.raw)));
    const run = await bench.start({
      model: provider.model('chat', { contextTokens: 3000 }),
      tools: [spyTool('read', { execute: pageOf(2000) })],
    });
    expect((await compactionsOf(run))[0].summary).toContain('Called read with {"n":1}');
  },
);

test.concurrent('a cold worker rebuilds a window that was compacted and rolled over', async ({ short }) => {
  const provider = await pagesProvider(short, 9, 24_000);
  const read = spyTool('read', { execute: pageOf(3500), approval: ({ n }) => n === 8 });
  const agent = testAgent({ model: provider.model('messages', { contextTokens: 6000 }), tools: [read] });
  const { pawl, worker, store } = await short.hostWithStore(agent);
  const run = await pawl.start(agent, { input: REQUEST });
  // On a busy host, eight steps with their rollovers take longer than `pausesOf` waits.
  for await (const { type } of run.events()) if (type === 'paused') break;
  const [pause] = await pausesOf(run);
  const warm = provider.requests.at(-1);

  await worker.shutdown();
  await short.host(agent, { store });
  await run.approve(pause.id);

  expect((await run.result()).status).toBe('completed');
  const cold = provider.requests[provider.requests.indexOf(warm) + 1];
  const textOf = ({ body }) =>
    JSON.stringify(body.messages, (key, value) => (key === 'cache_control' ? undefined : value));
  expect(textOf(warm)).toContain('Read up to page');
  expect([textOf(cold).startsWith(textOf(warm).slice(0, -1)), provider.rejections]).toEqual([true, []]);
});

test.concurrent('a result is given no more than a quarter of a small context', async ({ bench }) => {
  const provider = await bench.provider(({ step }) => (step ? { text: 'Done.' } : calling('big')));
  const tools = [spyTool('big', { execute: () => 'x'.repeat(50_000) })];
  const run = await bench.start({ model: provider.model('chat', { contextTokens: 8000 }), tools });
  await run.result();
  expect((await resultsOf(run))[0].content).toMatch(/^x{7700,8000}\n\[Cut/);
});

test.concurrent('beside a long request, the model sees every result before it is summarised', async ({ bench }) => {
  const seen = new Set();
  const provider = await bench.provider((request) => {
    const page = lastPage(request.raw);
    if (isSummary(request)) return { text: `Read up to page ${page}.` };
    for (const result of request.results) seen.add(lastPage(result));
    return page < 8 ? calling(['read', { n: page + 1 }], ['read', { n: page + 2 }]) : { text: 'All read.' };
  });
  const input = 'x'.repeat(60_000);
  const tools = [spyTool('read', { execute: pageOf(90_000) })];
  const run = await bench.start({ model: provider.model('chat', { contextTokens: 32_000 }), tools }, { input });

  expect((await compactionsOf(run)).length).toBeGreaterThan(0);
  expect([...seen]).toEqual(numbers(8));
  expect([
    provider.requests.at(-1).raw.includes(input),
    Math.max(...provider.requests.map(({ raw }) => raw.length)) < 128_000,
  ]).toEqual([true, true]);
});

test.concurrent('a reply that runs out of context is asked for again after a summary', async ({ bench }) => {
  const scripted = scriptedModel(pagesScript(6));
  const reply = async (request, options) => ({
    ...(await scripted.reply(request, options)),
    ...(request.messages.length > 8 && { stop: 'truncated', isOutOfContext: true }),
  });
  const run = await bench.start({ model: { ...scripted, reply }, tools: [spyTool('read', { execute: pageOf(2000) })] });
  expect([(await run.result()).status, (await compactionsOf(run))[0].reason]).toEqual(['completed', 'overflow']);
});

test.concurrent('a list of scripted replies keeps its place through compactions', async ({ bench }) => {
  const read = spyTool('read', { execute: pageOf(1600) });
  const replies = [...numbers(8).map((n) => calling(['read', { n }])), 'All read.'];
  const run = await bench.start({ model: scriptedModel(replies, { contextTokens: 2000 }), tools: [read] });

  expect((await eventsOf(run)).map(({ type }) => type)).toContain('compacted');
  expect([(await run.result()).text, read.runs.map(({ n }) => n)]).toEqual(['All read.', numbers(8)]);
});
