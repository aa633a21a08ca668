import { describe, expect, test } from 'vitest';
import { openApiTools } from '../../src/index.js';
import { attempt, documentOf, reply, send, serve, single } from '../sources/openapi/support.js';

const resolver = async () => ['127.0.0.1'];
const REFUSAL = /is not a public address.*"allow"/;
const serving = (value) => serve(reply(200, {}, JSON.stringify(value)));
const toolsAt = (spec, options = {}) => openApiTools({ spec, resolver, ...options }).operations();

describe('an API’s redirect', () => {
  test.for(['127.0.0.1', 'inner.test'])('to another private origin, %s, is followed only if allowed', async (host) => {
    const inner = await serve();
    const answer = reply(302, { location: inner.url.replace('127.0.0.1', host) });
    const refused = await send(single('GET /a'), {}, { answer, resolver });
    expect([refused.kind, refused.text, inner.requests]).toEqual(['refused', expect.stringMatching(REFUSAL), []]);
    expect((await send(single('GET /a'), {}, { answer, resolver, allow: [host] })).kind).toBe('result');
    expect(inner.requests).toHaveLength(1);
  });

  test('within its own private origin is followed', async () => {
    const answer = (response, { url }) => (url === '/a' ? reply(302, { location: '/b' })(response) : response.end('b'));
    expect(await send(single('GET /a'), {}, { answer })).toMatchObject({
      kind: 'result',
      text: expect.stringMatching(/b$/),
    });
  });
});

describe('a downloaded document', () => {
  test('cannot redirect to another private origin', async () => {
    const inner = await serving(single('GET /a'));
    const { url } = await serve(reply(302, { location: inner.url }));
    await expect(toolsAt(url)).rejects.toThrow(REFUSAL);
    expect(inner.requests).toEqual([]);
  });

  test('cannot name another private origin as its server, as the user’s own document can', async () => {
    const inner = await serve();
    const document = single('POST /a', {}, { servers: [{ url: inner.url }] });
    const { url } = await serving(document);
    const outcome = async (...given) => attempt((await toolsAt(...given))[0]);
    expect(await outcome(url)).toMatchObject({ kind: 'refused', text: expect.stringMatching(REFUSAL) });
    expect(inner.requests).toEqual([]);
    for (const given of [[document], [url, { baseUrl: inner.url }], [url, { allow: ['127.0.0.1'] }]]) {
      expect((await outcome(...given)).kind).toBe('result');
    }
  });

  test('cannot name such a server through a reference in the user’s own document', async () => {
    const inner = await serve();
    const { url } = await serving({ get: { operationId: 'op', servers: [{ url: inner.url }] } });
    const [tool] = await toolsAt(documentOf({ '/a': { $ref: `${url}/item.json` } }), { allowRefs: [url] });
    expect([(await attempt(tool)).text, inner.requests]).toEqual([expect.stringMatching(REFUSAL), []]);
  });

  test('cannot refer, or redirect a reference, to another private origin', async () => {
    const inner = await serving({ get: { operationId: 'inner' } });
    const paths = { '/a': { get: { operationId: 'own' } }, '/b': { $ref: inner.url }, '/c': { $ref: 'moved' } };
    const { url } = await serve((response, request) =>
      request.url === '/moved'
        ? reply(302, { location: inner.url })(response)
        : response.end(JSON.stringify(documentOf(paths))),
    );
    expect((await toolsAt(`${url}/api`, { allowRefs: [url] })).map(({ name }) => name)).toEqual(['own']);
    expect(inner.requests).toEqual([]);
  });
});
