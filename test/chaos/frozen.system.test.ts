import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { type Bench, calling, pausesOf, test } from '../support/harness.js';
import { launchScript } from '../support/processes.js';

/** A run whose one call is held by a frozen worker, while a second worker polls. */
async function scene(bench: Bench, tool: string, moment: 'handout' | 'confirmation') {
  const provider = await bench.provider(({ step }) => (step === 0 ? calling(tool) : { text: 'Done.' }));
  const LEDGER = join(await bench.tempDir(), 'ledger');
  writeFileSync(LEDGER, '');
  async function startWorker(FREEZE_AT = '') {
    const { address, taskQueue } = bench.settings;
    const env = { ...provider.env('chat'), TEMPORAL_ADDRESS: address, TASK_QUEUE: taskQueue, LEDGER, FREEZE_AT };
    const worker = launchScript('test/chaos/freezing-worker.ts', { env });
    bench.cleanups.push(() => worker.end());
    await worker.printed(/polling\n/);
    return worker;
  }
  const frozen = await startWorker(moment);
  const run = await bench.pawl.start('freezing', { input: 'Go.' });
  await frozen.printed(/freezing\n/);
  await startWorker();
  async function ledgerAfterWaking() {
    frozen.child.kill('SIGCONT');
    await frozen.printed(/settled\n/);
    return readFileSync(LEDGER, 'utf8');
  }
  return { run, ledgerAfterWaking };
}

test.concurrent('a woken worker does not begin an ordinary call whose result is recorded', async ({ bench }) => {
  const { run, ledgerAfterWaking } = await scene(bench, 'work', 'handout');
  expect((await run.result()).status).toBe('completed');
  expect(await ledgerAfterWaking()).toMatch(/^work attempt [23]\n$/);
});

test.concurrent.for(['handout', 'confirmation'] as const)(
  'a worker frozen at the %s does not begin an atMostOnce call that has been answered for',
  async (moment, { bench }) => {
    const { run, ledgerAfterWaking } = await scene(bench, 'wire', moment);
    const [pause] = await pausesOf(run);
    await run.submit(pause.id, { error: 'It never happened.' });
    expect((await run.result()).status).toBe('completed');
    expect(await ledgerAfterWaking()).toBe('');
  },
);
