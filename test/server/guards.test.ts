import { once } from 'node:events';
import { get, Server } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterEach, expect, vi } from 'vitest';
import { connect, PawlError } from '../../src/client/index.js';
import { agent, directoryStore } from '../../src/index.js';
import { createHandler, serve } from '../../src/server/index.js';
import { gate, test } from '../support/harness.js';
import { openApi, refusal } from './support.js';

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

test('without keys, an address beyond loopback is refused before anything listens', async ({ bench: { pawl } }) => {
  const listen = vi.spyOn(Server.prototype, 'listen').mockImplementation(() => {
    throw new Error('Not in a test.');
  });
  for (const host of ['0.0.0.0', '::', '192.0.2.1', 'localhost.example', '127.0.0.1.example'])
    await expect(serve({ pawl, host, apiKeys: [] })).rejects.toThrow(/With no keys/);
  expect(listen).not.toHaveBeenCalled();

  await expect(serve({ pawl })).rejects.toThrow('Cannot listen on 127.0.0.1:8787 (Not in a test.)');
  await expect(serve({ pawl, host: '0.0.0.0', apiKeys: ['k'] })).rejects.toThrow(/Cannot listen on 0.0.0.0/);
});

test('unusable options are refused, and no key is quoted', async ({ bench: { pawl } }) => {
  for (const [options, pattern] of [
    [{ apiKeys: [''] }, /apiKeys\[0\]: "key" must be/],
    [{ apiKeys: [undefined] }, /apiKeys\[0\]/],
    [{ apiKeys: ['s3cret', { key: 's3cret', role: 'caller' }] }, /twice/],
    [{ apiKeys: [{ key: 's3cret' }] }, /"role" must be/],
    [{ apiKeys: [{ key: 's3cret', role: 'caller', tenantId: 'a' }] }, /"tenantId" is not one of/],
    [{ apiKey: 's3cret' }, /"apiKey" is not one of/],
    [{ limits: { depth: 0 } }, /"depth" must be/],
    [{ temporalUiUrl: 'javascript:1' }, /"temporalUiUrl" must be/],
  ]) {
    const { message } = await serve({ pawl, port: 0, ...options }).catch((error) => error);
    expect(message).toMatch(pattern);
    expect(message).not.toContain('s3cret');
  }
});

test('an agent with no model of its own offers the environment’s, read when the server starts', async ({ bench }) => {
  const agents = [agent({ name: 'first' }), 'second'];
  vi.stubEnv('LLM_PROVIDER', 'openai').stubEnv('LLM_MODEL', 'from-env');
  const { openai } = await openApi(bench, undefined, { agents });
  expect((await openai.models.list()).data.map(({ id }) => id)).toEqual(['first', 'second', 'from-env']);
});

test('other sites cannot post, nor reach a server with no keys by a name of their own', async ({ bench }) => {
  const api = await openApi(bench);
  const post = (headers) => api.post('/v1/runs/none/cancel', {}, headers);
  for (const headers of [
    { 'sec-fetch-site': 'cross-site' },
    { 'sec-fetch-site': 'same-site', origin: api.url },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
  ]) {
    expect(await post(headers)).toMatchObject(refusal(403, 'cross_site'));
  }
  for (const headers of [{ origin: api.url }, { 'sec-fetch-site': 'same-origin', origin: 'https://proxy.example' }])
    expect(await post(headers)).toMatchObject(refusal(404, 'unknown_run'));
  expect(await post({ 'content-type': 'text/plain' })).toMatchObject(refusal(415, 'unsupported_media_type'));
  const preflight = await api.send('/v1/runs', { method: 'OPTIONS', headers: { origin: 'https://other.example' } });
  expect(preflight.headers.has('access-control-allow-origin')).toBe(false);

  const statusAs = async (host) =>
    (await once(get(`${api.url}/v1/me`, { headers: { host } }), 'response'))[0].resume().statusCode;
  expect(await Promise.all(['other.example', 'localhost:1', '[::1]:1'].map(statusAs))).toEqual([403, 200, 200]);
});

test('a body that is too large or too deep is refused, with or without a stated length', async ({ bench }) => {
  const api = await openApi(bench, undefined, { limits: { bodyBytes: 100_000 } });
  const chunked = async (input) => {
    const body = new Blob([JSON.stringify({ input })]).stream();
    const headers = { 'content-type': 'application/json' };
    return (await api.send('/v1/runs', { method: 'POST', headers, body, duplex: 'half' })).status;
  };
  expect(await api.post('/v1/runs', { input: 'x'.repeat(100_000) })).toMatchObject(refusal(413, 'body_too_large'));
  expect([await chunked('Go.'), await chunked('x'.repeat(100_000))]).toEqual([201, 413]);
  const deep = `{"input":"Go.","context":${'['.repeat(40_000)}${']'.repeat(40_000)}}`;
  expect(await api.post('/v1/runs', deep)).toMatchObject(refusal(400, 'invalid_argument', /100 levels/));
});

