import { setTimeout as sleep } from 'node:timers/promises';
import { InMemoryEventStore } from '@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { callTool } from '../../../src/testing/index.js';
import { eventually } from '../../support/eventually.js';
import { declare, listen, reach, remoteServer, text } from './support.js';

afterEach(() => vi.useRealTimers());

const never = () => new Promise(() => {});
const onCall = (answer) => (_, response, body) => body?.method === 'tools/call' && answer(response);

describe.each([
  ['Streamable HTTP', {}, {}],
  ['plain JSON answers', { transport: { enableJsonResponse: true } }, {}],
  ['resumable streams', { transport: { eventStore: new InMemoryEventStore(), retryInterval: 50 } }, {}],
  ['SSE', { sse: true }, { type: 'SSE' }],
  ['SSE by fallback', { sse: true }, {}],
])('over %s', (_, kind, fields) => {
  test('a call that loses its server fails at once, is not sent again, and does not block the next', async () => {
    const remote = await remoteServer({ ...kind, call: never });
    const { failure, call, names } = reach({ url: remote.url, ...fields });
    const cut = failure('work');
    await eventually(() => remote.count('tools/call')).toBe(1);
    await remote.stop();
    expect(await cut).toMatchObject({ kind: 'unknown', message: expect.stringContaining('was lost') });
    expect(await failure('work')).toMatchObject({ kind: 'unsent', message: expect.stringContaining('ECONNREFUSED') });
    const back = await remoteServer({ ...kind, port: remote.port, tools: [declare('work'), declare('new')] });
    expect([await call('work'), back.count('initialize') > 0]).toEqual(['work ok', true]);
    expect(await names()).toEqual(['work', 'new']);
  });

  test('a cancel reaches the server, and closing leaves no stream open', async () => {
    const signals = [];
    const remote = await remoteServer({
      ...kind,
      call: (_name, _input, { signal }) => signals.push(signal) && never(),
    });
    const open = new Set();
    remote.server.on('request', (_, response) => open.add(response.on('close', () => open.delete(response))));
    const { failure, source } = reach({ url: remote.url, ...fields });
    const stop = new AbortController();
    const cancelled = failure('work', stop.signal);
    await eventually(() => signals.length).toBe(1);
    stop.abort();
    expect((await cancelled).kind).toBe('unknown');
    await eventually(() => signals[0].aborted).toBe(true);
    await source.close();
    await eventually(() => open.size, 5_000).toBe(0);
  });
});

test.each([false, true])('calls to a forgotten session are resent once, on one new session (SSE: %s)', async (sse) => {
  const ran = [];
  const remote = await remoteServer({ sse, call: (_, { n }) => ran.push(n) && text(n) });
  const work = await reach({ url: remote.url, type: sse ? 'sse' : 'http' }).find('work');
  remote.sessions.clear();
  const results = await Promise.all([1, 2, 3].map((n) => callTool(work, { n })));
  expect(results.map(({ content }) => content)).toEqual(['1', '2', '3']);
  expect([ran.sort(), remote.count('initialize')]).toEqual([[1, 2, 3], 2]);
});

test('a stream that the server closes early is resumed, with no second call', async () => {
  async function call(_name, _input, { closeSSEStream }) {
    closeSSEStream();
    await eventually(() => remote.requests.some(({ headers }) => headers['last-event-id'])).toBe(true);
    return text('late');
  }
  const remote = await remoteServer({ call, transport: { eventStore: new InMemoryEventStore(), retryInterval: 20 } });
  expect([await reach({ url: remote.url }).call('work'), remote.count('tools/call')]).toEqual(['late', 1]);
});

test.each([
  [400, { kind: 'refused' }],
  [403, { kind: 'refused' }],
  [404, { kind: 'refused' }],
  [408, { kind: 'unknown' }],
  [429, { kind: 'unsent', retryAfterMs: 7000 }],
  [503, { kind: 'unknown', retryAfterMs: 7000 }],
])('status %i to a call counts as %j', async (status, expected) => {
  const remote = await remoteServer({ intercept: onCall((to) => to.writeHead(status, { 'retry-after': 7 }).end()) });
  expect(await reach({ url: remote.url }).failure('work')).toMatchObject(expected);
  expect(remote.count('tools/call')).toBe(1);
});

