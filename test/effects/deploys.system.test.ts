import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { type Bench, contentsOf, eventsOf, pausesOf, test } from '../support/harness.js';
import { launchScript } from '../support/processes.js';

async function stage(bench: Bench) {
  const LEDGER = join(await bench.tempDir(), 'ledger');
  writeFileSync(LEDGER, '');
  async function startWorker() {
    const env = { TEMPORAL_ADDRESS: bench.settings.address, TASK_QUEUE: bench.settings.taskQueue, LEDGER };
    const worker = launchScript('test/effects/deploy-worker.ts', { env });
    bench.cleanups.push(() => worker.end());
    await worker.printed(/polling\n/);
    return worker;
  }
  const lines = (word: string) =>
    readFileSync(LEDGER, 'utf8')
      .split('\n')
      .filter((line) => line.includes(word));
  const names = (word: string) =>
    lines(word)
      .map((line) => line.split(' ')[0])
      .sort();
  return { startWorker, lines, names, letCallsEnd: () => writeFileSync(`${LEDGER}.end`, '') };
}

test.concurrent('SIGTERM lets calls that must not overlap finish where they are, and keeps their results', async ({
  bench,
}) => {
  const { startWorker, names, letCallsEnd } = await stage(bench);
  const old = await startWorker();
  const run = await bench.pawl.start('long', { input: 'approved once single deaf polite' });
  await run.approve((await pausesOf(run))[0].id);
  await eventually(() => names('began')).toHaveLength(5);
  await startWorker();

  const exited = old.end('SIGTERM');
  // The call that heeds its signal has moved, so the grace period is over.
  await eventually(() => names('began')).toHaveLength(6);
  expect(names('aborted')).toEqual(['deaf', 'polite']);
  async function lastBeatOfOld() {
    const [{ lastHeartbeatTime }] = (await bench.describe(run)).raw.pendingActivities.filter(({ lastWorkerIdentity }) =>
      lastWorkerIdentity.startsWith(`${old.child.pid}@`),
    );
    return Number(lastHeartbeatTime?.seconds ?? 0);
  }
  const beat = Math.max(await lastBeatOfOld(), Date.now() / 1000);
  await eventually(lastBeatOfOld).toBeGreaterThan(beat + 1);
  letCallsEnd();

  expect(await contentsOf(run)).toEqual(['approved done', 'once done', 'single done', 'deaf done', 'polite done']);
  expect(names('began')).toEqual(['approved', 'deaf', 'once', 'polite', 'polite', 'single']);
  expect([(await exited).code, (await run.result()).unknownOutcomes]).toEqual([0, undefined]);
});

test.concurrent('three deploys during one call spend none of its three attempts', async ({ bench }) => {
  const { startWorker, lines, letCallsEnd } = await stage(bench);
  let worker = await startWorker();
  const run = await bench.pawl.start('long', { input: 'polite' });
  for (let deploys = 0; deploys < 3; deploys++) {
    await eventually(() => lines(`began ${worker.child.pid}`)).toHaveLength(1);
    await worker.end('SIGTERM');
    worker = await startWorker();
  }
  letCallsEnd();
  expect([await contentsOf(run), lines('began').length]).toEqual([['polite done'], 4]);
});

test.concurrent('a tool that blocks the event loop for 15 s makes no other call repeat or pause', async ({ bench }) => {
  const { startWorker, names } = await stage(bench);
  await startWorker();
  const victim = await bench.pawl.tenant('a').start('long', { input: 'once polite hurried' });
  await eventually(() => names('began')).toHaveLength(3);
  const culprit = await bench.pawl.tenant('b').start('long', { input: 'block' });

  expect(await contentsOf(victim)).toEqual(['once done', 'polite done', 'hurried done']);
  expect([await contentsOf(culprit), names('began').length]).toEqual([['block done'], 3]);
  expect((await eventsOf(victim)).map(({ type }) => type)).not.toContain('paused');
});
