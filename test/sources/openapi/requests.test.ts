import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { attempt, documentOf, STRING, send, serve, single, taking, toolsOf } from './support.js';

const VALUES = ['blue', ['blue', 'black'], { R: 100, G: 200 }];
const SWAGGER = { version: '2.0' };

const withParameter = (parameter, rest?) =>
  single(`GET /a${parameter.in === 'path' ? '/{c}' : ''}`, { parameters: [{ name: 'c', ...parameter }] }, rest);
const nothingSent = (text) => ({ kind: 'refused', text: expect.stringContaining(text), requests: [] });

async function written(parameter, c, rest?) {
  const { url, headers, text } = await send(withParameter(parameter, rest), { c });
  if (url === undefined) return text;
  return { path: url.slice(3), query: url.slice(3), header: headers.c, cookie: headers.cookie }[parameter.in];
}

describe('parameters', () => {
  test('a number is written with no exponent', async () => {
    expect(await written({ in: 'query', schema: {} }, [0.00000005, 1e21, 0.1])).toBe(
      'c=0.00000005&c=1000000000000000000000&c=0.1',
    );
  });

  test('a declared path parameter may be written with a colon', async () => {
    const spec = single('DELETE /a/:id/:all', { parameters: [{ name: 'id', in: 'path', schema: STRING }] });
    expect((await send(spec, { id: '5' })).url).toBe('/a/5/:all');
  });

  // The rows follow the table of style examples in OpenAPI 3.1.1.
  test.each([
    ['path', undefined, undefined, 'blue', 'blue,black', 'R,100,G,200'],
    ['path', 'simple', false, 'blue', 'blue,black', 'R,100,G,200'],
    ['path', 'simple', true, 'blue', 'blue,black', 'R=100,G=200'],
    ['path', 'label', false, '.blue', '.blue,black', '.R,100,G,200'],
    ['path', 'label', true, '.blue', '.blue.black', '.R=100.G=200'],
    ['path', 'matrix', false, ';c=blue', ';c=blue,black', ';c=R,100,G,200'],
    ['path', 'matrix', true, ';c=blue', ';c=blue;c=black', ';R=100;G=200'],
    ['query', undefined, undefined, 'c=blue', 'c=blue&c=black', 'R=100&G=200'],
    ['query', 'form', false, 'c=blue', 'c=blue,black', 'c=R,100,G,200'],
    ['query', 'form', true, 'c=blue', 'c=blue&c=black', 'R=100&G=200'],
    ['query', 'spaceDelimited', false, 'c=blue', 'c=blue%20black', 'c=R%20100%20G%20200'],
    ['query', 'spaceDelimited', true, 'c=blue', 'c=blue&c=black', 'R=100&G=200'],
    ['query', 'pipeDelimited', false, 'c=blue', 'c=blue%7Cblack', 'c=R%7C100%7CG%7C200'],
    ['query', 'pipeDelimited', true, 'c=blue', 'c=blue&c=black', 'R=100&G=200'],
    ['query', 'deepObject', false, 'c=blue', 'c%5B%5D=blue&c%5B%5D=black', 'c%5BR%5D=100&c%5BG%5D=200'],
    ['query', 'deepObject', true, 'c=blue', 'c%5B%5D=blue&c%5B%5D=black', 'c%5BR%5D=100&c%5BG%5D=200'],
    ['header', undefined, undefined, 'blue', 'blue,black', 'R,100,G,200'],
    ['header', 'simple', false, 'blue', 'blue,black', 'R,100,G,200'],
    ['header', 'simple', true, 'blue', 'blue,black', 'R=100,G=200'],
    ['cookie', undefined, undefined, 'c=blue', 'c=blue; c=black', 'R=100; G=200'],
    ['cookie', 'form', false, 'c=blue', 'c=blue,black', 'c=R,100,G,200'],
    ['cookie', 'form', true, 'c=blue', 'c=blue; c=black', 'R=100; G=200'],
  ])('in the %s, style %s with explode %s', async (location, style, explode, ...expected) => {
    const parameter = { in: location, style, explode, schema: {} };
    expect(await Promise.all(VALUES.map((value) => written(parameter, value)))).toEqual(expected);
  });

  test.each([
    ['query', undefined, 'c=a,b'],
    ['query', 'csv', 'c=a,b'],
    ['query', 'ssv', 'c=a%20b'],
    ['query', 'tsv', 'c=a%09b'],
    ['query', 'pipes', 'c=a%7Cb'],
    ['query', 'multi', 'c=a&c=b'],
    ['path', 'pipes', 'a%7Cb'],
    ['header', 'ssv', 'a b'],
  ])('in the %s, Swagger’s collectionFormat %s', async (location, collectionFormat, expected) => {
    const parameter = { in: location, type: 'array', items: STRING, collectionFormat };
    expect(await written(parameter, ['a', 'b'], SWAGGER)).toBe(expected);
  });

  test.each([
    [{}, false, 'c=false'],
    [{}, 0, 'c=0'],
    [{}, '', 'c='],
    [{}, null, ''],
    [{}, [], ''],
    [{}, 'a&b=c+d é#', 'c=a%26b%3Dc%2Bd%20%C3%A9%23'],
    [{ explode: false }, ['a,b', 'c'], 'c=a%2Cb,c'],
    [{ allowReserved: true }, 'a/b:c%20&d#', 'c=a/b:c%20%26d%23'],
    [{ style: 'deepObject' }, { a: [{ b: 1 }] }, 'c%5Ba%5D%5B0%5D%5Bb%5D=1'],
    [{ content: { 'application/json': { schema: {} } } }, { a: [1] }, 'c=%7B%22a%22%3A%5B1%5D%7D'],
    [{ in: 'cookie' }, 'a; admin=1', 'c=a%3B%20admin%3D1'],
    [{ in: 'path' }, 'a/b?c#d', 'a%2Fb%3Fc%23d'],
    [{ in: 'path' }, '%2e%2e', '%252e%252e'],
    [{ in: 'path' }, '..\\b', '..%5Cb'],
    [{ in: 'path' }, '{c}$&', '%7Bc%7D%24%26'],
  ])('%j writes %j as %j', async (parameter, value, expected) => {
    expect(await written({ in: 'query', ...parameter }, value)).toBe(expected);
  });

  test('any text arrives as it was given, and changes nothing else', async () => {
    const { url, requests } = await serve();
    const parameters = ['query', 'cookie'].map((location) => ({ name: location, in: location, schema: STRING }));
    const [tool] = await toolsOf(single('GET /a/{path}/b', { parameters }), { baseUrl: url });
    const texts = fc.oneof(fc.string({ minLength: 1 }), fc.string({ unit: 'binary', minLength: 1 }));
    const property = fc.asyncProperty(texts, async (text) => {
      fc.pre(!/^\.\.?$/.test(text));
      await attempt(tool, { path: text, query: text, cookie: text });
      const { url: target, headers } = requests.pop();
      const { pathname, searchParams } = new URL(target, url);
      expect(pathname.split('/').map(decodeURIComponent)).toEqual(['', 'a', text, 'b']);
      expect([...searchParams]).toEqual([['query', text]]);
      expect(headers.cookie.split(/[;=]/).map(decodeURIComponent)).toEqual(['cookie', text]);
    });
    await fc.assert(property);
  });

  test.each([
    [{}, '..'],
    [{}, '.'],
    [{}, ''],
    [{}, null],
    [{}, []],
    [{}, ['..']],
    [{ style: 'label' }, '.'],
    [{ style: 'label' }, ''],
  ])('a path parameter %j refuses %j, which would lead elsewhere', async (parameter, c) => {
    expect(await send(withParameter({ in: 'path', ...parameter }), { c })).toMatchObject(nothingSent('path'));
  });

  test('two values cannot make ".." between them', async () => {
    expect(await send(single('GET /a/{b}{c}'), { b: '.', c: '.' })).toMatchObject(nothingSent('".."'));
  });

  test.each(['a\r\nx-admin: 1', 'é'])('a header refuses %j', async (c) => {
    expect(await send(withParameter({ in: 'header' }), { c })).toMatchObject(nothingSent('one line of ASCII'));
  });

  test.each(['path', 'query', 'header', 'cookie'])('a 64-bit id in the %s is never sent rounded', async (location) => {
    const id = { type: 'integer', format: 'int64' };
    const digits = '1234567890123456789';
    for (const [schema, wrap] of [
      [id, (value) => value],
      [{ type: 'array', items: id }, (value) => [value]],
    ]) {
      expect(await written({ in: location, schema }, wrap(digits))).toContain(digits);
      expect(await written({ in: location, schema }, wrap(Number(digits)))).toContain('too many digits');
    }
  });

  test('nor is one in a body, though a number too large for an id is sent', async () => {
    const spec = single('POST /a', taking({}));
    expect(await send(spec, { body: { ids: [1, 2 ** 60] } })).toMatchObject(
      nothingSent('"body.ids.1" has too many digits'),
    );
    expect((await send(spec, { body: [3.4e38, 2 ** 53 - 1] })).body).toBe('[3.4e+38,9007199254740991]');
  });

  test('fields that share a name each arrive in their place', async () => {
    const parameters = [
      ...['cookie', 'header', 'query', 'path'].map((location) => ({ name: 'id', in: location, schema: STRING })),
      { name: 'body', in: 'query', schema: STRING },
    ];
    const spec = single('PUT /users/{id}', { parameters, ...taking({ type: 'object', properties: { id: STRING } }) });
    const input = { id: 'p', query_id: 'q', header_id: 'h', cookie_id: 'c', query_body: 'b', body: { id: 'j' } };
    expect(await send(spec, input)).toMatchObject({
      method: 'PUT',
      url: '/users/p?id=q&body=b',
      headers: { id: 'h', cookie: 'id=c' },
      body: '{"id":"j"}',
    });
  });

  test('an operation’s parameters replace its path’s, and headers of the protocol are not offered', async () => {
    const page = { name: 'page', in: 'query', schema: { type: 'integer' } };
    const reserved = ['Host', 'Authorization', 'Content-Length'].map((name) => ({ name, in: 'header' }));
    const get = { parameters: [{ $ref: '#/components/parameters/page' }, ...reserved] };
    const paths = {
      '/a': {
        parameters: [
          { ...page, schema: STRING },
          { name: 'q', in: 'query', required: true },
        ],
        get,
      },
    };
    const [tool] = await toolsOf(documentOf(paths, { components: { parameters: { page } } }));
    expect(tool.schema).toEqual({
      type: 'object',
      properties: { page: { type: 'integer' }, q: {} },
      required: ['q'],
      additionalProperties: false,
    });
  });

  test('a query in the document’s path is kept, and a fragment is not', async () => {
    const spec = single('GET /a?action=list#v2', { parameters: [{ name: 'q', in: 'query' }] });
    expect((await send(spec, { q: 1 })).url).toBe('/a?action=list&q=1');
  });

  test('what HTTP cannot carry is refused, and does not leave the outcome unknown', async () => {
    const header = single('POST /a', { parameters: [{ name: 'a b', in: 'header' }] });
    expect(await send(header, { 'a b': 'x' })).toMatchObject(nothingSent('"a b"'));
    const type = single('POST /a', taking({}, 'application/json; note=“x”'));
    expect(await send(type, { body: {} })).toMatchObject(nothingSent('content-type'));
    const components = { securitySchemes: { key: { type: 'apiKey', in: 'header', name: 'api key' } } };
    const key = single('POST /a', { security: [{ key: [] }] }, { components });
    expect(await send(key, {}, { credentials: { key: 'hunter2' } })).toMatchObject(nothingSent('api key'));
  });
});

