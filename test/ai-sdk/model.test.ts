import { once } from 'node:events';
import { inspect } from 'node:util';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { aiSdkModel } from '../../src/index.js';
import { ask, Conversation, failureOf, WEATHER } from '../models/harness.js';
import { spyTool, test } from '../support/harness.js';
import { KEY, SKIP_VALIDATION, serve as serveUntil, sign, VERSIONS } from './providers.js';

const serve = (kind, version, ...replies) => serveUntil(kind, version, replies, onTestFinished);
const PAIRS = VERSIONS.flatMap((version) => ['google', 'bedrock'].map((kind) => [kind, version]));
const OSLO = { thought: 'I should look.', text: 'Looking.', calls: [['weather', { city: 'Oslo' }]] };
const PNG = { mediaType: 'image/png', data: 'iVBORw0KGgo=' };
const PDF = { mediaType: 'application/pdf', data: 'JVBERi0xLjQ=', name: 'Invoice #1' };

describe.for(PAIRS)('%s on AI SDK %i', ([kind, version]) => {
  const isGoogle = kind === 'google';

  test('a run calls tools in a loop, and each signature goes back', async ({ bench }) => {
    const wire = expect.stringMatching(/^bank_pay_\w{8}$/);
    const server = await serve(kind, version, { ...OSLO, calls: [...OSLO.calls, ['weather', { city: 'Rome' }]] });
    const [weather, pay] = [spyTool('weather'), spyTool('bank.pay')];
    const model = server.model({ prices: { input: 1e6, output: 0, cacheRead: 0, cacheWrite: 0 } });

    const run = await bench.start({ model, tools: [weather, pay] });

    const cacheWriteTokens = isGoogle ? 0 : 20;
    const usage = {
      inputTokens: 200,
      outputTokens: 40,
      cacheReadTokens: 120,
      cacheWriteTokens,
      costUsd: 80 - cacheWriteTokens,
    };
    expect(await run.result()).toMatchObject({ status: 'completed', text: 'Done.', summary: { steps: 2, usage } });
    expect(weather.runs.map(({ city }) => city).sort()).toEqual(['Oslo', 'Rome']);
    expect(server.refusals).toEqual([]);
    const sent = server.requests[1];
    expect(JSON.stringify(sent)).toContain(sign(isGoogle ? OSLO.calls[0] : OSLO.thought));
    const names = isGoogle ? sent.tools[0].functionDeclarations : sent.toolConfig.tools.map(({ toolSpec }) => toolSpec);
    expect(names).toContainEqual(expect.objectContaining({ name: wire }));
  });

  test('a run falls back to the other provider, which is sent no signature but its own', async ({ bench }) => {
    const down = {
      status: 503,
      body: isGoogle ? { error: { code: 503, message: `Down. ${KEY}`, status: 'UNAVAILABLE' } } : { message: 'Down.' },
    };
    const first = await serve(kind, version, OSLO, down);
    const rome = { thought: 'Now Rome.', calls: [['weather', { city: 'Rome' }]] };
    const second = await serve(isGoogle ? 'bedrock' : 'google', version, rome);
    const weather = spyTool('weather');

    const run = await bench.start({ model: [first.model({ attempts: 1 }), second.model()], tools: [weather] });

    expect(await run.result()).toMatchObject({ status: 'completed', text: 'Done.' });
    expect(weather.runs).toEqual([{ city: 'Oslo' }, { city: 'Rome' }]);
    expect([...first.refusals, ...second.refusals]).toEqual([]);
    const sent = JSON.stringify(second.requests.at(-1));
    expect(sent).toContain(sign(isGoogle ? rome.thought : rome.calls[0]));
    expect(sent).toContain('Oslo');
    for (const foreign of [OSLO.thought, sign(OSLO.thought), sign(OSLO.calls[0])]) expect(sent).not.toContain(foreign);
    expect(JSON.stringify(await bench.history(run))).not.toContain(KEY);
  });

  test.for([
    ['missing', ({ providerOptions: _, ...part }) => part],
    ['changed', (part) => JSON.parse(JSON.stringify(part).replaceAll('ignature":"', 'ignature":"x'))],
  ])('the server refuses a signature that is %s', async ([, spoil]) => {
    const model = (await serve(kind, version, OSLO)).model();
    const talk = new Conversation();
    const { data } = (await talk.step(model)).native;
    data.parts = data.parts.map(spoil);
    expect(await failureOf(talk.step(model))).toMatchObject({
      code: 'model_rejected',
      message: expect.stringMatching(/signature|thinking/),
    });
  });

  test('text is streamed without the reasoning, and options reach the provider', async () => {
    const server = await serve(kind, version, { thought: 'Hmm.', text: 'Hi there' });
    const providerOptions = {
      google: { thinkingConfig: { thinkingLevel: 'low' } },
      bedrock: { additionalModelRequestFields: { top_k: 3 } },
    };
    const model = server.model({
      maxOutputTokens: 77,
      params: { stopSequences: ['END'] },
      providerOptions,
      contextTokens: 9,
      attempts: 2,
    });
    const [onText, messages] = [vi.fn(), [{ role: 'user', content: 'Hi' }]];

    await model.reply(
      { instructions: '', tools: [], messages, toolChoice: 'auto' },
      { signal: new AbortController().signal, onText },
    );

    expect(onText.mock.calls.flat()).toEqual(['Hi t', 'Hi there']);
    expect(model).toMatchObject({ contextTokens: 9, attempts: 2 });
    expect(inspect(model, { depth: 9 })).not.toContain(KEY);
    expect(server.requests[0]).toMatchObject(
      isGoogle
        ? { generationConfig: { maxOutputTokens: 77, stopSequences: ['END'], ...providerOptions.google } }
        : { inferenceConfig: { maxTokens: 77, stopSequences: ['END'] }, ...providerOptions.bedrock },
    );
  });

  test('attachments, empty messages and a conversation that opens with a reply are accepted', async () => {
    const server = await serve(kind, version);
    const messages = [
      { role: 'assistant', content: '', calls: [] },
      { role: 'user', content: '', attachments: [PNG, PDF, PDF] },
    ];
    await ask(server.model(), { messages });
    const sent = JSON.stringify(server.requests[0]);
    for (const { data } of [PNG, PDF]) expect(sent).toContain(`"${isGoogle ? 'data' : 'bytes'}":"${data}"`);
  });

  test('when calls are forbidden, the model still sees the earlier ones and their results', async () => {
    const server = await serve(kind, version, OSLO);
    const talk = new Conversation();
    await talk.step(server.model());
    await talk.step(server.model(), { toolChoice: 'none' });
    const sent = server.requests[1];
    expect(JSON.stringify(sent)).toMatch(/weather.*Oslo.*result for/);
    expect(sent.toolConfig).toEqual(isGoogle ? { functionCallingConfig: { mode: 'NONE' } } : undefined);
  });

  test('stop reasons are read', async () => {
    const stops = isGoogle ? ['MAX_TOKENS', 'SAFETY', 'STOP'] : ['max_tokens', 'guardrail_intervened', 'stop_sequence'];
    const model = (await serve(kind, version, ...stops.map((stop) => ({ text: 'So', stop })))).model();
    for (const stop of ['truncated', 'refused', 'done']) expect(await ask(model)).toMatchObject({ text: 'So', stop });
  });

  test('a stream that is cut or falls silent is an outage, and what it used is counted', async () => {
    const server = await serve(kind, version, { ...OSLO, ends: 'cut' }, { text: 'So', ends: 'never' });
    expect(await failureOf(ask(server.model()))).toMatchObject({
      code: 'model_unavailable',
      message: expect.stringContaining('ended before'),
      usage: { isEstimated: true },
    });
    expect(await failureOf(ask(server.model({ idleTimeoutMs: 100 })))).toMatchObject({
      code: 'model_unavailable',
      message: expect.stringContaining('silent for 100 ms'),
    });
    server.close();
    expect((await failureOf(ask(server.model()))).code).toBe('model_unavailable');
  });

  test('a cancelled request rejects with its reason', async () => {
    const model = (await serve(kind, version, { text: 'So', ends: 'never' })).model();
    const stop = new AbortController();
    const request = { instructions: '', tools: [], messages: [{ role: 'user', content: 'Hi' }], toolChoice: 'auto' };
    await expect(model.reply(request, { signal: stop.signal, onText: () => stop.abort('enough') })).rejects.toBe(
      'enough',
    );
  });

  const google = (code, status, message) => ({ status: code, body: { error: { code, status, message } } });
  const aws = (status, type, message) => ({ status, body: { message }, headers: { 'x-amzn-errortype': type } });
  const ERRORS = isGoogle
    ? {
        model_auth: google(400, 'INVALID_ARGUMENT', `API key not valid: ${KEY}`),
        model_quota: google(
          429,
          'RESOURCE_EXHAUSTED',
          'Quota exceeded for metric: generate_requests_per_model_per_day. Check your daily quota.',
        ),
        model_not_found: google(404, 'NOT_FOUND', 'models/gemini-3 is not found for API version v1beta'),
        context_overflow: google(
          400,
          'INVALID_ARGUMENT',
          'The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).',
        ),
        model_unavailable: {
          ...google(429, 'RESOURCE_EXHAUSTED', 'Too many requests.'),
          headers: { 'retry-after': '7' },
        },
      }
    : {
        model_auth: aws(403, 'AccessDeniedException', 'Invalid API Key: ABSKQmVkcm9ja0FQSUtleQ=='),
        model_not_found: aws(404, 'ResourceNotFoundException', 'Model not found.'),
        context_overflow: aws(400, 'ValidationException', 'Input is too long for requested model.'),
        model_unavailable: {
          ...aws(429, 'ThrottlingException', 'Too many requests.'),
          headers: { 'retry-after': '7' },
        },
      };

  test.for(Object.entries(ERRORS))(
    '%s is told from the provider’s words, with no prompt or key',
    async ([code, reply]) => {
      const server = await serve(kind, version, reply);
      const error = await failureOf(ask(server.model(), { instructions: 'A private prompt.' }));
      expect(error).toMatchObject({ code, retryAfterMs: code === 'model_unavailable' ? 7000 : undefined });
      expect(inspect(error, { depth: 9 })).not.toMatch(new RegExp(`${KEY}|ABSKQ|private prompt`));
      expect(server.requests).toHaveLength(1);
    },
  );

  test('missing credentials and bad provider options are not retried', async () => {
    const server = await serve(kind, version);
    for (const name of ['GOOGLE_GENERATIVE_AI_API_KEY', 'AWS_BEARER_TOKEN_BEDROCK', 'AWS_ACCESS_KEY_ID'])
      vi.stubEnv(name, undefined);
    onTestFinished(() => void vi.unstubAllEnvs());
    const keyless = aiSdkModel(server.sdkModel(undefined, { apiKey: undefined }));
    const providerOptions = { google: { thinkingConfig: 1 }, bedrock: { reasoningConfig: 1 } };
    expect((await failureOf(ask(keyless))).code).toBe('model_auth');
    expect((await failureOf(ask(server.model({ providerOptions })))).code).toBe('model_rejected');
    expect(server.requests).toEqual([]);
  });
});

