import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { attempt, reply, send, serve, single, taking, toolsOf } from './support.js';

const answered = (method, answer, options = {}) => send(single(`${method} /a`), {}, { answer, ...options });
const reset = (response) => response.socket.resetAndDestroy();
const cutShort = (status) => (response) =>
  response.writeHead(status, { 'content-length': 100 }).write('{"a":', () => response.socket.end());

test.each([
  ['JSON with a long id', reply(200, {}, '{"id":12345678901234567890}'), '{"id":12345678901234567890}'],
  ['no content', reply(204), '[The API answered 204 No Content, with no body.]'],
  ['a job', reply(202, { location: '/jobs/1' }, 'x'), '[The API answered 202 Accepted.]\n[Location: /jobs/1]\nx'],
  ['a page', reply(200, { link: '</1>; rel="prev", </3>; rel="next"' }, '[]'), '[Next page: /3]\n[]'],
  ['Latin-1', reply(200, { 'content-type': 'text/csv; charset=latin1' }, Buffer.from('é', 'latin1')), 'é'],
  ['a BOM', reply(200, {}, '\ufeff{}'), '{}'],
  ['gzip', reply(200, { 'content-encoding': 'gzip' }, gzipSync('hi')), 'hi'],
  ['deflate', reply(200, { 'content-encoding': 'deflate' }, deflateSync('hi')), 'hi'],
  ['Brotli', reply(200, { 'content-encoding': 'br' }, brotliCompressSync('hi')), 'hi'],
  [
    'a picture',
    reply(200, { 'content-type': 'image/png' }, Buffer.from([0x89, 0x50, 0])),
    '[This is binary data (image/png, 3 bytes), which cannot be shown.]',
  ],
])('the model can read %s', async (_, answer, text) => {
  expect(await answered('GET', answer)).toMatchObject({ kind: 'result', text });
});

test('HEAD gives the headers that describe the resource', async () => {
  expect((await answered('HEAD', reply(200, { etag: '"1"' }))).text).toContain('[ETag: "1"]');
});

test('JSON is asked for where the document offers a choice', async () => {
  const responses = { 200: { content: { 'application/xml': {}, 'application/vnd.shop+json': {} } } };
  expect((await send(single('GET /a', { responses }))).headers.accept).toBe('application/vnd.shop+json, */*;q=0.1');
});

test.each([404, 500])('a %i reaches the model with its status and a bounded body', async (status) => {
  const { text } = await answered('GET', reply(status, {}, `No such order. ${'é'.repeat(100_000)}`));
  expect(text).toMatch(new RegExp(`^The API answered ${status} [A-Za-z ]+\\.\nNo such order\\.`));
  expect(Buffer.byteLength(text)).toBeLessThan(1_600);
});

test.each([
  ['400', reply(400), 'refused', 'refused'],
  ['401', reply(401), 'refused', 'refused'],
  ['408', reply(408), 'retry', 'unknown'],
  ['429', reply(429), 'unsent', 'unsent'],
  ['500', reply(500), 'retry', 'refused'],
  ['502', reply(502), 'retry', 'unknown'],
  ['503', reply(503), 'retry', 'refused'],
  ['504', reply(504), 'retry', 'unknown'],
  ['a reset', reset, 'retry', 'unknown'],
  ['what is not HTTP', (response) => response.socket.end('hello\r\n\r\n'), 'retry', 'unknown'],
  ['a 200 that is cut short', cutShort(200), 'retry', 'result'],
  ['a 500 that is cut short', cutShort(500), 'retry', 'unknown'],
])('after %s, what may be repeated and what may not each end as they should', async (_, answer, safe, unsafe) => {
  const calls = [['GET'], ['PUT', { idempotent: true }], ['POST'], ['PUT'], ['PATCH'], ['DELETE']];
  const ends = await Promise.all(calls.map(([method, options]) => answered(method, answer, options)));
  expect(ends.map(({ kind }) => kind)).toEqual([safe, safe, unsafe, unsafe, unsafe, unsafe]);
  expect(ends.map(({ requests }) => requests.length)).toEqual([1, 1, 1, 1, 1, 1]);
});

