import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import OpenAI, { AzureOpenAI } from 'openai';
import { describe, expect, test } from 'vitest';
import { modelFromEnv, openai } from '../../src/index.js';
import { AZURE_API_VERSION, azure, CLOUD_TOKEN } from '../support/providers/clouds.js';
import { checkGroq } from '../support/providers/compatible.js';
import { ask, Conversation, callsIn, failureOf, lastBody, serve, WEATHER } from './harness.js';

const OSLO = { name: 'weather', input: { city: 'Oslo' } };
/** What pydantic 2.14 writes for a model with optional fields, unions, enums, tuples, maps, `Any` and recursion. */
const PYDANTIC = JSON.parse(readFileSync(new URL('pydantic-schema.json', import.meta.url), 'utf8'));

const user = (content: string) => ({ role: 'user', content });
const reply = (content: string) => ({ role: 'assistant', content, calls: [] });
const exchange = (content: string, ...ids: string[]) => [
  { role: 'assistant', content, calls: ids.map((id) => ({ id, ...OSLO })) },
  ...ids.map((id) => ({ role: 'tool', callId: id, name: 'weather', content: `result of ${id}`, isError: false })),
];

/** A model whose client names a real host, and whose `fetch` sends every request to the mock instead. */
function behind(host: string, provider, model: string) {
  const toMock = (url, init) => fetch(provider.url + new URL(url).pathname, init);
  return openai({ model, client: new OpenAI({ baseURL: `https://${host}/v1`, apiKey: 'key', fetch: toMock }) });
}

/** Conversations with their roles in any order. Each piece of text is distinct, and ids may repeat. */
const CONVERSATIONS = fc
  .sample(fc.array(fc.nat(4), { minLength: 1, maxLength: 7 }), { seed: 1, numRuns: 25 })
  .map((kinds) =>
    kinds.flatMap(
      (kind, n) =>
        [user(`ask ${n}`), reply(`say ${n}`), reply(''), exchange('', 'same'), exchange('So.', `a_${n}`, `b-${n}`)][
          kind
        ],
    ),
  );

describe.each([
  ['mistral-large-latest', 'mistral'],
  ['mistralai/Devstral-Small-2507', 'mistral'],
  ['mistralai/Mistral-7B-Instruct-v0.3', 'mistral'],
  ['gemini-3-pro', 'gemini'],
  ['google/gemma-3-27b-it', 'gemma'],
  ['deepseek-v4-pro', 'deepseek'],
  ['kimi-k2.6', 'kimi'],
  ['grok-4.6', 'grok'],
  ['anthropic/claude-sonnet-5.6', 'claude'],
])('%s', (model, dialect) => {
  test('accepts a conversation in any order, with every message and each result by its call', async () => {
    const provider = await serve();
    const served = provider.model('chat', { model });
    for (const messages of CONVERSATIONS) {
      await ask(served, { messages });
      const { raw, body } = provider.requests.at(-1);
      const said = JSON.stringify(messages).match(/(ask|say) \d/g);
      expect(raw.match(/(ask|say) \d/g)).toEqual(said);
      const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
      expect(callsIn(body).map(({ result }) => result)).toEqual(results);
    }
  });

  test("runs a tool loop with thinking, on a schema of pydantic's", async () => {
    const call = { name: 'order', input: { colour: '', counts: { a: 1 }, anything: [1] } };
    const provider = await serve([{ thinking: 'Hmm.', text: 'Ordering.', calls: [call] }]);
    const [conversation, tools] = [new Conversation(), [{ name: 'order', description: '', schema: PYDANTIC }]];
    expect((await conversation.step(provider.model('chat', { model }), { tools })).calls).toEqual([call]);
    expect((await conversation.step(provider.model('chat', { model }), { tools })).text).toBe('Done.');
  });

  // Mistral's own API is known by its host, and not by a dialect.
  if (model.endsWith('latest')) return;
  test(`is refused under an alias, until its dialect is named as ${dialect}`, async () => {
    const provider = await serve([], { servedModel: model });
    const messages = [user('Hi'), user('Well?'), ...exchange('So.', 'own_1'), user('Stop.'), reply('Fine.')];
    const request = { messages, tools: [{ name: 'weather', description: '', schema: PYDANTIC }] };
    expect((await failureOf(ask(provider.model('chat', { model: 'prod' }), request))).message).toContain('"dialect"');
    expect((await ask(provider.model('chat', { model: 'prod', dialect }), request)).text).toBe('Done.');
  });
});

