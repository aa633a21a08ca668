import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { ollama } from '../../examples/extending/model.js';
import { NO_USAGE } from '../../src/core/usage.js';
import { ModelError, parseToolCall } from '../../src/index.js';
import { askModel } from '../../src/models/ask.js';
import { preambleOf } from '../../src/models/caching.js';
import { checkModel } from '../../src/models/options.js';
import { calling, spyTool, test } from '../support/harness.js';
import { ask, Conversation, failureOf, serve, WEATHER } from './harness.js';

const USAGE = { ...NO_USAGE, inputTokens: 7, outputTokens: 9 };
const SOUND = { text: 'Hi', calls: [], stop: 'done', usage: USAGE };
const replying = (reply, options = {}) => ({ name: 'mine', reply: async () => reply, ...options });
const throwing = (error) => ({ name: 'mine', reply: () => Promise.reject(error) });
const withInput = (input) => ({ ...SOUND, calls: [{ name: 'pay', input }] });

/** A model that keeps each request in `asked`. */
function spying(reply, options = {}) {
  const asked = [];
  return { name: 'mine', asked, ...options, reply: async (request) => asked.push(request) && reply };
}

describe('a reply', () => {
  test.for([
    [undefined, 'in its reply, expected an object with the fields text, calls, stop'],
    [{ ...SOUND, text: null }, '"text" must be a string'],
    [{ ...SOUND, calls: undefined }, '"calls" must be a list'],
    [{ ...SOUND, stop: 'tool_calls' }, '"stop" must be "done" or'],
    [{ ...SOUND, calls: [{ input: {} }] }, 'in call 1 of its reply, "name" must be a string'],
    [withInput('{"a":1}'), '"input" must be an object, such as parseToolCall() reads from text'],
    [withInput({ cents: Number.NaN }), 'holds NaN at "cents"'],
    [withInput({ cents: 1n }), 'such as a bigint'],
    [{ ...SOUND, native: new Map() }, '"native" holds a Map'],
    [{ ...SOUND, native: () => {} }, '"native" is not JSON'],
  ])('that breaks the contract is refused: %#', async ([reply, words]) => {
    const error = await failureOf(ask(replying(reply)));
    expect(error).toMatchObject({ code: 'model_rejected', message: expect.stringContaining(words) });
    expect(error.message).toMatch(/^Model "mine" broke the model contract: .* Fix its adapter\.$/);
  });

  test.for([undefined, {}, { ...NO_USAGE, inputTokens: Number.NaN }, { inputTokens: -1, outputTokens: '3' }])(
    'with the usage %j has it estimated',
    async (usage) => {
      const reply = await ask(replying({ ...SOUND, text: 'word'.repeat(10), usage }));
      expect(reply.usage).toEqual({
        ...NO_USAGE,
        inputTokens: expect.any(Number),
        outputTokens: 10,
        isEstimated: true,
      });
      expect(reply.usage.inputTokens).toBeGreaterThan(20);
    },
  );

  test('keeps only the fields of the contract', async () => {
    const calls = [{ id: 'theirs', name: 'pay', input: { a: 1 } }];
    const usage = { ...USAGE, cacheReadTokens: Number.NaN, raw: 1 };
    const reply = await ask(replying({ ...SOUND, calls, usage, raw: 'secret', native: null }));
    expect(reply).toStrictEqual({ ...SOUND, calls: [{ name: 'pay', input: { a: 1 } }] });
  });

  test('with arguments that nest too deeply is the model’s mistake', async () => {
    const text = `${'{"a":'.repeat(70)}1${'}'.repeat(70)}`;
    const { calls } = await ask(replying(withInput(JSON.parse(text))));
    expect(calls).toEqual([parseToolCall('pay', text)]);
    expect(calls[0].fault).toContain('nest more than 64 levels');
  });
});

