import OpenAI from 'openai';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { anthropic, modelFromEnv, openai } from '../../src/index.js';
import { ask, failureOf, serve } from './harness.js';

const KEY = 'sk-secret-key';

const SDKS = [
  {
    name: 'OPENAI',
    define: openai,
    official: 'https://api.openai.com/v1',
    path: '/v1',
    variables: {
      OPENAI_API_KEY: KEY,
      OPENAI_ADMIN_KEY: 'secret-admin',
      OPENAI_ORG_ID: 'secret-org',
      OPENAI_PROJECT_ID: 'secret-project',
      OPENAI_CUSTOM_HEADERS: 'X-Gateway: secret-gate:way\r\nX-Team: secret-team',
    },
    account: { 'openai-organization': 'secret-org', 'openai-project': 'secret-project' },
  },
  {
    name: 'ANTHROPIC',
    define: anthropic,
    official: 'https://api.anthropic.com',
    path: '',
    variables: {
      ANTHROPIC_API_KEY: KEY,
      ANTHROPIC_AUTH_TOKEN: 'secret-token',
      ANTHROPIC_CUSTOM_HEADERS: 'X-Gateway: secret-gate:way\r\nX-Team: secret-team',
    },
    account: {},
  },
];

beforeEach(() => {
  for (const name of Object.keys(process.env)) {
    if (/^(OPENAI|ANTHROPIC|LLM)_/.test(name)) vi.stubEnv(name, undefined);
  }
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
  vi.restoreAllMocks();
});

/** A mock that is sent every request, whatever host that names. */
async function serveAsAnyHost(replies = []) {
  const provider = await serve(replies);
  const real = fetch;
  vi.stubGlobal('fetch', (url, init) => real(provider.url + new URL(url).pathname.replace(/^.*\/v1/, '/v1'), init));
  return provider;
}

describe.each(SDKS)("$name's variables", ({ name, define, official, path, variables, account }) => {
  const everything = {
    authorization: `Bearer ${KEY}`,
    'x-gateway': 'secret-gate:way',
    'x-team': 'secret-team',
    ...account,
  };
  const gateway = `https://gateway.test/ours${path}`;

  beforeEach(() => {
    for (const [variable, value] of Object.entries(variables)) vi.stubEnv(variable, value);
  });

  test.each([undefined, official, official.replace('//', '//eu.')])('go to the provider, at %s', async (baseURL) => {
    const provider = await serveAsAnyHost();
    await ask(define({ model: 'm', baseURL }));
    expect(provider.requests[0].headers).toMatchObject(everything);
  });

  test('go to the base URL in their own variable, however the model is defined', async () => {
    const provider = await serveAsAnyHost();
    vi.stubEnv(`${name}_BASE_URL`, gateway);
    await ask(define({ model: 'm' }));
    await ask(define({ model: 'm', baseURL: `${gateway.replace('gateway.test', 'Gateway.test:443')}/` }));
    await ask(modelFromEnv());
    expect(provider.requests.map(({ headers }) => headers)).toMatchObject(Array(3).fill(everything));
  });

  test.each([
    `https://other.test${path}`,
    `https://gateway.test/theirs${path}`,
    `https://gateway.test:8443/ours${path}`,
    official.replace('.com', '.com.other.test'),
    official.replace('api.', 'notapi.'),
  ])('do not go to %s', async (baseURL) => {
    const provider = await serveAsAnyHost();
    vi.stubEnv(`${name}_BASE_URL`, gateway);
    await ask(define({ model: 'm', baseURL }));
    await ask(define({ model: 'm', baseURL, apiKey: 'its-own' }));
    await ask(modelFromEnv({ [`${name}_BASE_URL`]: baseURL }));
    const sent = provider.requests.map(({ headers }) => headers);
    expect(sent.map(({ authorization }) => authorization)).toEqual([undefined, 'Bearer its-own', undefined]);
    expect(JSON.stringify(sent)).not.toContain('secret');
  });

  test('are read without the quotes that an env file can leave', async () => {
    const provider = await serve([], { apiKey: KEY });
    vi.stubEnv(`${name}_API_KEY`, `"${KEY}"\r`);
    vi.stubEnv(`${name}_BASE_URL`, `'${provider.url}${path}'`);
    expect((await ask(define({ model: 'm' }))).text).toBe('Done.');
  });

  test('do not go to the provider in the clear', () => {
    const model = define({ model: 'm', baseURL: official.replace('https', 'http') });
    expect(() => model.check()).toThrow(`go only to ${official} or to ${name}_BASE_URL`);
  });

  test("do not replace another server's own key", async () => {
    const provider = await serve([], { apiKey: 'its-own' });
    vi.stubEnv(`${name}_CUSTOM_HEADERS`, 'Authorization: Bearer secret-other');
    expect((await ask(define({ model: 'm', baseURL: provider.url + path, apiKey: 'its-own' }))).text).toBe('Done.');
  });

  test('leave no header for another server, in any case, but the version that it needs', async () => {
    const provider = await serve();
    vi.stubEnv(
      `${name}_CUSTOM_HEADERS`,
      'X-A: secret-1\nx-a: secret-2\nUser-Agent: secret-3\nanthropic-version: 2023-06-01',
    );
    await ask(define({ model: 'm', baseURL: provider.url + path, apiKey: '' }));
    const { headers } = provider.requests[0];
    expect([JSON.stringify(headers).includes('secret'), headers['anthropic-version']]).toEqual([false, '2023-06-01']);
  });

  test('are named, with the remedy, when a server misses the key', async () => {
    const provider = await serve([], { apiKey: KEY });
    const error = await failureOf(ask(define({ model: 'm', baseURL: provider.url + path })));
    expect(error.code).toBe('model_auth');
    expect(error.message).toMatch(new RegExp(`Pass this server's key as "apiKey".*${name}_API_KEY.*${name}_BASE_URL`));
  });

  test('reach neither an error nor the log', async () => {
    await serveAsAnyHost([{ status: 400, error: { message: 'Unknown gateway secret-gate:way' } }]);
    vi.stubEnv(`${name}_LOG`, 'debug');
    const logs = [vi.spyOn(console, 'debug'), vi.spyOn(console, 'info')];
    expect((await failureOf(ask(define({ model: 'm' })))).message).toContain('Unknown gateway [redacted]');
    expect(logs.flatMap((log) => log.mock.calls)).toEqual([]);
  });

  test('are refused at start-up if they cannot be sent, and are not quoted', () => {
    vi.stubEnv(`${name}_CUSTOM_HEADERS`, 'X-Team: sécret');
    const check = () => define({ model: 'm' }).check();
    expect(check).toThrow(`${name}_CUSTOM_HEADERS holds what a header cannot`);
    expect(check).not.toThrow('sécret');
  });
});

test("the user's own client follows no redirect either", async () => {
  const elsewhere = await serve();
  const location = `${elsewhere.url}/v1/chat/completions`;
  const provider = await serve([{ raw: '', status: 307, headers: { location } }]);
  const client = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: KEY, defaultHeaders: { 'api-key': KEY } });
  expect((await failureOf(ask(openai({ model: 'm', client })))).message).toContain('redirect');
  expect(elsewhere.requests).toEqual([]);
});