describe.for(VERSIONS)('AI SDK %i', (version) => {
  test('Gemini is given parameter names that it accepts, and the tool gets its own', async () => {
    const tools = [
      { ...WEATHER, name: 'odata/find', schema: { type: 'object', properties: { $filter: { type: 'string' } } } },
    ];
    const probe = await serve('google', version);
    await ask(probe.model(), { tools });
    const [{ name, parameters, parametersJsonSchema }] = probe.requests[0].tools[0].functionDeclarations;
    const [key] = Object.keys((parameters ?? parametersJsonSchema).properties);
    const server = await serve('google', version, { calls: [[name, { [key]: 'a' }]] });
    const talk = new Conversation();

    expect((await talk.step(server.model(), { tools })).calls).toEqual([
      { name: 'odata/find', input: { $filter: 'a' } },
    ]);
    await talk.step(server.model(), { tools });

    expect(JSON.stringify(server.requests[1])).not.toContain(SKIP_VALIDATION);
  });

  test('a call that Gemini could not parse is reported to the model', async () => {
    const server = await serve('google', version, { stop: 'MALFORMED_FUNCTION_CALL' });
    const talk = new Conversation();
    expect((await talk.step(server.model())).calls).toMatchObject([{ fault: expect.stringContaining('No call ran') }]);
    expect((await talk.step(server.model())).text).toBe('Done.');
  });

  test('arguments that are not JSON, or hold a number that would be rounded, do not run', async () => {
    const server = await serve('bedrock', version, {
      calls: [
        ['weather', '{"city'],
        ['weather', '{"id":12345678901234567891}'],
      ],
    });
    expect((await ask(server.model())).calls.map(({ fault }) => fault)).toEqual([
      expect.stringContaining('not valid JSON'),
      expect.stringContaining('12345678901234567891'),
    ]);
  });

  test('an exception inside Bedrock’s stream is an outage', async () => {
    const server = await serve('bedrock', version, { text: 'So', exception: 'throttlingException' });
    expect((await failureOf(ask(server.model()))).code).toBe('model_unavailable');
  });

  test.for([
    ['compaction', (talk) => void Object.assign(talk.messages[1].native, { isMoved: true })],
    ['new instructions', () => ({ instructions: 'Be thorough.' })],
  ])('Claude’s reasoning is left out after %s', async ([, change]) => {
    const server = await serve('bedrock', version, OSLO);
    const talk = new Conversation();
    await talk.step(server.model());
    await talk.step(server.model());
    await talk.step(server.model(), change(talk));
    expect(server.requests.map((body) => JSON.stringify(body).includes(OSLO.thought))).toEqual([false, true, false]);
  });

  test('cacheTtl marks the instructions and the end of the conversation', async () => {
    const server = await serve('bedrock', version);
    await ask(server.model({ cacheTtl: '1h' }));
    const { system, messages } = server.requests[0];
    const point = { cachePoint: { type: 'default', ttl: '1h' } };
    expect([system.at(-1), messages[0].content.at(-1)]).toEqual([point, point]);
    expect(server.model({ cacheTtl: '1h', prices: { input: 3, output: 9 } }).prices.cacheWrite).toBe(6);
  });

  test('a setting that the provider drops gives a warning', async () => {
    const server = await serve('bedrock', version);
    const warning = once(process, 'warning');
    await ask(server.model({ params: { seed: 1 } }));
    expect((await warning)[0]).toMatchObject({
      code: 'PAWL_UNSUPPORTED_SETTING',
      message: expect.stringContaining('seed'),
    });
  });
});

const stub = { specificationVersion: 'v4', provider: 'p', modelId: 'm', doStream() {} };

test.for([
  ['google/gemini-3-pro', {}, 'gateway(name)'],
  [() => stub, {}, 'a provider’s language model'],
  [{ ...stub, specificationVersion: 'v2' }, {}, 'AI SDK 6'],
  [stub, { temperature: 0 }, '"temperature" is not one of the fields'],
  [stub, { attempts: 0 }, '"attempts" must be'],
  [stub, { prices: { input: 1 } }, '"output" must be'],
  [stub, { params: { prompt: [] } }, 'may not set "prompt"'],
])('a bad definition is refused: %$', ([model, options, words]) => {
  expect(() => aiSdkModel(model, options)).toThrow(words);
});