describe('an error', () => {
  test('of any other class is an outage, and shows no key', async () => {
    vi.stubEnv('MY_API_KEY', 'sk-0123456789abcdef');
    onTestFinished(() => vi.unstubAllEnvs());
    const cause = Object.assign(new Error('hidden'), { code: 'ECONNRESET' });
    const error = await failureOf(ask(throwing(new TypeError('sent sk-0123456789abcdef', { cause }))));
    expect(error.code).toBe('model_unavailable');
    expect(error.message).toMatch(/^Model "mine" threw TypeError: sent \[redacted\] \(ECONNRESET\)\. .*ModelError/);
    expect(`${error.stack}${error.cause}`).not.toMatch(/sk-01|hidden/);
  });

  test('from another copy of Pawl keeps its meaning', async () => {
    const other = await import('../../src/models/model.js?copy');
    const thrown = new other.ModelError('model_quota', 'Spent.', { retryAfterMs: 5, usage: USAGE });
    expect(thrown).not.toBeInstanceOf(ModelError);
    expect(await failureOf(ask(throwing(thrown)))).toMatchObject({
      code: 'model_quota',
      message: 'Spent.',
      retryAfterMs: 5,
      usage: USAGE,
    });
  });

  test('is bounded, and loses numbers that are not numbers', async () => {
    const details = { retryAfterMs: Number.NaN, usage: { inputTokens: Number.NaN } };
    const error = await failureOf(ask(throwing(new ModelError('model_unavailable', 'x'.repeat(1e5), details))));
    expect([error.message.length, error.retryAfterMs, error.usage]).toEqual([2000, undefined, NO_USAGE]);
  });

  test('with an unknown code lists the codes', async () => {
    const { code, message } = await failureOf(ask(throwing(new ModelError('rate_limit', 'Slow down.'))));
    expect([code, message]).toEqual(['model_rejected', expect.stringMatching(/not one of model_auth, .*Slow down/)]);
  });
});

describe('an adapter that ignores its signal', () => {
  test('is abandoned when its idle timeout passes, and its later text is not shown', async () => {
    const reply = vi.fn(() => new Promise(() => {}));
    const model = { name: 'mine', idleTimeoutMs: 5, reply };
    const [signal, onText] = [new AbortController().signal, vi.fn()];
    const request = { instructions: '', tools: [], messages: [], toolChoice: 'auto' };
    const error = await failureOf(askModel({ model, duplicateIndex: 0 }, request, { signal, onText }));
    const [[, given]] = reply.mock.calls;
    given.onText('Late');
    expect(error).toMatchObject({ kind: 'timeout', message: 'Model "mine" failed: it was silent for 5 ms.' });
    expect([given.signal.aborted, onText.mock.calls]).toEqual([true, []]);
  });

  test('is abandoned on a cancel', async () => {
    const controller = new AbortController();
    const reply = () => new Promise(() => controller.abort('stop'));
    await expect(ask({ name: 'mine', reply }, {}, controller.signal)).rejects.toBe('stop');
  });
});

describe('native data', () => {
  test('goes back only to the model that wrote it', async () => {
    const reply = { ...SOUND, native: { signature: 's' } };
    const [writer, conversation] = [spying(reply), new Conversation()];
    await conversation.step(writer);
    const { messages } = conversation;
    const others = [{ name: 'other' }, { provider: 'other' }, { identity: () => ({ id: 'v2' }) }];
    const readers = [writer, ...others.map((options) => spying(reply, options))];
    for (const reader of readers) await ask(reader, { messages });
    const twin = spying(reply);
    await ask(twin, { messages, duplicateIndex: 1 });
    const seen = [...readers, twin].map(({ asked }) => asked.at(-1).messages[1].native);
    expect(seen).toEqual([reply.native, undefined, undefined, undefined, undefined]);
  });

  test('is recorded under the authors that earlier histories have', async () => {
    const provider = await serve(Array(3).fill({ thinking: 'Hmm.', ...calling('weather') }));
    const authors = [
      await ask(provider.model('responses')),
      await ask(provider.model('messages'), { duplicateIndex: 2 }),
      await ask(provider.model('chat', { model: 'anthropic/claude-x' }), { duplicateIndex: 1 }),
    ].map(({ native }) => native.author);
    expect(authors).toEqual([
      'responses:mock-model@127.0.0.1',
      'messages:mock-model@127.0.0.1#2',
      `chat:anthropic/claude-x@127.0.0.1#1~${preambleOf({ instructions: 'Be brief.', tools: [WEATHER] })}`,
    ]);
  });
});