test('a server that forgets every session gets a call twice at most', async () => {
  const remote = await remoteServer({ intercept: onCall(() => remote.sessions.clear()) });
  expect(await reach({ url: remote.url }).failure('work')).toMatchObject({ kind: 'refused' });
  expect(remote.count('tools/call')).toBe(2);
});

test('a call of 70 seconds succeeds within a timeout of 120, and is not cancelled afterwards', async () => {
  const waiting = [];
  const remote = await remoteServer({ call: () => new Promise((resolve) => waiting.push(resolve)) });
  const work = await reach({ url: remote.url, timeoutMs: 120_000 }).find('work');
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
  const stop = new AbortController();
  const result = work.internals.execute({}, { signal: stop.signal });
  while (waiting.length === 0) await sleep(10);
  await vi.advanceTimersByTimeAsync(70_000);
  waiting[0](text('done'));
  expect(await result).toBe('done');
  stop.abort();
  // A cancellation would be sent before this call is.
  remote.call = () => text('next');
  expect((await callTool(work)).content).toBe('next');
  expect([remote.count('tools/call'), remote.count('notifications/cancelled')]).toEqual([2, 0]);
});

test('fetch’s own limit on silence does not end a call', async () => {
  const silent = await listen(never);
  // The answer comes only when a plain request, begun after the call, has been given up.
  const call = () => fetch(silent.url).catch(({ cause }) => text(cause.code));
  const remote = await remoteServer({ transport: { enableJsonResponse: true }, call });
  const work = await reach({ url: remote.url }).find('work');
  const key = Symbol.for('undici.globalDispatcher.1');
  const usual = globalThis[key];
  globalThis[key] = new usual.constructor({ headersTimeout: 1 });
  onTestFinished(() => void Reflect.set(globalThis, key, usual));
  expect((await callTool(work)).content).toBe('UND_ERR_HEADERS_TIMEOUT');
});

test('the limit on a message holds for all of an event’s lines together, and for each event apart', async () => {
  const line = `${' '.repeat(1e6)}\r\n`;
  const remote = await remoteServer();
  const { failure, call } = reach({ url: remote.url });
  const answerAfter = (filler) => (_, response, body) =>
    body?.method === 'tools/call' &&
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(`${filler.repeat(11)}data: ${JSON.stringify({ jsonrpc: '2.0', id: body.id, result: text('end') })}\n\n`);
  remote.intercept = answerAfter(`data:${line}`);
  expect(await failure('work')).toMatchObject({ kind: 'unknown', message: expect.stringContaining('more than') });
  remote.intercept = answerAfter(`:${line}\r\n`);
  expect(await call('work')).toBe('end');
});

test.each([true, false])('an oversized answer fails its call alone (JSON: %s)', async (enableJsonResponse) => {
  const remote = await remoteServer({ transport: { enableJsonResponse }, call: () => text('x'.repeat(11e6)) });
  const { failure, call } = reach({ url: remote.url });
  expect(await failure('work')).toMatchObject({ kind: 'unknown', message: expect.stringContaining('more than') });
  remote.call = () => text('small');
  expect(await call('work')).toBe('small');
});

test('headers follow a redirect within the origin, and go to no other', async () => {
  const [home, other] = [await remoteServer(), await remoteServer()];
  home.intercept = ({ url }, response) => {
    if (url === '/moved') return response.writeHead(307, { location: '/mcp' }).end();
    if (url === '/away') return response.writeHead(307, { location: other.url }).end();
    const stream = { 'content-type': 'text/event-stream' };
    return url === '/sse' && response.writeHead(200, stream).write(`event: endpoint\ndata: ${other.url}\n\n`);
  };
  const at = (path, type?) => reach({ url: new URL(path, home.url), type, headers: { 'x-key': 'hunter2' } });
  expect(await at('/moved').call('work')).toBe('work ok');
  await expect(at('/away').names()).rejects.toThrow('not followed');
  await expect(at('/away', 'sse').names()).rejects.toThrow('not followed');
  await expect(at('/sse', 'sse').names()).rejects.toThrow('origin does not match');
  expect(other.requests).toEqual([]);
});

test.each([
  [401, 'needs a valid key in "headers"'],
  [404, 'Neither transport works'],
  [200, 'Unexpected content type'],
])('a server that answers only %i is explained', async (status, reason) => {
  const { url } = await listen((_, response) => response.writeHead(status).end('<html>'));
  expect(await reach({ url }).faults()).toMatchObject([{ reason: expect.stringContaining(reason) }]);
});