describe('bodies', () => {
  const FORM = 'application/x-www-form-urlencoded';
  const MULTIPART = 'multipart/form-data';
  const BINARY = { type: 'string', format: 'binary' };
  const post = (body, ...declared) => send(single('POST /a', taking(...declared)), { body });

  async function partsOf({ bytes, headers }) {
    const form = await new Response(bytes, { headers: { 'content-type': headers['content-type'] } }).formData();
    const show = async (part) =>
      typeof part === 'string'
        ? part
        : [part.name, part.type, Buffer.from(await part.arrayBuffer()).toString('latin1')];
    return Promise.all([...form].map(async ([name, part]) => [name, await show(part)]));
  }

  test.each([[[1, { a: 'é' }]], [[]], ['text'], [0], [false], [null], [{}]])('JSON may be %j', async (value) => {
    expect(await post(value, {})).toMatchObject({
      body: JSON.stringify(value),
      headers: { 'content-type': 'application/json' },
    });
  });

  test('Swagger’s body parameter is "body", whatever its name', async () => {
    const parameters = [{ name: 'ids', in: 'body', schema: { type: 'array', items: STRING } }];
    expect(await send(single('DELETE /a', { parameters }, SWAGGER), { body: ['x'] })).toMatchObject({ body: '["x"]' });
  });

  test('JSON is chosen from several types, and an optional body may be left out', async () => {
    const types = ['application/xml', FORM, 'application/json-patch+json', 'application/json'];
    const spec = single('POST /a', { requestBody: { content: Object.fromEntries(types.map((type) => [type, {}])) } });
    expect((await send(spec, { body: {} })).headers['content-type']).toBe('application/json');
    const { headers } = await send(spec);
    expect([headers['content-type'], headers['content-length']]).toEqual([undefined, '0']);
  });

  test.each([
    ['application/merge-patch+json', {}, { a: null }, 'application/merge-patch+json', '{"a":null}'],
    ['*/*', { type: 'object' }, { a: 1 }, 'application/json', '{"a":1}'],
    ['text/plain', STRING, 'é', 'text/plain; charset=utf-8', 'é'],
    ['application/xml', { type: 'object' }, '<a/>', 'application/xml', '<a/>'],
    ['application/octet-stream', BINARY, { base64: 'aGk=' }, 'application/octet-stream', 'hi'],
    ['image/*', BINARY, { text: '<svg/>', mediaType: 'image/svg+xml' }, 'image/svg+xml', '<svg/>'],
  ])('a body of %s is sent as such', async (declared, schema, value, type, body) => {
    expect(await post(value, schema, declared)).toMatchObject({ body, headers: { 'content-type': type } });
  });

  test('a form follows its encodings', async () => {
    const body = { a: 'x&y é', list: [1, 2], json: { k: 1 }, none: null, deep: { k: 1 }, csv: [1, 2] };
    const encoding = { deep: { style: 'deepObject' }, csv: { explode: false } };
    expect(await post(body, { type: 'object' }, FORM, encoding)).toMatchObject({
      headers: { 'content-type': FORM },
      body: 'a=x%26y%20%C3%A9&list=1&list=2&json=%7B%22k%22%3A1%7D&deep%5Bk%5D=1&csv=1,2',
    });
  });

  test('a list of objects in a form is one JSON value for each', async () => {
    expect(decodeURIComponent((await post({ a: [{ k: 1 }, { k: 2 }] }, {}, FORM)).body)).toBe('a={"k":1}&a={"k":2}');
  });

  test('multipart has fields, JSON and files', async () => {
    const properties = { note: STRING, meta: { type: 'object' }, one: BINARY, many: { type: 'array', items: BINARY } };
    const one = { base64: '/wAK', filename: 'a"\r\n.png' };
    const body = { note: 'é\n', meta: { k: 1 }, one, many: ['notes.txt', { text: 'b', mediaType: 'text/csv' }] };
    const sent = await post(body, { type: 'object', properties }, MULTIPART, { one: { contentType: 'image/png' } });
    expect(await partsOf(sent)).toEqual([
      ['note', 'é\n'],
      ['meta', '{"k":1}'],
      ['one', ['a"\r\n.png', 'image/png', '\xff\0\n']],
      ['many', ['many', 'application/octet-stream', 'notes.txt']],
      ['many', ['many', 'text/csv', 'b']],
    ]);
    expect(sent.body).toContain('name="meta"\r\nContent-Type: application/json\r\n');
  });

  test('in 3.1 a file is marked by its media type', async () => {
    const schema = { type: 'object', properties: { file: { type: 'string', contentMediaType: 'image/png' } } };
    const spec = single('POST /a', taking(schema, MULTIPART), { version: '3.1.0' });
    const sent = await send(spec, { body: { file: { base64: 'aGk=' } } });
    expect(await partsOf(sent)).toEqual([['file', ['file', 'image/png', 'hi']]]);
  });

  test.each([[{}], [{ text: 'a', base64: 'YQ==' }], [{ base64: 'not base64!' }], [{ base64: 'aGkhx' }]])(
    'the file %j is refused',
    async (file) => {
      expect(await post(file, BINARY, 'image/png')).toMatchObject(nothingSent('"text" or valid "base64"'));
    },
  );

  test('Swagger’s formData is a form, or multipart if it has a file', async () => {
    const tags = { name: 'tags', in: 'formData', type: 'array', items: STRING, required: true };
    const specOf = (...parameters) => single('POST /a', { parameters }, SWAGGER);
    expect(await send(specOf(tags), { body: {} })).toMatchObject({ kind: 'invalid' });
    expect((await send(specOf(tags), { body: { tags: ['a', 'b'] } })).body).toBe('tags=a,b');
    const body = { tags: ['a', 'b'], file: 'hi' };
    expect(await partsOf(await send(specOf(tags, { name: 'file', in: 'formData', type: 'file' }), { body }))).toEqual([
      ['tags', 'a,b'],
      ['file', ['file', 'application/octet-stream', 'hi']],
    ]);
  });
});

