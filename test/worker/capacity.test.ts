import { MockActivityEnvironment } from '@temporalio/testing';
import { expect, vi } from 'vitest';
import { Heartbeat, idleGapMs } from '../../src/activities/heartbeat.js';
import { eventually } from '../support/eventually.js';
import { calling, gate, spyTool, test, testAgent, warningAbout } from '../support/harness.js';

/** Hosts an agent whose calls wait until the gate opens, and one that answers at once. */
async function hostWaiting(bench, calls, temporal = {}) {
  const held = gate();
  const wait = spyTool('wait', { execute: () => held });
  const waiter = testAgent({ tools: [wait], script: [calling(...Array(calls).fill('wait')), 'Waited.'] });
  await bench.host([waiter, testAgent({ name: 'quick', script: ['Hi.'] })], { temporal });
  return { held, wait };
}

test.concurrent('a run completes while over a hundred calls of others wait', async ({ bench }) => {
  const { held, wait } = await hostWaiting(bench, 8);
  const runs = await Promise.all(Array.from({ length: 13 }, () => bench.pawl.start('tester', { input: 'Go.' })));
  await eventually(() => wait.runs.length).toBe(104);

  expect((await (await bench.pawl.start('quick', { input: 'Go.' })).result()).text).toBe('Hi.');

  held.open('ok');
  for (const run of runs) expect((await run.result()).text).toBe('Waited.');
});

test.concurrent.for([
  ['number of slots', { maxConcurrentActivityTaskExecutions: 2 }],
  ['tuner', { tuner: fixedTuner(2) }],
])('a worker keeps to its own %s, and is called busy, not missing', async ([, temporal], { bench }) => {
  const { held, wait } = await hostWaiting(bench, 3, temporal);
  const run = await bench.pawl.start('tester', { input: 'Go.' });
  const result = run.result();

  const warnings = ['PAWL_WORKERS_BUSY', 'PAWL_NO_WORKER'].map((code) => warningAbout(run, code));
  expect([(await Promise.race(warnings)).code, wait.runs.length]).toEqual(['PAWL_WORKERS_BUSY', 2]);

  held.open('ok');
  expect((await result).text).toBe('Waited.');
});

function fixedTuner(numSlots) {
  const kinds = ['workflowTask', 'activityTask', 'localActivityTask', 'nexusTask'];
  return Object.fromEntries(kinds.map((kind) => [`${kind}SlotSupplier`, { type: 'fixed-size', numSlots }]));
}

test.for([
  [1, 60_000, 1_000],
  [300, 60_000, 3_000],
  [2_000, 60_000, 5_000],
  [1_000, 10_000, 3_333],
  [1, 1_000, 333],
])('with %i activities and a timeout of %i ms, idle heartbeats are %i ms apart', ([activities, timeoutMs, gapMs]) => {
  expect(idleGapMs(activities, timeoutMs)).toBe(gapMs);
});

test('a blocked event loop gives one warning, which names the activity’s timeout', async () => {
  const logger = { log() {}, trace() {}, debug() {}, info() {}, error() {}, warn: vi.fn() };
  const activity = new MockActivityEnvironment({ heartbeatTimeoutMs: 1_200 }, { logger });
  let beats = 0;
  activity.on('heartbeat', () => beats++);
  await activity.run(async () => {
    const beaters = [new Heartbeat(), new Heartbeat()];
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 700);
    await eventually(() => beats).toBeGreaterThanOrEqual(2);
    for (const beater of beaters) beater.stop();
  });
  expect(logger.warn.mock.calls.map(([message]) => message)).toEqual([expect.stringContaining('At 1200 ms')]);
});
