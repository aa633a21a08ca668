import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { STORE_PATIENCE_MS } from '../../src/core/bounds.js';
import { directoryStore } from '../../src/index.js';
import { scriptedModel } from '../../src/testing/index.js';
import { pageOf, pagesScript } from '../length/counting.js';
import { calling, eventsOf, resultsOf, spyTool, test, testAgent } from '../support/harness.js';

const storedIdIn = ({ content }) => /"id":"(\w+)"/.exec(content.slice(-250))[1];

const lengths = { script: ({ messages }) => `${messages[0].content.length}` };

test.concurrent('an input of 5 MB goes to the store, and history stays small', async ({ bench }) => {
  const { pawl } = await bench.hostWithStore(testAgent(lengths));
  const input = 'é'.repeat(2_500_000);

  const run = await pawl.start('tester', { input });

  expect((await run.result()).text).toBe('2500000');
  expect((await run.transcript())[0].content === input).toBe(true);
  expect((await bench.describe(run)).historySize).toBeLessThan(20_000);
  await expect(bench.pawl.start('tester', { input })).rejects.toThrow('connect with a store');
  await expect(bench.pawl.get(run.id).transcript()).rejects.toMatchObject({ code: 'store_required' });
});

test.concurrent('a worker does not start on a store that it cannot write to', async ({ bench }) => {
  const store = directoryStore(await bench.tempDir());
  writeFileSync(join(store.location, 'namespaces'), '');
  await expect(bench.host(testAgent(lengths), { store })).rejects.toThrow(
    `Cannot write to the store at ${store.location}`,
  );
});

test.concurrent('the model reads a result that is too large for it, range by range', async ({ bench }) => {
  const whole = `\ufeff${'😀a"\n'.repeat(40_000)}The end.`;
  const provider = await bench.provider(({ step, results }) => {
    const next = /call read_stored_result with (\{.*\})\.\]$/.exec(results.at(-1) ?? '')?.[1];
    if (next) return calling(['read_stored_result', JSON.parse(next)]);
    return step ? { text: 'Done.' } : calling('dump');
  });
  const dump = spyTool('dump', { execute: () => whole });
  const { pawl } = await bench.hostWithStore(testAgent({ model: provider.model('messages'), tools: [dump] }));
  const run = await pawl.start('tester', { input: 'Go.', allowedTools: ['dump'] });

  expect((await run.result()).summary.toolCalls).toEqual({ dump: 1, read_stored_result: 3 });
  const parts = (await resultsOf(run)).map(({ content }) => content.replace(/\n\[Characters .*$/, ''));
  expect([parts.join('') === whole, provider.rejections]).toEqual([true, []]);
});

test.concurrent('a range can be short, and a run cannot read another’s results', async ({ bench }) => {
  const ids = [];
  const dump = spyTool('dump', { execute: () => '0123456789'.repeat(40_000) + (dump.runs.length > 1 ? '!' : '') });
  const reads = () =>
    [{ offset: 399_993, length: 4 }, { offset: 400_000 }].map((range) => [
      'read_stored_result',
      { id: ids[0], ...range },
    ]);
  const script = ({ messages, step }) => {
    if (step === 2) ids.push(storedIdIn(messages.at(-1)));
    return [calling('dump'), calling(...reads()), 'Done.'][step - 1];
  };
  const { pawl } = await bench.hostWithStore(testAgent({ tools: [dump], script }));

  const contents = [];
  for (const input of ['Mine.', 'Theirs.']) {
    const run = await pawl.start('tester', { input });
    await run.result();
    contents.push((await resultsOf(run)).slice(1).map(({ content }) => content));
  }

  expect(contents[0]).toEqual([
    expect.stringMatching(/^3456\n\[Characters 399993 to 399997 of 400000\./),
    'The result has only 400000 characters.',
  ]);
  expect(contents[1][0]).toContain('No result of this run');
});

test.concurrent('an attempt whose write lands late does not replace the recorded result', async ({ bench }) => {
  const held = [];
  // The first attempt's write is held back, and that attempt is lost with its worker.
  const late = (store) => ({
    ...store,
    async put(key, bytes) {
      if (!key.includes('results') || held.length > 0) return store.put(key, bytes);
      held.push(() => store.put(key, bytes));
    },
  });
  const dump = spyTool('dump', { execute: () => String(dump.runs.length).repeat(150_000) });
  const script = async ({ messages, step }) => {
    if (step === 1) return calling('dump');
    await held[0]();
    return step === 2 ? calling(['read_stored_result', { id: storedIdIn(messages.at(-1)), length: 3 }]) : 'Done.';
  };
  const loseFirstAttempt = ({ info }) => ({
    inbound: {
      async execute(input, next) {
        const result = await next(input);
        if (info.activityType === 'pawl.runTool' && info.attempt === 1 && dump.runs.length === 1)
          throw new Error('Lost');
        return result;
      },
    },
  });
  const temporal = { interceptors: { activity: [loseFirstAttempt] } };
  const store = late(directoryStore(await bench.tempDir()));
  await bench.host(testAgent({ tools: [dump], script }), { store, temporal });
  const run = await bench.pawl.start('tester', { input: 'Go.' });

  await run.result();
  expect((await resultsOf(run)).map(({ content }) => content.slice(0, 3))).toEqual(['222', '222']);
});

test.concurrent('if the store stays down, a large result is cut and its tool does not run again', async ({ bench }) => {
  const dump = spyTool('dump', { execute: () => 'x'.repeat(4_000_000) });
  let writes = 0;
  async function fail() {
    // The second failure finds that the time is up. The clock is right again before any other test can read it.
    if (++writes === 2) {
      const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + STORE_PATIENCE_MS);
      process.nextTick(() => clock.mockRestore());
    }
    throw new Error('disk full');
  }
  const full = (store) => ({
    ...store,
    put: (key, bytes) => (key[0] === 'runs' ? fail() : store.put(key, bytes)),
  });
  const { pawl } = await bench.hostWithStore(testAgent({ tools: [dump], script: [calling('dump'), 'Done.'] }), full);
  const run = await pawl.start('tester', { input: 'Go.' });

  expect((await run.result()).summary.toolErrors).toEqual({});
  expect([(await resultsOf(run))[0].content.slice(-30), dump.runs.length, writes]).toEqual([
    expect.stringContaining('are shown.]'),
    1,
    2,
  ]);
});

test.concurrent('a stored result can still be found after any number of compactions', async ({ bench }) => {
  const read = spyTool('read', { execute: (input) => pageOf(input.n === 1 ? 50_000 : 1000)(input) });
  const model = scriptedModel(pagesScript(20), { contextTokens: 2000 });
  const { pawl } = await bench.hostWithStore(testAgent({ model, tools: [read] }));
  const run = await pawl.start('tester', { input: 'Go.' });

  const summaries = (await eventsOf(run)).flatMap(({ summary }) => summary ?? []);
  expect(summaries.length).toBeGreaterThan(1);
  expect(summaries.at(-1)).toContain(
    `\n- read: read_stored_result with {"id":"${storedIdIn((await resultsOf(run))[0])}"}`,
  );
});
