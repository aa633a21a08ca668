import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { calling, eventsOf, gate, pausesOf, resultsOf, spyTool, test, testAgent } from '../support/harness.js';
import { lastPage, numbers, pageOf, pagesScript, readingPages } from './counting.js';

const reader = (length = 20, options = {}) => spyTool('read', { execute: pageOf(length), ...options });
const pagesIn = async (run) => (await resultsOf(run)).map(({ content }) => lastPage(content));

test.concurrent('the result, events, cursors, transcript and listing carry across rollovers', async ({ short }) => {
  const name = `agent-${short.settings.taskQueue}`;
  const provider = await short.provider(({ results }) => ({
    ...readingPages(10, results.join()),
    usage: { input: 10, output: 1 },
  }));
  const seen = [];
  const read = spyTool('read', { execute: (input, ctx) => seen.push(ctx) && pageOf(20)(input) });
  await short.host(testAgent({ name, model: provider.model('messages'), instructions: 'Read.', tools: [read] }));
  const run = await short.pawl.start(name, { input: 'Go.', user: 'user-7', context: { account: 9 } });

  const [live, result] = await Promise.all([eventsOf(run), run.result()]);

  const executions = await short.executions(run);
  expect(executions.length).toBeGreaterThanOrEqual(3);
  expect(result).toMatchObject({
    text: 'All read.',
    summary: { steps: 11, toolCalls: { read: 10 }, usage: { inputTokens: 110, outputTokens: 11 } },
  });
  expect(live.filter(({ type }) => type === 'model_reply').map(({ step }) => step)).toEqual(numbers(11));
  expect(await eventsOf(run)).toEqual(live);
  for (const index of [0, 8, 9, 17, 29])
    expect(await eventsOf(run, { after: live[index].cursor })).toEqual(live.slice(index + 1));
  expect([await pagesIn(run), (await run.transcript()).length]).toEqual([numbers(10), 22]);
  expect(new Set(seen.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(10);
  expect(seen.at(-1)).toMatchObject({ user: 'user-7', context: { account: 9 } });
  expect([provider.requests.at(-1).raw.match(/"signature"/g).length, provider.rejections]).toEqual([10, []]);
  await eventually(async () => (await short.pawl.list({ agent: name })).runs).toMatchObject([
    { id: run.id, status: 'completed' },
  ]);
  const [{ startedAt }] = (await short.pawl.list({ agent: name })).runs;
  expect(Math.abs(Date.parse(startedAt) - executions[0].startTime)).toBeLessThanOrEqual(1);
});

test.concurrent('remembered approvals, earlier answers and hooks carry across', async ({ short }) => {
  const heard = [];
  const hear = (event) => heard.push(event);
  const read = reader(20, { approval: { allowRemember: true } });
  const script = (request) => (read.runs.length === 6 && !pay.runs.length ? calling('pay') : pagesScript(6)(request));
  const pay = spyTool('pay', { approval: true });
  const run = await short.start({ tools: [read, pay], script, onEvent: { paused: hear, finished: hear } });
  const [first] = await pausesOf(run);
  await run.approve(first.id, { remember: true, by: 'first' });

  await eventually(() => run.pending()).toMatchObject([{ tool: 'pay' }]);
  expect((await short.executions(run)).length).toBeGreaterThanOrEqual(2);
  expect(await short.details(run)).toMatch(/was asked: `Go\.`.*execution \d/);
  expect((await short.describe(run)).searchAttributes.PawlWaiting).toEqual([true]);
  expect(await run.deny(first.id)).toEqual({ outcome: 'already_answered', by: 'first' });
  expect((await run.approve((await run.pending())[0].id)).outcome).toBe('accepted');

  const events = await eventsOf(run);
  await eventually(() => heard).toEqual(events.filter(({ type }) => type === 'paused' || type === 'finished'));
  expect(heard).toHaveLength(3);
});

test.concurrent.for([
  [{ steps: 7 }, 'step_limit', 8],
  [{ tokens: 75 }, 'budget_exceeded', 8],
  [{ timeMs: 2000, steps: 10_000 }, 'deadline_exceeded', expect.any(Number)],
])('the limit %j counts the whole run', async ([limits, status, steps], { short }) => {
  const script = () => ({ ...calling('read'), usage: { inputTokens: 10 } });
  const run = await short.start({
    tools: [spyTool('read', { execute: () => new Promise((done) => setTimeout(done, 100)) })],
    script,
    limits,
  });
  expect(await run.result()).toMatchObject({ status, summary: { steps } });
});

test.concurrent('a hook that keeps failing puts a rollover off, and does not hold up the run', async ({ short }) => {
  const read = reader(20, { approval: ({ n }) => n === 1 });
  const run = await short.start({
    tools: [read],
    script: pagesScript(6),
    onEvent: { paused: () => Promise.reject(new Error('down')) },
  });
  await run.approve((await pausesOf(run))[0].id);

  expect((await run.result()).status).toBe('completed');
  expect(await short.executions(run)).toHaveLength(1);
});

test.concurrent('a cancel that arrives during a rollover is not lost', async ({ short }) => {
  const [archiving, cancelled] = [gate(), gate()];
  const slow = (store) => ({
    ...store,
    async put(key, bytes) {
      if (key.includes('archives')) await Promise.all([archiving.open(), cancelled]);
      return store.put(key, bytes);
    },
  });
  const { pawl } = await short.hostWithStore(testAgent({ tools: [reader()], script: pagesScript(50) }), slow);
  const run = await pawl.start('tester', { input: 'Go.' });
  await archiving;

  await run.cancel();
  cancelled.open();

  expect((await run.result()).status).toBe('cancelled');
  expect(await short.executions(run)).toHaveLength(1);
});

/** A run that waits at its ninth page, with its closed executions deleted and its worker gone. */
async function deletedWhileWaiting(short, { pawl, worker }) {
  const run = await pawl.start('tester', { input: 'Go.' });
  const [pause] = await pausesOf(run);
  const before = { transcript: await run.transcript(), events: [] };
  for await (const event of run.events()) if (before.events.push(event) && event.type === 'paused') break;
  const closed = (await short.executions(run)).slice(0, -1);
  expect(closed.length).toBeGreaterThanOrEqual(2);
  await Promise.all([worker.shutdown(), short.deleteExecutions(closed)]);
  return { run, pause, before };
}

const waitingAtNine = () =>
  testAgent({ tools: [reader(20, { approval: ({ n }) => n === 9 })], script: pagesScript(9) });

test.concurrent('with a store, a run is whole after its closed executions are deleted', async ({ short }) => {
  const hosted = await short.hostWithStore(waitingAtNine());
  const { run, pause, before } = await deletedWhileWaiting(short, hosted);

  expect(await run.transcript()).toEqual(before.transcript);
  await expect(short.pawl.get(run.id).transcript()).rejects.toMatchObject({
    code: 'store_required',
    message: expect.stringContaining('PAWL_STORE'),
  });
  await short.host(waitingAtNine(), { store: hosted.store });
  await run.approve(pause.id);

  expect((await run.result()).summary.toolCalls).toEqual({ read: 9 });
  const events = await eventsOf(run);
  expect(events.slice(0, before.events.length)).toEqual(before.events);
  expect(await eventsOf(run, { after: events[1].cursor })).toEqual(events.slice(2));
  expect(await pagesIn(run)).toEqual(numbers(9));
});

test.concurrent('with no store, it goes on all the same, and the events say what is gone', async ({ short }) => {
  const worker = await short.host(waitingAtNine());
  const { run, pause, before } = await deletedWhileWaiting(short, { pawl: short.pawl, worker });

  expect(await run.transcript()).toEqual(before.transcript);
  await short.host(waitingAtNine());
  await run.approve(pause.id);

  expect((await run.result()).summary.toolCalls).toEqual({ read: 9 });
  const [gone, next] = await eventsOf(run);
  expect(gone).toMatchObject({ type: 'compacted', reason: 'deleted' });
  expect(next).toMatchObject({ type: 'model_reply', step: gone.throughStep + 1 });
  expect((await eventsOf(run, { after: gone.cursor }))[0]).toEqual(next);
});

test.concurrent('200,000 tokens of conversation and 100 calls of 5 KB finish in one turn, with no store', async ({
  bench,
}) => {
  const words = (n) => `Part ${n}. `.padEnd(8000, 'lorem ipsum ');
  const input = [
    ...numbers(100).map((n) => ({ role: n % 2 ? 'user' : 'assistant', content: words(n) })),
    { role: 'user', content: 'Read on.' },
  ];
  const tools = [reader(5000, { execute: ({ n }) => pageOf(n > 100 ? 99_000 : 5000)({ n }) })];
  // Ten larger pages then take the window past what a payload can carry.
  const run = await bench.start({ tools, script: pagesScript(110), limits: { steps: 111 } }, { input });

  expect(await run.result()).toMatchObject({ status: 'completed', summary: { toolCalls: { read: 110 } } });
  const executions = await bench.executions(run);
  expect(executions.length).toBeGreaterThanOrEqual(2);
  expect(Math.max(...executions.map(({ historySize }) => historySize))).toBeLessThan(10_000_000);
  expect((await eventsOf(run)).find(({ type }) => type === 'compacted')).toMatchObject({ reason: 'rollover' });
  expect([await pagesIn(run), (await run.transcript()).length]).toEqual([numbers(110), 101 + 221]);
});
