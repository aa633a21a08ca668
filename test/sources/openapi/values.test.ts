import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { attempt, folderOf, reply, STRING, send, serve, single, taking, toolsOf } from './support.js';

const ID = '1234567890123456789';
const INT64 = { type: 'integer', format: 'int64' };
const FORM = 'application/x-www-form-urlencoded';
const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest });
const post = (body, schema, mediaType?, options?) =>
  send(single('POST /a', taking(schema, mediaType)), { body }, options);
const fileOf = (name, content) => join(folderOf({ [name]: content }), name);

describe('a number that the model gives as a string', () => {
  test.each([
    ['a 64-bit id', INT64, ID, ID],
    ['a negative one', INT64, `-${ID}`, `-${ID}`],
    ['a short one', INT64, '42', '42'],
    ['an integer with no format', { type: 'integer' }, ID, ID],
    ['a decimal', { type: 'number' }, '0.123456789012345678901', '0.123456789012345678901'],
    ['one of several types', { anyOf: [INT64, { type: 'string', enum: [''] }, { type: 'null' }] }, ID, ID],
    ['an item', { type: 'array', items: INT64 }, [1, ID], `[1,${ID}]`],
    [
      'ids that round alike',
      { type: 'array', uniqueItems: true, items: INT64 },
      [ID, '1234567890123456790'],
      `[${ID},1234567890123456790]`,
    ],
    ['a value of a map', { additionalProperties: INT64 }, { a: ID }, `{"a":${ID}}`],
  ])('reaches the API as that number: %s', async (_, schema, value, written) => {
    const sent = await post({ id: value, note: ID }, object({ id: schema, note: STRING }));
    expect(sent.body).toBe(`{"id":${written},"note":"${ID}"}`);
  });

  test('stays a string where the API takes either', async () => {
    expect((await post({ id: ID }, object({ id: { oneOf: [INT64, STRING] } }))).body).toBe(`{"id":"${ID}"}`);
  });

  test.each([
    [INT64, '007'],
    [INT64, `${ID}.5`],
    [INT64, '1,"admin":true'],
    [{ ...INT64, minimum: 1 }, `-${ID}`],
    [{ type: 'integer', format: 'int32' }, ID],
    [{ type: 'integer' }, '42'],
  ])('is refused by name if %j does not allow %s', async (schema, id) => {
    const sent = await post({ id }, object({ id: schema }));
    expect(sent).toMatchObject({ kind: 'invalid', text: expect.stringContaining('body.id'), requests: [] });
  });

  test('is offered for a 64-bit field, and guards see a short one as a number', async () => {
    const [tool] = await toolsOf(single('POST /a', taking(object({ a: INT64, b: INT64 }))));
    expect(tool.schema.properties.body.properties.a.type).toEqual(['integer', 'string']);
    expect((await tool.internals.validate({ body: { a: '42', b: ID } })).json).toEqual({ body: { a: 42, b: ID } });
  });

  test('is exact in a recursive schema, a form, a part and a pin', async () => {
    const node = object({ id: INT64 });
    node.properties.next = node;
    const nested = { id: ID, next: { id: ID } };
    expect((await post(nested, node)).body).toBe(`{"id":${ID},"next":{"id":${ID}}}`);
    expect(decodeURIComponent((await post(nested, node, FORM)).body)).toBe(`id=${ID}&next={"id":${ID}}`);
    expect((await post(nested, node, 'multipart/form-data')).body).toContain(`\r\n\r\n{"id":${ID}}\r\n`);
    expect((await post({}, node, undefined, { pin: { 'body.id': ID } })).body).toBe(`{"id":${ID}}`);
  });
});

describe('a value in a document', () => {
  const yamlWith = (schema) =>
    fileOf(
      'a.yaml',
      `openapi: 3.0\npaths:\n  /a:\n    post:\n      requestBody: {content: {application/json: {schema: ${schema}}}}`,
    );
  const jsonWith = (schema) =>
    fileOf('a.json', JSON.stringify(single('POST /a', taking('here'))).replace('"here"', schema));

  test.each([yamlWith, jsonWith])('keeps all its digits in an enum or a default (%#)', async (write) => {
    const spec = write(`{"type": "integer", "enum": [1, ${ID}], "default": ${ID}, "maximum": 9223372036854775807}`);
    const { tool, body } = await send(spec, { body: ID });
    expect(tool.schema.properties.body).toEqual({ type: ['integer', 'string'], enum: [1, ID], default: ID });
    expect(body).toBe(ID);
    expect(await attempt(tool, { body: '1234567890123456788' })).toMatchObject({ kind: 'invalid' });
  });

  test('may be a bigint', async () => {
    expect((await post(ID, { type: 'integer', const: BigInt(ID) })).body).toBe(ID);
  });

  test.each([
    [
      '{type: string, enum: [no, on, 2024-01-01, 1.10, 1.0, 007, 0x1F, 1e3, 12:30, True, true], default: 1.0}',
      { type: 'string', enum: 'no on 2024-01-01 1.10 1.0 007 0x1F 1e3 12:30 True true'.split(' '), default: '1.0' },
    ],
    [
      '{type: number, enum: [1.0, 1.50, "2"], minimum: 0.0, maximum: 1e3}',
      { type: 'number', enum: [1, 1.5, 2], minimum: 0, maximum: 1000 },
    ],
    ['{type: boolean, default: no, nullable: True}', { type: ['boolean', 'null'], default: false }],
    [
      '{properties: {010: {}, 1.10: {}, id: {readOnly: yes}}, required: [010], additionalProperties: False}',
      { properties: { '010': {}, '1.10': {} }, required: ['010'], additionalProperties: false },
    ],
  ])('is read from YAML as its type says: %s', async (written, schema) => {
    expect((await toolsOf(yamlWith(written)))[0].schema.properties.body).toEqual(schema);
  });

  test('fills a server’s variable as it was written', async () => {
    const { url, requests } = await serve();
    const servers = `servers: [{url: "${url}/v{v}", variables: {v: {default: 2.0}}}]`;
    const spec = fileOf('a.yaml', `openapi: 3.1.0\n${servers}\npaths: {/a: {get: {}}}`);
    await attempt((await toolsOf(spec, { baseUrl: undefined }))[0]);
    expect(requests[0].url).toBe('/v2.0/a');
  });
});

