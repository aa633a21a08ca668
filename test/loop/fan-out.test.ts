import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { calling, gate, pausesOf, resultsOf, spyTool, test } from '../support/harness.js';

/** Tools that note when each call begins and ends, and end only when the test lets them. */
function tracked() {
  const log: string[] = [];
  const gates = new Map();
  const gateOf = (n) => gates.get(n) ?? gates.set(n, gate()).get(n);
  async function execute({ n }) {
    log.push(`+${n}`);
    await gateOf(n);
    log.push(`-${n}`);
    return `result ${n}`;
  }
  const tools = [
    spyTool('safe', { execute }),
    spyTool('alone', { execute, parallelSafe: false }),
    spyTool('gated', { execute, approval: true }),
    spyTool('gated_alone', { execute, approval: true, parallelSafe: false }),
    spyTool('once', { execute, atMostOnce: true }),
  ];
  return { log, tools, finish: (...calls) => calls.map((n) => gateOf(n).open()) };
}

const numbered = (...names) => calling(...names.map((name, n) => [name, { n }]));
const dispatched = async (bench, run) => (await bench.activities(run)).filter((name) => name === 'pawl.runTool').length;

test.concurrent('eight calls run at a time, and results keep the model’s order', async ({ bench }) => {
  const { log, tools, finish } = tracked();
  const run = await bench.start({ tools, script: [numbered(...Array(10).fill('safe')), 'Done.'] });

  await eventually(() => log.length).toBe(8);
  expect(await dispatched(bench, run)).toBe(8);
  finish(7);
  await eventually(() => log.slice(8)).toEqual(['-7', '+8']);
  expect(await dispatched(bench, run)).toBe(9);
  finish(9, 8, 6, 5, 4, 3, 2, 1, 0);

  await run.result();
  expect((await resultsOf(run)).map(({ content }) => content)).toEqual([...Array(10).keys()].map((n) => `result ${n}`));
});

test.concurrent('a call that is not parallel-safe runs alone at its place, and its neighbours overlap', async ({
  bench,
}) => {
  const { log, tools, finish } = tracked();
  const run = await bench.start({ tools, script: [numbered('safe', 'safe', 'alone', 'safe', 'safe'), 'Done.'] });

  await eventually(() => log.toSorted()).toEqual(['+0', '+1']);
  finish(0, 1, 2);
  await eventually(() => log.slice(6).toSorted()).toEqual(['+3', '+4']);
  finish(3, 4);

  await run.result();
  expect(log.slice(4, 6)).toEqual(['+2', '-2']);
});

test.concurrent('with a concurrency of one, calls run in the model’s order, checked or not', async ({ bench }) => {
  const { log, tools, finish } = tracked();
  finish(0, 1, 2);
  const run = await bench.start({ tools, toolConcurrency: 1, script: [numbered('once', 'safe', 'once'), 'Done.'] });

  await run.result();
  expect(log).toEqual(['+0', '-0', '+1', '-1', '+2', '-2']);
});

test.concurrent('a paused call holds no slot, but nothing passes one that is not parallel-safe', async ({ bench }) => {
  const { log, tools, finish } = tracked();
  finish(0, 1, 2, 3);
  const script = [numbered('gated', 'safe', 'gated_alone', 'safe'), 'Done.'];
  const run = await bench.start({ tools, toolConcurrency: 1, script });

  const [first, second] = await pausesOf(run, 2);
  await eventually(() => log).toEqual(['+1', '-1']);
  await run.approve(second.id);
  await run.approve(first.id);

  await run.result();
  expect(log).toEqual(['+1', '-1', '+0', '-0', '+2', '-2', '+3', '-3']);
});

test.concurrent('an ordinary call is one activity, and one that cannot be repeated is checked first', async ({
  bench,
}) => {
  const tools = [spyTool('plain'), spyTool('once', { attempts: 1 })];
  const run = await bench.start({ tools, beforeTool: () => {}, script: [calling('plain'), calling('once'), 'Done.'] });

  await run.result();
  expect((await bench.activities(run)).join(' ').replaceAll('pawl.', '')).toBe(
    'prepare callModel runTool callModel checkCall runTool callModel',
  );
});

test.concurrent('only the first 128 calls of a reply run, and their large results fit one payload', async ({
  bench,
}) => {
  // JSON takes six bytes for each, so together the results are nearly twice what a payload holds.
  const big = spyTool('big', { execute: () => '\u0001'.repeat(5_000) });
  const run = await bench.start({ tools: [big], script: [calling(...Array(130).fill('big')), 'Done.'] });

  const { status, summary } = await run.result();
  expect([status, summary.toolCalls, summary.toolErrors]).toEqual(['completed', { big: 130 }, { big: 2 }]);
  expect(big.runs).toHaveLength(128);
  expect((await resultsOf(run))[129].content).toContain('Only 128 calls');
});
