import { inspect } from 'node:util';
import Anthropic from '@anthropic-ai/sdk';
import OpenAI, { AzureOpenAI } from 'openai';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { anthropic } from '../../src/models/anthropic.js';
import { modelFromEnv } from '../../src/models/from-env.js';
import type { Model } from '../../src/models/model.js';
import { type OpenAIOptions, openai } from '../../src/models/openai.js';
import { FORMATS, type Wire } from '../support/providers/index.js';
import { ask, failureOf, lastBody, serve } from './harness.js';

const KEY = 'sk-test-0123456789abcdef';

const pawlError = (code: string, words: string) =>
  expect.objectContaining({ name: 'PawlError', code, message: expect.stringContaining(words) });

beforeEach(() => {
  for (const name of Object.keys(process.env)) {
    if (/^(OPENAI|ANTHROPIC|LLM)_/.test(name)) vi.stubEnv(name, undefined);
  }
});
afterEach(() => void vi.unstubAllEnvs());

describe('options', () => {
  test.each<[Wire, string]>([
    [{ model: '' }, '"model" must be'],
    [{ maxTokens: 5 }, '"maxTokens" is not one of the fields'],
    [{ api: 'completions' }, '"api" must be'],
    [{ attempts: 0 }, '"attempts" must be'],
    [{ idleTimeoutMs: 2 ** 31 }, '"idleTimeoutMs" must be'],
    [{ baseURL: 'localhost:8080' }, '"baseURL" must be'],
    [{ baseURL: `http://me:${KEY}@localhost` }, 'no user name, password or query'],
    [{ headers: { 'x-key': `${KEY}\n` } }, '"headers" must be'],
    [{ headers: new Headers({ 'x-key': KEY }) }, '"headers" must be'],
    [{ client: {} }, '"client" must be'],
    [{ client: new OpenAI({ apiKey: KEY }), apiKey: KEY }, 'on that client'],
    [{ params: { store: true } }, 'may not set "store"'],
    [{ params: { max_tokens: 5 } }, 'Use "maxOutputTokens"'],
  ])('refuses case %#, quoting no secret', (options: Partial<OpenAIOptions>, words) => {
    const define = () => openai({ model: 'm', ...options });
    expect(define).toThrow(pawlError('invalid_definition', words));
    expect(define).not.toThrow(KEY);
  });

  test.each(FORMATS)('%s sends params, headers and the key, and shows none of them', async (format) => {
    const provider = await serve([], { apiKey: KEY });
    const params = { metadata: { team: 'a' }, model: undefined };
    const model = provider.model(format, { apiKey: ` ${KEY}\n`, headers: { 'x-gateway': KEY }, params, attempts: 3 });
    await ask(model);
    expect(lastBody(provider)).toMatchObject({ metadata: { team: 'a' }, model: 'mock-model' });
    expect(provider.requests[0]?.headers['x-gateway']).toBe(KEY);
    expect(JSON.stringify(model)).toMatch(/^{"name":"mock-model","provider":"(openai|anthropic)","attempts":3}$/);
    expect(inspect(model, { depth: null, showHidden: true })).not.toContain(KEY);
  });

  test.each(FORMATS)('%s needs no key for a local server, and sends none', async (format) => {
    const provider = await serve();
    const model = provider.model(format, { apiKey: undefined });
    model.check?.();
    await ask(model);
    expect(provider.requests[0]?.headers).not.toHaveProperty('authorization');
  });

  test.each([
    [openai, 'OPENAI_API_KEY'],
    [anthropic, 'ANTHROPIC_API_KEY'],
  ])(
    "needs a key for the provider's own host, which may be set after the definition (%#)",
    async (define, variable) => {
      const model = define({ model: 'm' });
      expect(() => model.check?.()).toThrow(pawlError('missing_key', variable));
      vi.stubEnv(variable, 'two\nlines');
      expect(() => model.check?.()).toThrow(pawlError('missing_key', 'line break'));
      vi.stubEnv(variable, KEY);
      expect(() => model.check?.()).not.toThrow();
    },
  );

  test('a request with an unusable key fails for good, and is never sent', async () => {
    const provider = await serve();
    expect((await failureOf(ask(provider.model('chat', { apiKey: 'two\nlines' })))).code).toBe('model_auth');
    expect(provider.requests).toEqual([]);
  });

  test("speaks Responses to OpenAI's own host, and Chat Completions to any other", async () => {
    const provider = await serve();
    // This client's requests never reach the host that it names: its fetch sends them to the mock.
    const toMock: typeof fetch = (url, init) => fetch(provider.url + new URL(String(url)).pathname, init);
    await ask(openai({ model: 'm', client: new OpenAI({ apiKey: KEY, fetch: toMock }) }));
    await ask(openai({ model: 'm', baseURL: `${provider.url}/v1` }));
    expect(provider.requests.map((request) => request.format)).toEqual(['responses', 'chat']);
  });
});