test('the model is told when a call that failed may have taken effect, or has', async () => {
  expect((await answered('POST', reply(500))).text).toContain('may have taken effect');
  expect((await answered('POST', reply(422))).text).not.toContain('may have taken effect');
  expect((await answered('POST', cutShort(201))).text).toContain('The call has run, so do not repeat it.');
});

test('Retry-After may be seconds or a date, and counts up to an hour', async () => {
  const waitFor = async (after) => (await answered('GET', reply(429, { 'retry-after': after }))).retryAfterMs;
  const tomorrow = new Date(Date.now() + 86_400_000).toUTCString();
  expect(await Promise.all(['7', tomorrow, 'soon'].map(waitFor))).toEqual([7_000, 3_600_000, undefined]);
});

test('a failed TLS handshake is known to have sent nothing, and the error holds no URL', async () => {
  const { url, requests } = await serve();
  const [tool] = await toolsOf(single('POST /private'), { baseUrl: url.replace('http', 'https') });
  const { kind, text } = await attempt(tool);
  expect([kind, requests]).toEqual(['unsent', []]);
  expect(text).toMatch(/^No connection to 127\.0\.0\.1:\d+ could be made \(\w+\)\.$/);
});

test('a refused connection is known to have sent nothing', async () => {
  const { url, stop } = await serve();
  await stop();
  const [tool] = await toolsOf(single('POST /a'), { baseUrl: url });
  expect(await attempt(tool)).toMatchObject({ kind: 'unsent', text: expect.stringContaining('ECONNREFUSED') });
});

test.each([
  ['plain', {}, (bytes) => bytes],
  ['compressed', { 'content-encoding': 'gzip' }, gzipSync],
])('a %s body over the limit is not kept', async (_, headers, pack) => {
  const answer = reply(200, headers, pack(Buffer.alloc(10_000_001, 'a')));
  expect(await answered('GET', answer)).toMatchObject({
    kind: 'refused',
    text: expect.stringContaining('Ask for less'),
  });
  expect(await answered('POST', answer)).toMatchObject({ kind: 'result', text: expect.stringContaining('has run') });
});

test.each([
  ['headers', () => {}],
  ['body', (response) => response.write('{')],
])('an abort while waiting for the %s ends the call and its connection', async (_, begin) => {
  const controller = new AbortController();
  let closed: Promise<unknown>;
  const answer = (response) => {
    closed = new Promise((resolve) => response.on('close', resolve));
    begin(response);
    setImmediate(() => controller.abort(new Error('Stopped.')));
  };
  const end = await answered('POST', answer, { ctx: { signal: controller.signal } });
  await closed;
  expect(end).toMatchObject({ kind: 'unknown', text: 'Stopped.' });
});

test.each([
  [303, {}, 'result', 1],
  [302, {}, 'result', 1],
  [307, {}, 'refused', 1],
  [301, { idempotent: true }, 'refused', 1],
  [307, { idempotent: true }, 'result', 2],
])('a POST that gets %i, with %j, is %s after %i requests', async (status, options, kind, count) => {
  const answer = (response, { url }) => reply(url === '/a' ? status : 200, { location: '/b' })(response);
  const end = await send(single('POST /a', taking({})), { body: [1] }, { answer, ...options });
  expect(end).toMatchObject({ kind, requests: Array(count).fill({ method: 'POST', body: '[1]' }) });
  expect(end.text).toContain('[Location: /b]');
});

test('a loop of redirects ends, and only web URLs are followed', async () => {
  const loop = await answered('GET', reply(302, { location: '/a' }));
  expect([loop.kind, loop.requests.length]).toEqual(['refused', 6]);
  expect((await answered('GET', reply(302, { location: 'data:,hi' }))).text).toContain('was not followed');
});
