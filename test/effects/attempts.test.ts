import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, vi } from 'vitest';
import { Attempt } from '../../src/activities/attempt.js';
import { type AttemptReport, Attempts, retryPolicyOf } from '../../src/core/retries.js';
import { calculator, NoEffectError, ToolError } from '../../src/index.js';
import { callTool } from '../../src/testing/index.js';
import { eventually } from '../support/eventually.js';
import {
  calling,
  contentsOf,
  eventsOf,
  gate,
  pausesOf,
  resultsOf,
  spyTool,
  test,
  testAgent,
} from '../support/harness.js';

const script = [calling(['pay', { cents: 5 }]), 'Done.'];
const hangUp = () => Promise.reject(new Error('socket hang up'));

describe('the rule', () => {
  const kindOf = ({ atMostOnce, idempotent, attempts }) =>
    `${atMostOnce ? 'once' : idempotent ? 'idempotent' : 'retried'} ${attempts}`;

  test.for([
    [{}, undefined, 'retried 3'],
    [{ approval: true }, undefined, 'once 1'],
    [{ approval: () => false }, undefined, 'once 1'],
    [{ approval: false }, undefined, 'retried 3'],
    [{ approval: true, attempts: 2 }, undefined, 'retried 2'],
    [{ approval: true, atMostOnce: false }, undefined, 'retried 3'],
    [{ approval: true, idempotent: true }, undefined, 'idempotent 3'],
    [{ idempotent: false }, undefined, 'once 1'],
    [{}, 'unknown', 'once 1'],
    [{ attempts: 4 }, 'unknown', 'retried 4'],
    [{ approval: true }, 'none', 'idempotent 3'],
    [{ atMostOnce: true }, 'none', 'once 1'],
  ])('%j, with effects that are %s, is %s', ([options, effects, kind]) => {
    expect(kindOf(retryPolicyOf(options, effects))).toBe(kind);
  });

  test('a built-in tool that only reads is idempotent, and options that disagree are refused', () => {
    expect(kindOf(calculator({ approval: true }).internals.policy)).toBe('idempotent 3');
    expect(() => spyTool('pay', { idempotent: true, atMostOnce: true })).toThrow('disagree');
    expect(() => spyTool('pay', { idempotent: false, attempts: 2 })).toThrow('one attempt');
    expect(() => spyTool('pay', { heartbeatTimeoutMs: 60 })).toThrow('from a second');
  });

  function waitsFor(options, report: Partial<AttemptReport>) {
    const [attempts, policy, waits] = [new Attempts(), retryPolicyOf(options), []];
    const next = () => attempts.after(policy, { ending: 'no_effect', attempt: 1, hasBegun: false, ...report });
    for (let wait = next(); wait !== undefined; wait = next()) waits.push(wait);
    return waits;
  }

  test.for([undefined, 1])('attempts with no effect go on for ten minutes, if asked to wait %s ms', (retryAfterMs) => {
    const waits = waitsFor({ approval: true }, { retryAfterMs });
    expect(Math.floor(waits.reduce((sum, each) => sum + each) / 60_000)).toBe(10);
    expect([waits[0] <= 1_000, waits.length <= 20]).toEqual([true, true]);
  });

  test('a tool’s own attempts bound them instead, and shutdowns have a bound too', () => {
    expect(waitsFor({ attempts: 3 }, {})).toEqual([1_000, 2_000]);
    expect(waitsFor({ attempts: 2 }, { ending: 'shutdown' })).toHaveLength(50);
  });
});

test.concurrent.for([
  ['was approved', true],
  ['needed no approval', () => false],
])('a call to a tool with approval that %s, acts and throws runs once', async ([, approval], { bench }) => {
  const pay = spyTool('pay', { approval, execute: hangUp });
  const run = await bench.start({ tools: [pay], script });
  if (approval === true) await run.approve((await pausesOf(run))[0].id);

  await eventually(() => run.pending()).toMatchObject([{ kind: 'unknown_outcome', reason: 'socket hang up' }]);
  expect(pay.runs).toHaveLength(1);
});

test.concurrent('an approved call rides out an outage for which it vouches', async ({ bench }) => {
  const seen = [];
  function execute(_, { attempt, idempotencyKey, approval }) {
    seen.push([attempt, idempotencyKey, approval.by]);
    if (attempt < 6) throw new NoEffectError('connection refused', { retryAfterMs: 10 });
    return 'paid';
  }
  const run = await bench.start({ tools: [spyTool('pay', { approval: true, execute })], script });
  await run.approve((await pausesOf(run))[0].id, { by: 'finance' });

  expect(await contentsOf(run)).toEqual(['paid']);
  expect(seen).toEqual([1, 2, 3, 4, 5, 6].map((attempt) => [attempt, seen[0][1], 'finance']));
  const types = (await eventsOf(run)).map(({ type }) => type);
  expect(types.filter((type) => type === 'paused' || type === 'tool_started')).toEqual(['paused', 'tool_started']);
});