describe('Mistral', () => {
  test('gets its own ids back, and made-up ones that stay the same as the conversation grows', async () => {
    const provider = await serve([
      {
        calls: [
          { ...OSLO, id: 'aB3dE6gH9' },
          { ...OSLO, id: 'chatcmpl-tool-1' },
        ],
      },
      { calls: [OSLO] },
    ]);
    const conversation = new Conversation();
    for (let step = 0; step < 3; step++) await conversation.step(provider.model('chat', { model: 'mistral-small' }));
    const [, before, after] = provider.requests.map(({ body }) => callsIn(body).map(({ id }) => id));
    expect(before[0]).toBe('aB3dE6gH9');
    expect(after.slice(0, 2)).toEqual(before);
  });

  test('keeps the text beside calls, except for the models that refuse it', async () => {
    const provider = await serve();
    const messages = [user('Hi'), ...exchange('Looking.', 'a')];
    for (const model of ['mistral-large-2411', 'mistral-large-2407'])
      await ask(provider.model('chat', { model }), { messages });
    expect(provider.requests.map(({ raw }) => raw.includes('Looking.'))).toEqual([true, false]);
  });

  test('is asked for usage on vLLM, and not on its own API, which takes a PDF in its own way', async () => {
    const provider = await serve([], { servedModel: 'mistral-small-latest' });
    const attachments = [{ mediaType: 'application/pdf', data: btoa('%PDF-1.4') }];
    await ask(behind('api.mistral.ai', provider, 'ft:tuned'), {
      messages: [{ ...user('Read.'), attachments }, user('Now.')],
    });
    expect(lastBody(provider).messages[1].content).toMatchObject([{ type: 'document_url' }, { text: 'Read.\n\nNow.' }]);
    const vllm = await serve();
    expect((await ask(vllm.model('chat', { model: 'mistralai/Mistral-Small-2506' }))).usage.inputTokens).toBe(10);
  });

  test('has its rules kept on Responses, which vLLM serves too', async () => {
    const provider = await serve();
    const messages = [user('Hi'), ...exchange('', 'own_1'), user('Stop.')];
    await ask(provider.model('responses', { model: 'mistralai/Devstral-2' }), { messages });
    const [, call, , ...rest] = lastBody(provider).input;
    expect(call.call_id).toMatch(/^[a-zA-Z0-9]{9}$/);
    expect(rest.map(({ role }) => role)).toEqual(['assistant', 'user']);
  });
});

test.each(['deepseek-v4', 'kimi-k2.6'])('%s gets its own reasoning back', async (model) => {
  const provider = await serve([{ thinking: 'Hmm.', calls: [OSLO] }]);
  const conversation = new Conversation();
  for (let step = 0; step < 2; step++) await conversation.step(provider.model('chat', { model }));
  expect(lastBody(provider).messages[2].reasoning_content).toBe('Hmm.');
});

test.each([
  ['api.groq.com', 'moonshotai/kimi-k2.6'],
  ['gateway.test', 'moonshotai/kimi-k2-instruct-0905'],
  ['gateway.test', 'deepseek-r1-distill-llama-70b'],
])('Groq, at %s, is not sent a field that only the maker of %s wants', async (host, model) => {
  const provider = await serve([], { servedModel: 'any', check: checkGroq });
  expect((await ask(behind(host, provider, model), { messages: [user('Hi'), ...exchange('', 'a')] })).text).toBe(
    'Done.',
  );
});

test("Azure is sent the whole of a tool's long description, in parts that it accepts", async () => {
  const provider = await serve([], { front: azure });
  const client = new AzureOpenAI({ endpoint: provider.url, apiVersion: AZURE_API_VERSION, apiKey: CLOUD_TOKEN });
  const description = Array.from({ length: 300 }, (_, n) => `word${n}`).join(' ');
  await ask(openai({ model: 'prod', client }), { tools: [{ ...WEATHER, description }] });
  const sent = lastBody(provider).tools[0].function;
  expect(`${sent.description} ${sent.parameters.description}`).toBe(description);
});

describe('GPT-6 on Chat Completions', () => {
  test.each(['gpt-6-astra', 'gpt-6.1-sol'])('%s with tools fails unsent, and says to use Responses', async (model) => {
    const provider = await serve();
    const error = await failureOf(ask(provider.model('chat', { model })));
    expect(error).toMatchObject({ code: 'model_rejected', message: expect.stringContaining('"api" to "responses"') });
    expect([provider.requests, provider.rejections]).toEqual([[], []]);
    expect((await ask(provider.model('chat', { model }), { tools: [] })).text).toBe('Done.');
    expect((await ask(provider.model('responses', { model }))).text).toBe('Done.');
  });

  test('is sent tools with reasoning off where it takes that, and with an effort that the user set', async () => {
    const provider = await serve();
    expect((await ask(provider.model('chat', { model: 'gpt-6-sol', maxOutputTokens: 99 }))).text).toBe('Done.');
    const bridge = await serve([], { servedModel: 'any' });
    await ask(bridge.model('chat', { model: 'gpt-6-astra', params: { reasoning_effort: 'low' } }));
    expect(lastBody(bridge).reasoning_effort).toBe('low');
  });
});

describe('a dialect', () => {
  test('takes the place of a name that misleads', async () => {
    const provider = await serve([], { servedModel: 'any' });
    await ask(provider.model('chat', { model: 'gpt-6-astra', dialect: 'generic', maxOutputTokens: 99 }));
    expect(lastBody(provider)).toMatchObject({ model: 'gpt-6-astra', max_tokens: 99 });
  });

  test('can come from the environment', async () => {
    const provider = await serve([], { servedModel: 'gpt-5.4' });
    expect((await ask(modelFromEnv({ ...provider.env('chat'), LLM_DIALECT: 'GPT-5.4' }))).text).toBe('Done.');
    expect(() => modelFromEnv({ ...provider.env('messages'), LLM_DIALECT: 'claude' })).toThrow(
      'LLM_DIALECT applies only',
    );
  });

  test('that is unknown is refused, with the choices', () => {
    expect(() => openai({ model: 'm', dialect: 'llama' })).toThrow(/"dialect" must be .*"mistral"/);
    expect(() => modelFromEnv({ LLM_PROVIDER: 'openai', LLM_DIALECT: 'llama' })).toThrow(
      /LLM_DIALECT must be .*"mistral"/,
    );
  });
});