describe('pins', () => {
  const parameters = ['tenant', 'filter'].map((name) => ({ name, in: 'query' }));
  const order = { type: 'object', properties: { owner: STRING, item: STRING }, required: ['owner'] };
  const spec = single('POST /{org}/orders', { parameters, ...taking(order) });
  const pin = { org: 'acme', tenant: 7, 'body.owner': ({ user }) => user };

  test('a pinned field is hidden from the model, and wins over what it gives', async () => {
    const input = { org: 'other', body: { item: 'tea', owner: 'bob' } };
    const { url, body, tool } = await send(spec, input, { pin, ctx: { user: 'ann' } });
    expect([url, JSON.parse(body)]).toEqual(['/acme/orders?tenant=7', { item: 'tea', owner: 'ann' }]);
    expect(JSON.stringify(tool.schema)).not.toMatch(/org|tenant|owner/);
  });

  test.each(['tenant', 'TENANT', 'tenant[]'])('an exploded object cannot set %s', async (key) => {
    const input = { filter: { [key]: 8 }, body: {} };
    expect(await send(spec, input, { pin, ctx: { user: 'ann' } })).toMatchObject(nothingSent(`may not set "${key}"`));
  });

  test.each([
    ['application/x-www-form-urlencoded', 'OWNER'],
    ['application/x-www-form-urlencoded', 'owner[]'],
    ['multipart/form-data', 'Owner'],
  ])('in %s, an undeclared %s cannot stand in for a pinned field', async (type, key) => {
    const options = { pin: { 'body.owner': 'ann' } };
    const sent = await send(single('POST /a', taking(order, type)), { body: { [key]: 'bob' } }, options);
    expect(sent).toMatchObject(nothingSent(`may not set "${key}"`));
  });
});

describe('a pin is never dropped in silence', () => {
  const owners = { type: 'array', items: STRING };
  const filtered = withParameter({ name: 'owners', in: 'query', schema: owners });
  const posted = (mediaType) => single('POST /a', taking({ type: 'object', properties: { owners } }, mediaType));

  test.each([[null], [[]], [[null]]])('a function that gives %j for a parameter stops the call', async (value) => {
    expect(await send(filtered, {}, { pin: { owners: () => value } })).toMatchObject({ kind: 'unsent', requests: [] });
  });

  test('an empty list stops a form, and is sent in JSON', async () => {
    const sendAs = (mediaType) => send(posted(mediaType), { body: {} }, { pin: { 'body.owners': () => [] } });
    expect(await sendAs('application/x-www-form-urlencoded')).toMatchObject({ kind: 'unsent', requests: [] });
    expect(await sendAs('application/json')).toMatchObject({ body: '{"owners":[]}' });
  });

  test('a fixed null only hides a parameter', async () => {
    expect(await send(filtered, {}, { pin: { owners: null } })).toMatchObject({ kind: 'result' });
  });
});