test('a request holds nothing that the run keeps for itself', async () => {
  const model = spying(SOUND);
  const plain = [
    { role: 'user', content: 'Hi' },
    { role: 'assistant', content: '', calls: [{ id: 'a', name: 'it', input: {} }] },
    { role: 'tool', callId: 'a', name: 'it', content: 'Ok', isError: false },
  ];
  const kept = [
    { origin: 'summary' },
    { rests: [], native: { author: 'x', data: 1, isMoved: true } },
    { storedId: 's' },
  ];
  await ask(model, { messages: plain.map((each, at) => ({ ...each, ...kept[at] })), roster: [], duplicateIndex: 1 });
  expect(model.asked).toEqual([{ instructions: 'Be brief.', tools: [WEATHER], messages: plain, toolChoice: 'auto' }]);
});

test.for([
  [{ name: undefined }, 'A model: "name" must be'],
  [{ attempts: 0 }, 'Model "mine": "attempts" must be'],
  [{ idleTimeoutMs: Number.POSITIVE_INFINITY }, '"idleTimeoutMs" must be'],
  [{ prices: { input: 1 } }, 'in "prices": "output" must be'],
  [{ check: () => Promise.reject(new Error('No key.')) }, '"check" must not be async'],
])('a model with %j is refused at start-up', ([fields, words]) => {
  expect(() => checkModel(replying(SOUND, fields))).toThrow(words);
});

/** Serves Ollama's /api/chat. `respond` gives a status or a message. */
async function serveOllama(respond, cleanUp) {
  const bodies = [];
  const server = createServer(async (request, response) => {
    bodies.push(await json(request));
    const answer = request.url === '/api/chat' ? respond(bodies.length) : 404;
    if (typeof answer === 'number') response.writeHead(answer).end('{"error":"no"}');
    else response.end(JSON.stringify({ message: answer, done_reason: 'stop', prompt_eval_count: 10, eval_count: 2 }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanUp(() => void server.close().closeAllConnections());
  return { bodies, model: ollama('qwen3', `http://127.0.0.1:${server.address().port}`) };
}

describe('the Ollama example', () => {
  test('is under 60 lines, and imports only from pawl', () => {
    const source = readFileSync('examples/extending/model.ts', 'utf8');
    expect(source.trimEnd().split('\n').length).toBeLessThan(60);
    expect(source.match(/from '.*'/g)).toEqual(["from 'pawl'"]);
  });

  test.for([
    [400, 'model_rejected'],
    [401, 'model_auth'],
    [404, 'model_not_found'],
    [503, 'model_unavailable'],
  ])('reports a %i as %s', async ([status, code]) => {
    const { model } = await serveOllama(() => status, onTestFinished);
    expect((await failureOf(ask(model))).code).toBe(code);
  });
});

describe.concurrent('in a run', () => {
  test('the Ollama example takes over from an adapter that throws, and runs a tool loop', async ({ bench }) => {
    const tool_calls = [{ function: { name: 'refund', arguments: { order: 'A1' } } }];
    const replies = [{ content: '', thinking: 'Refund it.', tool_calls }, { content: 'Refunded.' }];
    const { bodies, model } = await serveOllama(
      (count) => replies[count - 1],
      (close) => bench.cleanups.push(close),
    );
    const refund = spyTool('refund');
    const broken = { ...throwing(new Error('Broken.')), attempts: 1 };
    const run = await bench.start({ model: [broken, model], instructions: 'Help.', tools: [refund] });

    expect(await run.result()).toMatchObject({ text: 'Refunded.', summary: { usage: { inputTokens: 20 } } });
    expect(refund.runs).toEqual([{ order: 'A1' }]);
    expect(bodies[0].tools).toMatchObject([{ function: { name: 'refund', parameters: { type: 'object' } } }]);
    expect(bodies[1].messages).toEqual([
      { role: 'system', content: 'Help.' },
      { role: 'user', content: 'Go.' },
      { role: 'assistant', content: '', thinking: 'Refund it.', tool_calls },
      { role: 'tool', tool_name: 'refund', content: 'refund ok' },
    ]);
  });

  test('a malformed reply fails at once, and no result is withheld to get around it', async ({ bench }) => {
    const reply = vi.fn(async ({ step }) => (step === 1 ? withInput({}) : { text: 'Paid.' }));
    const run = await bench.start({ model: { name: 'mine', reply }, tools: [spyTool('pay')] });
    const { error } = await run.result();
    expect(error).toMatchObject({ code: 'model_rejected', message: expect.stringContaining('"calls" must be a list') });
    expect(reply).toHaveBeenCalledTimes(2);
  });
});
