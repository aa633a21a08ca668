import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { type Bench, calling, eventsOf, pausesOf, resultsOf, test } from '../support/harness.js';
import { launchScript } from '../support/processes.js';

/** A run whose first step finishes `work 1`, and whose second makes the given calls. */
async function scene(bench: Bench, calls, { hangIn = '', stallOnce = false } = {}) {
  const replies = [
    { thinking: 'First things first.', ...calling(['work', { n: 1 }]) },
    calling(...calls),
    { text: 'Done.' },
  ];
  const provider = await bench.provider(({ step }) => {
    const isFirstAsk = provider.requests.filter((request) => request.step === step).length === 1;
    return { ...replies[step], fault: stallOnce && step === 1 && isFirstAsk ? 'stall' : undefined };
  });
  const file = join(await bench.tempDir(), 'ledger');
  writeFileSync(file, '');
  async function startWorker(HANG_IN = '') {
    const { address, taskQueue } = bench.settings;
    const env = {
      ...provider.env('messages'),
      TEMPORAL_ADDRESS: address,
      TASK_QUEUE: taskQueue,
      LEDGER: file,
      HANG_IN,
    };
    const worker = launchScript('test/durability/ledger-worker.ts', { env });
    bench.cleanups.push(() => worker.end());
    await worker.printed(/polling\n/);
    return worker;
  }
  const entries = () => readFileSync(file, 'utf8').split('\n').filter(Boolean);
  const worker = await startWorker(hangIn);
  return {
    worker,
    startWorker,
    provider,
    entries,
    run: await bench.pawl.start('ledger', { input: 'Go.' }),
    ledger: () =>
      entries()
        .map((line) => line.split(' ', 2).join(' '))
        .sort(),
    steps: () => provider.requests.map(({ step }) => step),
  };
}

const contents = async (run) => (await resultsOf(run)).map(({ content }) => content);

test.concurrent('SIGKILL during a model call: only that call is made again, with the same request', async ({
  bench,
}) => {
  const { worker, startWorker, provider, run, ledger, steps } = await scene(bench, [['work', { n: 2 }]], {
    stallOnce: true,
  });
  await eventually(steps).toEqual([0, 1]);

  await worker.end('SIGKILL');
  await startWorker();

  expect(await run.result()).toMatchObject({ status: 'completed', text: 'Done.', summary: { steps: 3 } });
  expect([ledger(), steps()]).toEqual([
    ['work 1', 'work 2'],
    [0, 1, 1, 2],
  ]);
  expect(provider.requests[2].raw).toBe(provider.requests[1].raw);
  expect(provider.requests[2].raw).toContain('First things first.');
  expect(provider.rejections).toEqual([]);
});

test.concurrent('SIGKILL during a tool call: only that call runs again, under the same key', async ({ bench }) => {
  const calls = [
    ['work', { n: 2 }],
    ['work', { n: 3 }],
  ];
  const { worker, startWorker, run, ledger, entries, steps } = await scene(bench, calls, { hangIn: 'work 3' });
  await eventually(async () => [ledger().length, await contents(run)]).toEqual([3, ['work 1 done', 'work 2 done']]);

  await worker.end('SIGKILL');
  await startWorker();

  expect((await run.result()).status).toBe('completed');
  expect([ledger(), steps()]).toEqual([
    ['work 1', 'work 2', 'work 3', 'work 3'],
    [0, 1, 2],
  ]);
  expect(new Set(entries()).size).toBe(3);
  expect(await contents(run)).toEqual(['work 1 done', 'work 2 done', 'work 3 done']);
});

test.concurrent('SIGKILL during an atMostOnce call: it never runs again, and a person says what happened', async ({
  bench,
}) => {
  const { worker, startWorker, run, ledger, entries, steps } = await scene(bench, [['wire', { n: 2 }]], {
    hangIn: 'wire 2',
  });
  await eventually(ledger).toContain('wire 2');

  await worker.end('SIGKILL');
  await startWorker();

  const [pause] = await pausesOf(run);
  expect(pause).toMatchObject({ kind: 'unknown_outcome', reason: expect.stringContaining('The worker died') });
  expect(entries()).toContain(`wire 2 ${pause.idempotencyKey}`);
  await run.submit(pause.id, { result: 'It went through.' });
  expect((await run.result()).status).toBe('completed');
  expect([ledger(), steps()]).toEqual([
    ['wire 2', 'work 1'],
    [0, 1, 2],
  ]);
  expect(await contents(run)).toEqual(['work 1 done', 'It went through.']);
});

test.concurrent('SIGKILL during an approval: nobody is asked again, and an answer sent meanwhile is kept', async ({
  bench,
}) => {
  const { worker, startWorker, run, ledger, steps } = await scene(bench, [
    ['pay', { n: 2 }],
    ['pay', { n: 3 }],
  ]);
  const [first, second] = await pausesOf(run, 2);
  await run.approve(second.id);
  await eventually(() => contents(run)).toContain('pay 3 done');

  await worker.end('SIGKILL');
  expect(await run.pending()).toEqual([first]);
  expect(await run.deny(first.id, { reason: 'No.' })).toEqual({ outcome: 'queued' });
  await startWorker();

  expect((await run.result()).status).toBe('completed');
  expect([ledger(), steps()]).toEqual([
    ['pay 3', 'work 1'],
    [0, 1, 2],
  ]);
  expect(await contents(run)).toEqual(['work 1 done', expect.stringContaining('denied'), 'pay 3 done']);
  expect((await eventsOf(run)).filter(({ type }) => type === 'paused')).toHaveLength(2);
});

test.concurrent('SIGTERM lets a running call finish and be recorded, and the worker exits 0', async ({ bench }) => {
  const { worker, startWorker, run, ledger } = await scene(bench, [['wire', { n: 2 }]], {
    hangIn: 'wire 2 until SIGTERM',
  });
  await eventually(ledger).toContain('wire 2');

  expect((await worker.end('SIGTERM')).code).toBe(0);

  expect(await contents(run)).toEqual(['work 1 done', 'wire 2 done']);
  await startWorker();
  expect([(await run.result()).status, ledger()]).toEqual(['completed', ['wire 2', 'work 1']]);
});

test.concurrent('SIGKILL during a stateful call: its change is made once, on top of those before it', async ({
  bench,
}) => {
  const calls = [1, 2, 3].map((n) => ['list', { n }]);
  const { worker, startWorker, run, ledger } = await scene(bench, calls, { hangIn: 'list 2' });
  await eventually(ledger).toContain('list 2');

  await worker.end('SIGKILL');
  await startWorker();

  await run.result();
  expect((await contents(run)).slice(1)).toEqual(['[1]', '[1,2]', '[1,2,3]']);
});
