import { expect } from 'vitest';
import { ask, chatOn } from '../conversations/support.js';
import { calling, contentsOf, eventsOf, resultsOf, spyTool, test, testAgent } from '../support/harness.js';

test.concurrent('a new agent’s runs find the one worker in three that has it', async ({ bench }) => {
  const pay = spyTool('pay', { atMostOnce: true });
  const [old, added] = [
    testAgent({ script: ['Hi.'] }),
    testAgent({ name: 'added', tools: [pay], script: [calling('pay'), 'Done.'] }),
  ];
  await Promise.all([bench.host(old), bench.host(old), bench.host([old, added])]);

  const input = 'Go. '.repeat(10_000);
  const runs = await Promise.all(Array.from({ length: 16 }, () => bench.pawl.start('added', { input })));

  expect(await Promise.all(runs.map(contentsOf))).toEqual(Array(16).fill(['pay ok']));
  expect(pay.runs).toHaveLength(16);
});

test.concurrent('a misspelt agent fails, naming those that exist, and its input is not recorded for each try', async ({
  bench,
}) => {
  await bench.host(testAgent({ script: ['Hi.'] }));
  const run = await bench.pawl.start('testre', { input: 'Go.', instructions: 'x'.repeat(200_000) });
  expect((await run.result()).error).toEqual({
    code: 'unknown_agent',
    message: expect.stringMatching(/"testre".*has: tester\. Correct/),
  });
  expect((await bench.describe(run)).historySize).toBeLessThan(700_000);
});

test.concurrent.for(['responses', 'chat', 'messages'])(
  'a result that the provider refuses is withheld from the model alone, on %s',
  async (format, { bench }) => {
    const mock = await bench.provider(({ raw, step }) =>
      raw.includes('poison')
        ? { status: 400 }
        : step === 0
          ? { thinking: 'Hm.', ...calling('good', 'bad') }
          : { thinking: 'So.', text: 'Fine.' },
    );
    const bad = spyTool('bad', { execute: () => 'poison' });
    await bench.host(testAgent({ model: mock.model(format), tools: [spyTool('good'), bad] }), {
      temporal: { maxCachedWorkflows: 0 },
    });
    const chat = chatOn(bench);
    const turn = await chat.send('Go.');

    expect([(await turn.result()).status, (await ask(chat, 'More.')).status]).toEqual(['completed', 'completed']);
    expect(mock.requests.at(-1).results).toEqual([
      'good ok',
      expect.stringMatching(/This call ran\. Its result is withheld/),
    ]);
    const [, result] = await resultsOf(turn);
    expect([result.content, bad.runs.length, mock.rejections]).toEqual(['poison', 1, []]);
    expect((await eventsOf(turn)).at(-2).withheld).toEqual([result.callId]);
  },
);

test.concurrent('a refusal that no result caused withholds none', async ({ bench }) => {
  let isDown = true;
  const script = ({ step, messages }) =>
    step === 1 ? calling('good') : isDown ? { error: 'model_rejected' } : messages.at(-1).content;
  const run = await bench.start({ script, tools: [spyTool('good')] });
  expect((await run.result()).error.code).toBe('model_rejected');
  isDown = false;
  await run.resume();
  expect((await run.result()).text).toBe('good ok');
});
