import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { calling, eventsOf, gate, pausesOf, spyTool, test } from '../support/harness.js';
import { FORMATS } from '../support/providers/index.js';
import { ask, chatOn, obedient, openChat, parrot } from './support.js';

describe.concurrent.each(FORMATS)('%s', (format) => {
  test.concurrent('steering follows the results of the step under way', async ({ bench }) => {
    const provider = await bench.provider(({ step }) => ({
      thinking: 'Hm.',
      ...(step ? { text: 'In euros.' } : calling('pay')),
    }));
    const run = await bench.start({ tools: [spyTool('pay', { approval: true })], model: provider.model(format) });
    const [pause] = await pausesOf(run);
    await Promise.all([run.send('Use euros.'), run.send('And be quick.')]);
    await run.approve(pause.id);

    expect((await eventsOf(run)).filter(({ type }) => type === 'steered')).toHaveLength(2);
    expect(provider.requests[1].raw).toMatch(/pay ok.*Use euros.*And be quick/);
    expect((await run.transcript()).map(({ role }) => role).join()).toBe('user,assistant,tool,user,user,assistant');
    expect(provider.rejections).toEqual([]);
  });
});

test.concurrent('steering that comes during the last reply gets another step', async ({ bench }) => {
  const [asked, hold] = [gate(), gate()];
  const run = await bench.start({ script: (request) => Promise.all([asked.open(), hold]).then(() => parrot(request)) });
  await asked;
  await run.send('Wait.');
  hold.open();

  expect(await run.result()).toMatchObject({ text: 'Go.|Wait.', summary: { steps: 2 } });
  await expect(run.send('Late.')).rejects.toMatchObject({ code: 'run_ended' });
  await expect(run.send(' ')).rejects.toMatchObject({ code: 'invalid_argument' });
});

test.concurrent('steering that races the end is either seen by the model or refused', async ({ bench }) => {
  await openChat(bench);
  for (let delayMs = 0; delayMs < 120; delayMs += 12) {
    const run = await bench.pawl.start('tester', { input: 'Go.' });
    await new Promise((resolve) => setTimeout(resolve, delayMs));
    const expected = await run.send('Wait.').then(
      () => 'Go.|Wait.',
      (error) => (error.code === 'run_ended' ? 'Go.' : Promise.reject(error)),
    );
    expect((await run.result()).text).toBe(expected);
  }
});

test.concurrent('steering waits for its own turn, and goes with a turn that is cancelled unbegun', async ({
  bench,
}) => {
  const chat = chatOn(bench);
  const [a, b, c] = [await chat.send('a'), await chat.send('b'), await chat.send('c')];
  await c.send('for c');
  await b.send('for b');
  await bench.pawl.get(chat.id).send('for a');
  await b.cancel();
  await openChat(bench);

  expect([(await a.result()).text, (await c.result()).text]).toEqual(['a|for a', 'a|for a|c|for c']);
  await expect(bench.pawl.get(chat.id).send('idle')).rejects.toMatchObject({ code: 'run_ended' });
  expect((await ask(chat, 'd')).text).toBe('a|for a|c|for c|d');
});

test.concurrent('steering is carried through rollovers', async ({ short }) => {
  const step = spyTool('step');
  const script = (request) =>
    request.messages.some(({ content }) => content === 's9') ? obedient(request) : calling('step');
  const run = await short.start({ tools: [step], script }, { limits: { steps: 1_000 } });
  for (let n = 0; n < 10; n++) {
    await eventually(() => step.runs.length).toBeGreaterThan(n);
    await run.send(`s${n}`);
  }

  expect((await run.result()).text).toBe('Go.|s0|s1|s2|s3|s4|s5|s6|s7|s8|s9');
  expect((await short.executions(run)).length).toBeGreaterThan(2);
});