test.each([
  ['query', 'pipeDelimited', ['a|b', 'c'], '"|"'],
  ['query', 'spaceDelimited', ['a b'], '" "'],
  ['header', 'simple', ['a,b'], '","'],
])('an item that a %s in the %s style would split is refused by name', async (location, style, tags, delimiter) => {
  const sent = await send(single('GET /a', { parameters: [{ name: 'tags', in: location, style }] }), { tags });
  expect(sent).toMatchObject({ text: expect.stringContaining(`"tags" may not hold ${delimiter}`), requests: [] });
});

test('a body is never labelled with a charset that it is not in', async () => {
  const { headers, body } = await post('é', STRING, 'text/plain; charset=ISO-8859-1');
  expect([headers['content-type'], body]).toEqual(['text/plain; charset=utf-8', 'é']);
});

describe('a reply', () => {
  const textOf = async (status, headers, body) =>
    (await send(single('GET /a'), {}, { answer: reply(status, headers, body) })).text;

  test('is decoded as its own declaration says', async () => {
    const xml = '<?xml version="1.0" encoding="ISO-8859-1"?><a>Müller</a>';
    expect(await textOf(200, { 'content-type': 'application/xml' }, Buffer.from(xml, 'latin1'))).toBe(xml);
  });

  test('that does not fit its charset says so', async () => {
    const headers = { 'content-type': 'application/json; charset=utf-8' };
    expect(await textOf(200, headers, Buffer.from('"é"', 'latin1'))).toMatch(/^\[Some characters could not be decoded/);
  });

  test('that refuses gives its cause, from a header or from far down a page', async () => {
    const challenge = 'Bearer realm="shop", error="invalid_token", error_description="It expired"';
    expect(await textOf(401, { 'www-authenticate': challenge }, '')).toContain('error_description="It expired"');
    const page = `<html><head><style>${'a{}'.repeat(2000)}</style></head><body><h1>No such order</h1></body></html>`;
    expect(await textOf(404, { 'content-type': 'text/html' }, page)).toBe(
      'The API answered 404 Not Found.\nNo such order',
    );
  });

  test('that refuses a document gives its cause, without the key', async () => {
    const { url } = await serve(reply(403, {}, 'The key hunter2 lacks the scope "docs".'));
    await expect(toolsOf(`${url}?key=hunter2`)).rejects.toThrow('The key [redacted] lacks the scope "docs".');
  });
});

describe('a patch', () => {
  const [JSON_PATCH, MERGE] = ['application/json-patch+json', 'application/merge-patch+json'];
  const KUBERNETES = ['application/apply-patch+yaml', JSON_PATCH, 'application/strategic-merge-patch+json', MERGE];
  const OPERATIONS = [{ op: 'replace', path: '/spec/replicas', value: 2 }];
  const CHANGE = { spec: { replicas: 2 } };
  const specOf = (types, schema = { type: 'object' }) =>
    single('PATCH /a', { requestBody: { content: Object.fromEntries(types.map((type) => [type, { schema }])) } });
  const swagger = single(
    'PATCH /a',
    { consumes: KUBERNETES, parameters: [{ in: 'body', name: 'body', schema: { type: 'object' } }] },
    { version: '2.0' },
  );

  test.each([specOf(KUBERNETES), swagger])('goes under the media type that fits its form (%#)', async (spec) => {
    for (const [body, type] of [
      [CHANGE, MERGE],
      [OPERATIONS, JSON_PATCH],
    ]) {
      const sent = await send(spec, { body }, { headers: { 'content-type': 'application/json' } });
      expect([sent.headers['content-type'], JSON.parse(sent.body)]).toEqual([type, body]);
    }
    expect(await send(spec, { body: [CHANGE] })).toMatchObject({ kind: 'invalid', requests: [] });
  });

  test('must be a list where JSON Patch is all that is offered', async () => {
    expect((await send(specOf([JSON_PATCH]), { body: OPERATIONS })).headers['content-type']).toBe(JSON_PATCH);
    expect(await send(specOf([JSON_PATCH]), { body: CHANGE })).toMatchObject({ kind: 'invalid' });
  });

  test('is not offered for an ordinary body that merely names its media type', async () => {
    const spec = specOf([JSON_PATCH, 'application/json'], object({ spec: {} }));
    expect((await send(spec, { body: CHANGE })).headers['content-type']).toBe('application/json');
    expect(await send(spec, { body: OPERATIONS })).toMatchObject({ kind: 'invalid' });
  });

  test('cannot get round a pin by being a list', async () => {
    const spec = specOf(KUBERNETES, object({ owner: STRING }));
    expect(await send(spec, { body: OPERATIONS }, { pin: { 'body.owner': 'ann' } })).toMatchObject({ kind: 'invalid' });
  });
});