describe("the user's own client", () => {
  const retrying = { apiKey: KEY, maxRetries: 5 };

  test.each<[string, (url: string) => Model]>([
    ['OpenAI', (url) => openai({ model: 'm', client: new OpenAI({ ...retrying, baseURL: `${url}/v1` }) })],
    ['Anthropic', (baseURL) => anthropic({ model: 'm', client: new Anthropic({ ...retrying, baseURL }) })],
    [
      'AzureOpenAI',
      (url) => {
        const client = new AzureOpenAI({ ...retrying, baseURL: `${url}/v1`, apiVersion: 'v1' });
        return openai({ model: 'm', client, api: 'responses' });
      },
    ],
  ])('%s is used, with its retries off and its key hidden', async (_, define) => {
    const provider = await serve([{ status: 500, error: { message: `Failed for ${KEY}` } }]);
    const model = define(provider.url);
    expect((await failureOf(ask(model))).message).toContain('Failed for [redacted]');
    expect(provider.requests).toHaveLength(1);
    expect((await ask(model)).text).toBe('Done.');
  });

  test('cannot outlast the idle deadline while it fetches its key', async () => {
    const provider = await serve();
    const client = new OpenAI({ baseURL: provider.url, apiKey: () => new Promise(() => {}) });
    expect((await failureOf(ask(openai({ model: 'm', client, idleTimeoutMs: 50 })))).message).toContain('silent');
  });
});

describe('modelFromEnv', () => {
  test.each(FORMATS)('reaches a server that speaks %s', async (format) => {
    const provider = await serve([], { apiKey: KEY });
    await ask(modelFromEnv(provider.env(format)) as Model);
    expect(provider.requests).toMatchObject([{ format, body: { model: 'mock-model' } }]);
  });

  test.each<[Record<string, string>, RegExp]>([
    [{ LLM_PROVIDER: ' OpenAI\r' }, /^gpt-/],
    [{ LLM_PROVIDER: 'anthropic', OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: KEY }, /^claude-/],
    [{ OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: '', LLM_PROVIDER: '' }, /^gpt-/],
    [{ ANTHROPIC_AUTH_TOKEN: KEY }, /^claude-/],
    [{ OPENAI_BASE_URL: 'http://localhost:8080/v1', LLM_MODEL: ' qwen3 ' }, /^qwen3$/],
  ])('picks a model from %j', (env, name) => {
    expect(modelFromEnv(env)?.name).toMatch(name);
  });

  test.each([{}, { LLM_PROVIDER: ' ', OPENAI_API_KEY: '' }, { LLM_MODEL: 'm' }])('finds no provider in %j', (env) => {
    expect(modelFromEnv(env)).toBeUndefined();
  });

  test.each([
    [{ LLM_PROVIDER: 'gemini' }, 'LLM_PROVIDER must be "openai" or "anthropic"'],
    [{ LLM_PROVIDER: 'openai', LLM_API: 'messages' }, 'LLM_API must be "responses" or "chat"'],
    [{ LLM_PROVIDER: 'anthropic', LLM_API: 'chat' }, 'LLM_API applies only to OpenAI'],
    [{ OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: KEY }, 'OPENAI_API_KEY and ANTHROPIC_API_KEY are both set'],
    [{ OPENAI_BASE_URL: 'localhost:8080' }, 'OPENAI_BASE_URL must be an http or https URL'],
  ])('refuses %j', (env, words) => {
    expect(() => modelFromEnv(env)).toThrow(pawlError('invalid_definition', words));
  });

  test('reads only the environment that it is given', () => {
    vi.stubEnv('OPENAI_API_KEY', KEY);
    const model = modelFromEnv({ LLM_PROVIDER: 'openai' });
    expect(() => model?.check?.()).toThrow(pawlError('missing_key', 'OPENAI_API_KEY'));
  });
});