test.concurrent('a call that never had an effect is reported as not run, and large arguments are recorded once', async ({
  bench,
}) => {
  const pay = spyTool('pay', { attempts: 3, execute: () => Promise.reject(new NoEffectError('refused')) });
  const input = { note: 'x'.repeat(100_000) };
  const run = await bench.start({ tools: [pay], script: [calling(['pay', input]), 'Done.'] });

  expect([await contentsOf(run), pay.runs]).toEqual([['The call did not run: refused'], [input, input, input]]);
  expect((await run.result()).unknownOutcomes).toBeUndefined();
  expect((await bench.describe(run)).historySize).toBeLessThan(350_000);
});

test.concurrent('a call that waits for its service holds no other up, and a cancel says that it did not run', async ({
  bench,
}) => {
  const pay = spyTool('pay', { execute: () => Promise.reject(new NoEffectError('busy', { retryAfterMs: 600_000 })) });
  const other = spyTool('other');
  const run = await bench.start({ tools: [pay, other], toolConcurrency: 1, script: [calling('pay', 'other')] });
  await eventually(async () => (await resultsOf(run)).length).toBe(1);
  await run.cancel();

  expect(await contentsOf(run)).toEqual(['This call was cancelled before it ran.', 'other ok']);
  expect((await run.result()).unknownOutcomes).toBeUndefined();
});

test.concurrent.for([
  ['has no effect', new NoEffectError('refused'), 'The call may have taken effect, though it failed: refused'],
  ['is turned down', new ToolError('No funds.'), 'No funds.\n[An earlier attempt may have taken effect.]'],
])('an attempt that %s does not vouch for the one before', async ([, error, content], { bench }) => {
  const execute = (_, { attempt }) => (attempt === 1 ? hangUp() : Promise.reject(error));
  const run = await bench.start({ tools: [spyTool('pay', { attempts: 2, execute })], script });
  expect([await contentsOf(run), (await run.result()).unknownOutcomes]).toMatchObject([[content], [{ tool: 'pay' }]]);
});

test.concurrent('a guard that keeps failing leaves no doubt that the call did not run', async ({ bench }) => {
  const run = await bench.start({ tools: [spyTool('pay')], script, beforeTool: hangUp });
  expect(await contentsOf(run)).toEqual(['The call did not run: socket hang up']);
  expect((await run.result()).unknownOutcomes).toBeUndefined();
});

test.concurrent('a result that comes after the timeout is kept, and no attempt overlaps it', async ({ bench }) => {
  const pay = spyTool('pay', { timeoutMs: 200, execute: () => sleep(4_000, 'paid') });
  const run = await bench.start({ tools: [pay], script });
  expect([await contentsOf(run), pay.runs.length]).toEqual([['paid'], 1]);
});

test.concurrent('a call that is still running a minute after its timeout is not tried again', async ({ bench }) => {
  // The minute is cut short for this test's call alone, which is known by its timeout.
  const { after } = Attempt.prototype;
  const waits = [];
  const clock = vi.spyOn(Attempt.prototype, 'after').mockImplementation(function (ms, action) {
    const isOurs = this.policy.timeoutMs === 201;
    if (isOurs) waits.push(ms);
    after.call(this, isOurs ? Math.min(ms, 201) : ms, action);
  });
  bench.cleanups.push(() => clock.mockRestore());
  const pay = spyTool('pay', { timeoutMs: 201, execute: () => gate() });
  const run = await bench.start({ tools: [pay], script });
  expect([await contentsOf(run), pay.runs.length]).toEqual([[expect.stringContaining('may still be running')], 1]);
  expect((await run.result()).unknownOutcomes).toMatchObject([{ tool: 'pay', input: { cents: 5 } }]);
  expect(waits.at(-1)).toBe(60_000);
});

test.concurrent('a silent worker is waited for as long as the tool, the worker or the rule says', async ({ bench }) => {
  const tools = [spyTool('a'), spyTool('b', { idempotent: true }), spyTool('c', { heartbeatTimeoutMs: 7_000 })];
  async function timeoutsOf(run) {
    await run.result();
    const scheduled = (await bench.history(run)).events.map((event) => event.activityTaskScheduledEventAttributes);
    const calls = scheduled.filter((each) => each?.activityType.name === 'pawl.runTool');
    return calls.map(({ heartbeatTimeout }) => Number(heartbeatTimeout.seconds));
  }
  const agent = testAgent({ tools, script: [calling('a', 'b', 'c'), 'Done.'] });
  const worker = await bench.host(agent);
  expect(await timeoutsOf(await bench.pawl.start('tester', { input: 'Go.' }))).toEqual([60, 10, 7]);
  await worker.shutdown();
  await bench.host(agent, { heartbeatTimeoutMs: 30_000 });
  expect(await timeoutsOf(await bench.pawl.start('tester', { input: 'Go.' }))).toEqual([30, 30, 7]);
});

test('outside a run too, the model is told whether a call may have acted', async () => {
  const contentOf = async (error) => (await callTool(spyTool('pay', { execute: () => Promise.reject(error) }))).content;
  expect(await contentOf(new Error('reset'))).toBe('The call may have taken effect, though it failed: reset');
  expect(await contentOf(new NoEffectError('refused'))).toBe('The call did not run: refused');
});
