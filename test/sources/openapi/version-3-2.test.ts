import { expect, test } from 'vitest';
import { documentOf, namesOf, reply, STRING, send, single, taking, toolsOf } from './support.js';

const FORM = 'application/x-www-form-urlencoded';
const specOf = (route, operation?, rest = {}) => single(route, operation, { version: '3.2.0', ...rest });
const bodyIn = (mediaType, media) => ({ requestBody: { content: { [mediaType]: media } } });
const wholeQuery = (mediaType, media = {}) => ({
  parameters: [{ name: 'q', in: 'querystring', content: { [mediaType]: media } }],
});

test('QUERY is sent with its body, and is safe to repeat', async () => {
  const sent = await send(specOf('QUERY /a', taking({})), { body: { a: 1 } });
  expect(sent).toMatchObject({
    method: 'QUERY',
    body: '{"a":1}',
    tool: { internals: { policy: { atMostOnce: false } } },
  });
});

test('QUERY is not sent again to where a 303 points', async () => {
  const answer = reply(303, { location: '/results/1' });
  const { text, requests } = await send(specOf('QUERY /a', taking({})), { body: {} }, { answer });
  expect([text, requests.length]).toEqual([expect.stringContaining('[Location: /results/1]'), 1]);
});

test('an additional operation is a tool that runs at most once, and can be chosen by its method', async () => {
  const spec = documentOf({ '/a': { additionalOperations: { COPY: {} }, get: {} } }, { version: '3.2.0' });
  expect(await namesOf(spec)).toEqual(['get_a', 'copy_a']);
  const { method, tool } = await send(spec, {}, { operations: { methods: ['copy'] } });
  expect([method, tool.internals.policy.atMostOnce]).toEqual(['COPY', true]);
});

test.each([
  [FORM, { encoding: { b: { explode: false } } }, { a: 'x + y', b: [1, 2] }, '/a?a=x%20%2B%20y&b=1,2'],
  ['application/json', {}, { a: [1] }, '/a?%7B%22a%22%3A%5B1%5D%7D'],
  ['application/jsonpath', { schema: STRING }, '$.a&b', '/a?%24.a%26b'],
])('a parameter may be the whole query, as %s', async (mediaType, media, q, url) => {
  expect((await send(specOf('GET /a', wholeQuery(mediaType, media)), { q })).url).toBe(url);
});

test('the whole query cannot take the place of a key', async () => {
  const components = { securitySchemes: { key: { type: 'apiKey', in: 'query', name: 'key' } } };
  const spec = specOf('GET /a', wholeQuery(FORM), {
    components,
    security: [{ '#/components/securitySchemes/key': [] }],
  });
  const options = { credentials: { key: 'hunter2' } };
  expect((await send(spec, { q: { a: 1 } }, options)).url).toBe('/a?a=1&key=hunter2');
  expect(await send(spec, { q: { KEY: 'mine' } }, options)).toMatchObject({ kind: 'refused', requests: [] });
});

test('a cookie in the cookie style is sent unescaped, or refused', async () => {
  const spec = specOf('GET /a', { parameters: [{ name: 'c', in: 'cookie', style: 'cookie' }] });
  expect((await send(spec, { c: { a: 'x%2C/y', b: 1 } })).headers.cookie).toBe('a=x%2C/y; b=1');
  expect(await send(spec, { c: 'a; admin=1' })).toMatchObject({ kind: 'refused', requests: [] });
});

test.each([
  ['application/jsonl', '{"a":"x"}\n{}\n'],
  ['application/json-seq', '\x1e{"a":"x"}\n\x1e{}\n'],
])('a shared media type with an item’s schema takes a list, written as %s', async (mediaType, written) => {
  const components = { mediaTypes: { Rows: { itemSchema: { properties: { a: STRING } } } } };
  const spec = specOf('POST /a', bodyIn(mediaType, { $ref: '#/components/mediaTypes/Rows' }), { components });
  expect(await send(spec, { body: [{ a: 'x' }, {}] })).toMatchObject({
    body: written,
    headers: { 'content-type': mediaType },
  });
  expect(await send(spec, { body: [{ a: 1 }] })).toMatchObject({ kind: 'invalid' });
});

test('parts may be told apart by their position', async () => {
  const media = {
    schema: { type: 'array', prefixItems: [{ type: 'object' }], items: {} },
    prefixEncoding: [{ contentType: 'application/json' }],
    itemEncoding: { contentType: 'image/png' },
  };
  const { body } = await send(specOf('POST /a', bodyIn('multipart/mixed', media)), {
    body: [{ a: 1 }, { base64: 'aGk=' }],
  });
  expect(body.split(/\r?\n?--pawl-[\w-]+\r\n/).filter(Boolean)).toEqual([
    'Content-Type: application/json\r\n\r\n{"a":1}',
    'Content-Type: image/png\r\n\r\nhi',
  ]);
});

test.each([
  'https://example.com/api/shop#/components/schemas/Name',
  'shop#/components/schemas/Name',
  'https://example.com/schemas/name',
  '#name',
  '#/$defs/Name',
])('a reference may name a schema of the document as %s', async ($ref) => {
  const Name = { ...STRING, $id: 'https://example.com/schemas/name', $anchor: 'name' };
  const rest = { $self: 'https://example.com/api/shop', components: { schemas: { Name, Other: { $defs: { Name } } } } };
  expect((await toolsOf(specOf('POST /a', taking({ $ref }), rest)))[0].schema.properties.body).toEqual(STRING);
});
