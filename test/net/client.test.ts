import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { readAtMost } from '../../src/net/body.js';
import { exchange } from '../../src/net/client.js';
import { isHeader, someHeaders } from '../../src/net/headers.js';
import { reply, serve } from '../sources/openapi/support.js';

function ask(url: string, method = 'GET') {
  return exchange(
    { method, url: new URL(url), headers: {} },
    {
      guard: { allow: ['127.0.0.1'] },
      signal: new AbortController().signal,
      maxBytes: 10,
      follow: ({ location, from }) => ({ ...from, url: new URL(location, from.url) }),
    },
  );
}

test('a failure says whether any server has seen the request', async () => {
  const closed = await serve();
  await closed.stop();
  const resetting = await serve((response) => response.socket.resetAndDestroy());
  const redirecting = await serve(reply(307, { location: closed.url }));
  await expect(ask(closed.url)).rejects.toMatchObject({ kind: 'unconnected', wasSent: false });
  await expect(ask(resetting.url)).rejects.toMatchObject({ kind: 'unanswered', wasSent: true });
  await expect(ask(redirecting.url)).rejects.toMatchObject({ kind: 'unconnected', wasSent: true });
});

test('a redirect is followed without waiting for its body', async () => {
  const { url } = await serve((response, request) =>
    request.url === '/' ? response.writeHead(302, { location: '/b' }).write('never ends') : response.end('b'),
  );
  expect(await ask(url)).toMatchObject({ isRedirected: true, bytes: Buffer.from('b') });
});

test.for([
  ['HEAD', 200],
  ['GET', 304],
])('a %s that gets %i has lost no body, whatever length it is told', async ([method, status]) => {
  const { url } = await serve(reply(status, { 'content-length': 1_000 }));
  expect((await ask(url, method)).loss).toBeUndefined();
});

test('a Content-Encoding that names no compression is ignored', async () => {
  const { url } = await serve(reply(200, { 'content-encoding': 'UTF-8' }, 'plain'));
  expect((await ask(url)).bytes).toEqual(Buffer.from('plain'));
});

test('a stream is read up to its limit, and no further', async () => {
  const stream = () => Readable.from([Buffer.from('ab'), Buffer.from('c')]);
  expect([await readAtMost(stream(), 3), await readAtMost(stream(), 2)]).toEqual([Buffer.from('abc'), undefined]);
});

test('a header is a token and one line of ASCII', () => {
  expect(isHeader('X-Id', 'a\tb c')).toBe(true);
  for (const value of ['a\r\nb', 'é', '\0', 7]) expect(isHeader('x-id', value)).toBe(false);
  for (const name of ['', 'a b', 'a:']) expect(isHeader(name, 'x')).toBe(false);
  expect([{ a: 'b' }, new Headers(), new Map()].map(someHeaders.accepts)).toEqual([true, false, false]);
});