test('by default, a body can hold nearly all the input that a store allows', async ({ bench }) => {
  const pawl = await connect({ ...bench.settings, store: directoryStore(await bench.tempDir()) });
  bench.cleanups.push(pawl.close);
  const api = await openApi(bench, undefined, { pawl });
  const attachments = [{ mediaType: 'application/pdf', data: 'A'.repeat(15_900_000) }];
  expect((await api.post('/v1/runs', { input: [{ role: 'user', content: '', attachments }] })).status).toBe(201);
  expect(await api.post('/v1/runs', ' '.repeat(32_000_001))).toMatchObject(refusal(413, 'body_too_large'));
});

test('each key has a rate of its own, and is told when to come back', async ({ bench }) => {
  const api = await openApi(bench, undefined, { apiKeys: ['a', 'b'], limits: { requestsPerMinute: 2 } });
  vi.useFakeTimers({ toFake: ['Date'] });
  const me = (key) => api.as(key).get('/v1/me');
  const responses = [await me('a'), await me('a'), await me('a'), await me('b')];
  expect(responses).toMatchObject([{ status: 200 }, { status: 200 }, refusal(429, 'rate_limited'), { status: 200 }]);
  expect(responses[2].headers.get('retry-after')).toBe('60');
  vi.advanceTimersByTime(60_000);
  expect((await me('a')).status).toBe(200);
});

test('a request that has had its 503 starts nothing when Temporal comes back', async ({ bench }) => {
  const [isBack, start] = [gate(), vi.fn()];
  const info = () => isBack.then(() => Promise.reject(new PawlError('unknown_run', 'None.')));
  const internals = { ...bench.pawl.internals, confined: () => ({ start }) };
  const pawl = { ...bench.pawl, internals, get: () => ({ info }) };
  const api = await openApi(bench, undefined, { pawl, limits: { temporalMs: 1 } });
  expect(await api.post('/v1/runs', { input: 'Go.' })).toMatchObject(refusal(503, 'temporal_unreachable'));
  isBack.open();
  await nextTurn();
  expect(start).not.toHaveBeenCalled();
});

test('a wrapper of the client that the server would go past is refused', async ({ bench }) => {
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  const authenticate = () => ({ role: 'caller', tenant: 'acme' });
  for (const method of ['start', 'session'])
    expect(() => createHandler({ pawl: { ...bench.pawl, [method]: vi.fn() }, authenticate })).toThrow(/a wrapper/);

  const tenant = (name) => ({ ...bench.pawl.tenant(name), start: vi.fn() });
  const handle = createHandler({ pawl: { ...bench.pawl, tenant }, authenticate });
  const body = JSON.stringify({ agent: 'tester', id: 'wrapped', input: 'Go.' });
  const headers = { 'content-type': 'application/json' };
  const response = await handle(new Request('https://app.example/v1/runs', { method: 'POST', headers, body }));
  expect(response.status).toBe(500);
  expect(logged.mock.calls.flat().join(' ')).toContain('a wrapper');
  await expect(bench.pawl.tenant('acme').get('wrapped').info()).rejects.toMatchObject({ code: 'unknown_run' });
  logged.mockRestore();
});

test('createHandler takes its rights from a login, under any path, and hides the login’s faults', async ({ bench }) => {
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  const logins = { ann: { role: 'caller', user: 'ann' }, typo: { role: 'admin', tenantId: 'acme' } };
  async function authenticate({ headers }) {
    if (headers.get('cookie') === 'broken') throw new Error('postgres://s3cret');
    return logins[headers.get('cookie')];
  }
  const handle = createHandler({ pawl: bench.pawl, authenticate, basePath: '/tools/pawl' });
  const send = (path, cookie = '', init = {}) =>
    handle(
      new Request(`https://app.example/tools/pawl${path}`, {
        headers: { cookie, 'content-type': 'application/json' },
        ...init,
      }),
    );

  expect(await (await send('/v1/me', 'ann')).json()).toEqual({ role: 'caller', by: 'ann', user: 'ann' });
  const start = (body) => send('/v1/runs', 'ann', { method: 'POST', body: JSON.stringify(body) });
  const { id } = await (await start({ agent: 'any', input: 'Go.' })).json();
  expect(await bench.pawl.get(id).info()).toMatchObject({ agent: 'any', user: 'ann' });
  expect((await (await start({ input: 'Go.' })).json()).error.message).toMatch(/no default agent/);
  const others = await Promise.all([send('/'), send('/v1/me'), send('/v1/me', 'typo'), send('/nothing')]);
  expect(others.map(({ status }) => status)).toEqual([200, 401, 500, 404]);
  expect((await send('')).headers.get('location')).toBe('pawl/');
  expect((await (await send('/openapi.json')).json()).servers).toEqual([{ url: '/tools/pawl' }]);

  expect(await (await send('/v1/me', 'broken')).text()).not.toMatch(/s3cret|\.ts/);
  expect(logged.mock.lastCall[1].message).toContain('s3cret');
});
