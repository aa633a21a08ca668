import { describe, expect, onTestFinished, vi } from 'vitest';
import { scriptedModel } from '../../src/testing/index.js';
import { calling, eventsOf, gate, logs, pausesOf, spyTool, test, testAgent } from '../support/harness.js';

const DOWN = { status: 503, headers: { 'retry-after-ms': '10' } };
const SPENT = { status: 429, error: { type: 'insufficient_quota' } };
const tools = [spyTool('it')];

/** A scripted model that keeps each request in `asked`. */
function spyModel(name: string, script, options = {}) {
  const asked = [];
  const reply = (request) => {
    asked.push(request);
    return typeof script === 'function' ? script(request, asked.length) : script;
  };
  return { ...scriptedModel(reply, { name, ...options }), asked };
}

const spent = (name: string) => spyModel(name, { error: 'model_quota' });
const authorsOf = async (run) =>
  (await eventsOf(run)).flatMap(({ type, model }) => (type === 'model_reply' ? model : []));

describe.concurrent('a list of models', () => {
  test('moves to another provider within a tool loop, stays there, and is priced by who answered', async ({
    bench,
  }) => {
    const usage = { input: 1e6, output: 0 };
    const claude = await bench.provider(({ step }) => (step ? DOWN : { thinking: 'Hmm.', ...calling('it'), usage }));
    const gpt = await bench.provider(({ step }) => ({ thinking: 'So.', usage, ...(step < 3 && calling('it')) }));
    const model = [
      claude.model('messages', { model: 'claude', prices: { input: 1, output: 0 } }),
      gpt.model('responses', { model: 'gpt', prices: { input: 10, output: 0 } }),
    ];
    const run = await bench.start({ model, tools });

    expect(await run.result()).toMatchObject({ status: 'completed', summary: { usage: { costUsd: 31 } } });
    expect(await authorsOf(run)).toEqual(['claude', 'gpt', 'gpt', 'gpt']);
    expect([claude.requests.length, gpt.rejections]).toEqual([4, []]);
    expect(JSON.stringify(await run.transcript())).not.toContain('rests');
    expect(logs).toContainEqual(
      expect.objectContaining({
        message: 'Falling back',
        meta: expect.objectContaining({ errorType: 'model_unavailable', next: 'gpt' }),
      }),
    );

    await (await bench.pawl.start('tester', { input: 'Again.' })).result();
    expect(claude.requests).toHaveLength(4);
  });

  test('keeps to the first through a blip', async ({ bench }) => {
    const replies = [DOWN, DOWN, { text: 'First.' }];
    const provider = await bench.provider(() => replies.shift());
    const run = await bench.start({ model: [provider.model('chat'), spyModel('b', 'Second.')] });
    expect((await run.result()).text).toBe('First.');
  });

  test.for([
    ['spent quota', SPENT],
    ['a long Retry-After', { status: 429, headers: { 'retry-after': '86400' } }],
    ['silence', { fault: 'stall' }],
  ])('leaves the first at once on %s', async ([, reply], { bench }) => {
    const provider = await bench.provider(() => reply);
    const first = provider.model('chat', { idleTimeoutMs: reply.fault ? 200 : undefined });
    // On a busy machine the timeout can pass before the request reaches the server, so the attempts are counted here.
    const asked = vi.spyOn(first, 'reply');
    const run = await bench.start({ model: [first, spyModel('b', 'Second.')] });
    expect([(await run.result()).text, asked.mock.calls.length]).toEqual(['Second.', 1]);
  });

  test('does not fall back on a refusal, a bad request or a wrong setting', async ({ bench }) => {
    const first = spyModel('a', ({ messages }) => JSON.parse(messages[0].content));
    const second = spyModel('b', 'Second.');
    await bench.host(testAgent({ model: [first, second] }));
    const codes = ['model_rejected', 'model_auth', 'model_not_found', 'context_overflow'];
    const endings = [{ stop: 'refused' }, ...codes.map((error) => ({ error }))].map(async (reply) => {
      const { status, error } = await (await bench.pawl.start('tester', { input: JSON.stringify(reply) })).result();
      return error?.code ?? status;
    });
    expect([await Promise.all(endings), second.asked]).toEqual([['refused', ...codes], []]);
  });

  test('tries each model within its own attempts, and says how each failed', async ({ bench }) => {
    const provider = await bench.provider(() => DOWN);
    const model = [
      spent('a'),
      provider.model('chat', { model: 'b', attempts: 4 }),
      provider.model('chat', { model: 'c', attempts: 1 }),
    ];
    const { error } = await (await bench.start({ model })).result();
    expect(provider.requests.map(({ body }) => body.model)).toEqual(['b', 'b', 'b', 'c', 'b']);
    expect([error.code, model[0].asked.length]).toEqual(['model_unavailable', 1]);
    expect(error.message).toMatch(
      /^Model "b".* "a" had failed with model_quota. .*"c" had failed with model_unavailable/,
    );
  });

  test('waits for the first if no fallback can take the request', async ({ bench }) => {
    const replies = [DOWN, DOWN, DOWN, { text: 'First.' }];
    const provider = await bench.provider(() => replies.shift());
    const others = [spyModel('b', { error: 'model_auth' }), spyModel('tiny', 'Cut.', { contextTokens: 5 })];
    const run = await bench.start({ model: [provider.model('chat'), ...others] });
    expect([(await run.result()).text, ...others.map(({ asked }) => asked.length)]).toEqual(['First.', 1, 0]);
  });

  test('gives a run that picked a name only the models of that name', async ({ bench }) => {
    const one = await bench.provider(({ step }) => (step ? SPENT : { thinking: 'Hmm.', ...calling('it') }), {
      apiKey: 'one',
    });
    const two = await bench.provider(() => ({ text: 'Other account.' }), { apiKey: 'two' });
    const [gpt, twin] = [one, two].map((provider) => provider.model('responses', { model: 'gpt' }));
    await bench.host(testAgent({ model: [spent('a'), gpt, spyModel('b', 'Wrong.'), twin], tools }));
    const [alone, paired] = await Promise.all(
      ['a', 'gpt'].map(async (model) => (await bench.pawl.start('tester', { input: 'Go.', model })).result()),
    );
    expect([alone.error.code, paired.text]).toEqual(['model_quota', 'Other account.']);
  });

  test('takes an outage with it to another worker', async ({ bench }) => {
    const first = spent('a');
    const model = [first, scriptedModel([calling('it'), calling('it'), 'Done.'])];
    const agent = testAgent({ model, tools: [spyTool('it', { approval: true })] });
    let worker = await bench.host(agent);
    const run = await bench.pawl.start('tester', { input: 'Go.' });
    for (let step = 0; step < 2; step++) {
      const [pause] = await pausesOf(run);
      await worker.shutdown();
      worker = await bench.host(agent);
      await run.approve(pause.id);
    }
    expect([(await run.result()).text, first.asked.length]).toEqual(['Done.', 1]);
  });

  test('takes back the live text of the model that failed', async ({ bench }) => {
    const [seen, seenNext] = [gate(), gate()];
    const pace = (sent) => sent.includes('Aaa') && seen.then(() => Promise.reject(new Error('Broken.')));
    const first = await bench.provider(() => ({ text: 'AaaAaa', pace }));
    const second = await bench.provider(() => ({
      text: 'BbbbCccc',
      pace: (sent) => sent.includes('Bbbb') && seenNext,
    }));
    const model = [first.model('messages', { attempts: 1 }), second.model('chat')];
    const shown = [];
    for await (const { type, text } of (await bench.start({ model }, { stream: true })).events()) {
      if (type.startsWith('text_')) shown.push(text ?? type);
      if (type === 'text_delta') (text === 'Aaa' ? seen : seenNext).open();
    }
    expect(shown).toEqual(['Aaa', 'text_reset', 'Bbbb', 'Cccc']);
  });

  const wordy = [spyTool('it', { execute: () => 'x'.repeat(3000) })];
  const working = ({ step }) => (step === undefined ? 'A summary.' : step < 7 ? calling('it') : 'Done.');

  test('falls back for a summary too', async ({ bench }) => {
    const failsToSummarise = (request) => (request.step ? working(request) : { error: 'model_quota' });
    const model = [spyModel('a', failsToSummarise, { contextTokens: 4000 }), spyModel('b', working)];
    const events = await eventsOf(await bench.start({ model, tools: wordy }));
    expect(events.find(({ type }) => type === 'compacted').summary).toBe('A summary.');
    expect(events.at(-1).result.text).toBe('Done.');
  });

  test('compacts for a smaller context only once it falls back', async ({ bench }) => {
    const large = spyModel('large', (request) => (request.step < 7 ? working(request) : { error: 'model_quota' }));
    const small = spyModel('small', working, { contextTokens: 2000 });
    const events = await eventsOf(await bench.start({ model: [large, small], tools: wordy }));

    expect(events.at(-1).result.text).toBe('Done.');
    expect(large.asked.at(-1).messages).toHaveLength(13);
    expect(Math.max(...small.asked.map(({ messages }) => JSON.stringify(messages).length))).toBeLessThan(8000);
  });
});

test('a run returns to the first model once its cooldown is over', async ({ bench }) => {
  const now = Date.now;
  const clock = vi.spyOn(Date, 'now');
  onTestFinished(() => clock.mockRestore());
  const aMinuteLater = spyTool('wait', { execute: () => void clock.mockImplementation(() => now() + 61_000) });
  const replies = [calling('it'), calling('wait'), calling('it'), 'Done.'];
  const first = spyModel('a', ({ step }, count) => (count === 1 ? { error: 'model_quota' } : replies[step - 1]));
  const model = [first, scriptedModel(replies, { name: 'b' })];
  const run = await bench.start({ model, tools: [...tools, aMinuteLater] });
  expect(await authorsOf(run)).toEqual(['b', 'b', 'a', 'a']);
});
