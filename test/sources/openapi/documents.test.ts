import { symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { openApiTools } from '../../../src/sources/openapi/open-api-tools.js';
import { eventually } from '../../support/eventually.js';
import {
  attempt,
  documentOf,
  folderOf,
  namesOf,
  reply,
  STRING,
  serve,
  single,
  taking,
  toolsOf,
  UNUSED_URL,
} from './support.js';

const YAML = `openapi: 3.0.3
info: { title: Café, version: 1 }
paths:
  /drinks:
    get:
      operationId: op
      parameters:
        - name: kind
          in: query
          schema: { type: string, enum: [thé, no, 2024-01-01, 7] }
`;
const KIND = { type: 'string', enum: ['thé', 'no', '2024-01-01', '7'] };
const OBJECT = single('GET /drinks', { parameters: [{ name: 'kind', in: 'query', schema: KIND }] });

const fieldsOf = async (spec, options?) => (await toolsOf(spec, options))[0].schema.properties;
const mistake = (text) => ({ code: 'invalid_definition', message: expect.stringContaining(text) });
const fileOf = (content, name = 'api.yaml') => join(folderOf({ [name]: content }), name);

describe('reading', () => {
  const SAVED = {
    plain: (text) => text,
    'with a BOM': (text) => `\ufeff${text}`,
    'with CRLF': (text) => text.replaceAll('\n', '\r\n'),
    'with CR': (text) => text.replaceAll('\n', '\r'),
    'with blank lines around it': (text) => `\n\n${text}\n\n`,
    'as UTF-16LE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
    'as UTF-16BE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  };

  test.each(Object.keys(SAVED))('JSON and YAML saved %s are read from a file and a URL', async (how) => {
    for (const text of [YAML, JSON.stringify(OBJECT, null, '\t')]) {
      const { url } = await serve(reply(200, {}, SAVED[how](text)));
      for (const spec of [fileOf(SAVED[how](text), 'api.txt'), url])
        expect(await fieldsOf(spec)).toEqual({ kind: KIND });
    }
  });

  test('a path may be relative or a file URL, and hold any character', async () => {
    const path = fileOf(YAML, 'my docs/100% #1 é.yaml');
    for (const spec of [relative('.', path), pathToFileURL(path), pathToFileURL(path).href]) {
      expect(await namesOf(spec)).toEqual(['op']);
    }
  });

  test('a download may be redirected, compressed and in a declared charset', async () => {
    const headers = { 'content-encoding': 'gzip', 'content-type': 'text/yaml; charset=latin1' };
    const { url } = await serve((response, { url }) =>
      (url === '/' ? reply(302, { location: '/v2' }) : reply(200, headers, gzipSync(Buffer.from(YAML, 'latin1'))))(
        response,
      ),
    );
    expect(await fieldsOf(url)).toEqual({ kind: KIND });
  });

  test('YAML may have anchors, merge keys and an unquoted version', async () => {
    const text = `swagger: 2.0
x-common: &common { in: query, type: integer }
paths:
  /a:
    get: { operationId: 404, parameters: [{ <<: *common, name: page }] }`;
    expect(await toolsOf(fileOf(text))).toMatchObject([{ name: '404', schema: { properties: { page: {} } } }]);
  });

  test('a document is read once, and again only after an outage', async () => {
    const { url, requests } = await serve((response, _, count) => reply(count === 1 ? 503 : 200, {}, YAML)(response));
    const connector = openApiTools({ spec: url });
    await connector.open();
    expect([...connector]).toEqual([]);
    await Promise.all([connector.operations(), connector.operations()]);
    expect([(await connector.operations()).length, requests.length]).toEqual([1, 2]);
  });

  test('closing ends a download', async () => {
    const { url, requests } = await serve(() => {});
    const connector = openApiTools({ spec: url });
    const listed = connector.operations().catch(({ message }) => message);
    await eventually(() => requests.length).toBe(1);
    await connector.close();
    expect(await listed).toContain('was closed');
  });
});

describe('a bad definition', () => {
  test.each([
    [{ spec: undefined }, 'spec'],
    [{ spec: YAML }, 'spec'],
    [{ spec: 'ftp://127.0.0.1/api.yaml' }, 'spec'],
    [{ baseUrl: '/v1' }, 'baseUrl'],
    [{ baseUrl: 'http://ann:hunter2@127.0.0.1' }, 'baseUrl'],
    [{ operations: { methods: ['FETCH'] } }, 'operations'],
    [{ operations: { tag: ['a'] } }, 'operations'],
    [{ headers: { authorization: 'hunter2\nx' } }, 'headers'],
    [{ credentials: { key: { user: 'hunter2' } } }, 'credentials'],
    [{ allowRefs: true }, 'allowRefs'],
    [{ baseURL: UNUSED_URL }, 'baseURL'],
  ])('%j throws at once, and quotes no secret', (options, name) => {
    const define = () => openApiTools({ spec: OBJECT, ...options });
    expect(define).toThrow(name);
    expect(define).not.toThrow('hunter2');
  });

  test.each([
    ['{ "openapi": "3.0.0", "paths": {', 'is not valid JSON'],
    ['openapi: 3.0.0\npaths:\n\t/a: [', 'is not valid YAML'],
    [
      'openapi: 3.0.0\npaths:\n  /a: { get: {} }\n  /a: { put: {} }',
      'the path /a comes twice; join its operations (4:',
    ],
    [
      '{ "openapi": "3.0.0", "paths": {\n  "/a": { "get": {} },\n  "\\/a": { "put": {} } } }',
      'is not valid JSON: the path /a comes twice; join its operations (3:3)',
    ],
    ['', 'api.yaml is not valid YAML'],
    ['<!doctype html><title>Swagger UI</title>', 'has no "openapi" or "swagger" field'],
    ['[1]', 'has no "openapi" or "swagger" field'],
    ['openapi: 4.0.0', 'is of version 4.0.0'],
    ['openapi: 3.1.0\nwebhooks: {}', 'has no operations'],
    [Buffer.from(YAML, 'latin1'), 'line 2 is not UTF-8'],
  ])('unusable file %# stops a worker from starting', async (content, text) => {
    const opened = openApiTools({ spec: fileOf(content), baseUrl: UNUSED_URL }).open();
    await expect(opened).rejects.toMatchObject(mistake(text));
    await expect(opened).rejects.toThrow(/^Connector "api": /);
  });

  test('a path that JSON repeats unchanged, or has again in an example, is no fault', async () => {
    const item = '"/a": { "get": { "operationId": "list", "x-example": { "/a": 1, "/a": 2 } } }';
    expect(await namesOf(fileOf(`{ "openapi": "3.0.0", "paths": { ${item}, ${item} } }`))).toEqual(['list']);
  });

  test.each(['', '// Ours.\r\n'])('comments in JSON change nothing, after %j', async (start) => {
    const text = `${start}{ "openapi": "3.0.0", "paths": { "/a": {
      // The list.
      "get": { "operationId": "list", "summary": "See https://example.com/*a*/." }, /* And now: */
      "delete": { "operationId": "purge", "parameters": [{ "name": "id", "in": "query",
        "required": true // Or all would go.
      }], },
    } } }`;
    expect(await toolsOf(fileOf(text, 'api.json'))).toMatchObject([
      { name: 'list', description: expect.stringContaining('See https://example.com/*a*/.') },
      { name: 'purge', schema: { required: ['id'] } },
    ]);
  });

  test('a broken .json file is not called YAML', async () => {
    const spec = fileOf(`Ours.\n${JSON.stringify(OBJECT, null, 2)}`, 'api.json');
    await expect(toolsOf(spec)).rejects.toMatchObject(mistake('api.json is not valid JSON'));
  });

  test.each([{ name: 'id', in: 'Query' }, { name: 'id', in: 'body' }, { name: 'id' }, { in: 'query' }])(
    'the parameter %j is not dropped in silence',
    async (parameter) => {
      const spec = single('DELETE /a', { parameters: [parameter] });
      await expect(fieldsOf(spec)).rejects.toThrow(
        `The parameter ${JSON.stringify(parameter)} needs a "name", and an "in"`,
      );
    },
  );

  test('a missing file or a folder is named', async () => {
    const folder = folderOf({});
    await expect(toolsOf(join(folder, 'a.yaml'))).rejects.toMatchObject(mistake('a.yaml cannot be read: it does not'));
    await expect(toolsOf(folder)).rejects.toMatchObject(mistake('it is not a file'));
  });

  test.each([
    [404, '404 Not Found when asked for the document. Correct its URL.'],
    [401, 'Set "baseUrl" to the same origin'],
    [302, 'redirects more than 5 times'],
  ])('a download that gets %i says what to do, without the URL’s token', async (status, text) => {
    const { url } = await serve(reply(status, { location: '/again' }));
    const error = await toolsOf(`${url}/api?token=hunter2`).catch((thrown) => thrown);
    expect(error).toMatchObject(mistake(text));
    expect(error.message).not.toContain('hunter2');
  });

  test('a broken path or operation leaves the others working', async () => {
    const spec = documentOf({
      '/good': { get: { operationId: 'good' } },
      '/lost': { $ref: '#/nowhere' },
      '/bad': { post: { operationId: 'bad', ...taking({ $ref: '#/components/schemas/Gone' }) } },
    });
    const { tools, faults } = await openApiTools({ spec, baseUrl: UNUSED_URL }).internals.list({});
    expect(faults).toMatchObject([{ tool: '/lost', reason: expect.stringContaining('"#/nowhere"') }]);
    expect(tools[0].schema.type).toBe('object');
    expect(() => tools[1].schema).toThrow('The $ref "#/components/schemas/Gone" cannot be followed');
  });
});

describe('names and choices', () => {
  const spec = documentOf({
    '/pets': {
      get: { operationId: 'listPets', tags: ['pets'], summary: 'List pets', description: 'All of them.' },
      post: { operationId: 'addPet', tags: ['pets', 'admin'], deprecated: true },
    },
    '/users/{id}': { summary: 'A user', get: { tags: ['users'] }, delete: { operationId: 'addPet' } },
    'x-note': { get: {} },
  });

  test('a tool is named by its id, or else by its method and path', async () => {
    expect((await toolsOf(spec)).map(({ name, description }) => [name, description])).toEqual([
      ['listPets', 'List pets\nAll of them.\nGET /pets (tags: pets)'],
      ['addPet', 'This operation is deprecated.\nPOST /pets (tags: pets, admin)'],
      ['get_users_by_id', 'A user\nGET /users/{id} (tags: users)'],
      ['addPet_delete_users_by_id', 'A user\nDELETE /users/{id}'],
    ]);
  });

  test.each([
    [['addPet'], ['addPet']],
    [{ ids: ['get_users_by_id'] }, ['get_users_by_id']],
    [{ tags: ['admin', 'users'] }, ['addPet', 'get_users_by_id']],
    [{ methods: ['get'] }, ['listPets', 'get_users_by_id']],
    [{ tags: ['pets'], methods: ['GET', 'HEAD'] }, ['listPets']],
    [[], []],
  ])('%j chooses %j', async (operations, names) => {
    expect(await namesOf(spec, { operations })).toEqual(names);
  });

  test.each([
    [['listpets'], 'the id "listpets", which the document does not have. Correct it to one of: listPets'],
    [{ tags: ['pet'] }, 'the tag "pet"'],
    [{ ids: ['addPet'], methods: ['GET'] }, 'its other lists rule out'],
    [{ methods: ['PATCH'] }, 'no operation has the method PATCH'],
  ])('%j is a mistake', async (operations, text) => {
    await expect(toolsOf(spec, { operations })).rejects.toMatchObject(mistake(text));
  });

  test('the connector’s name comes from the file, the host or the title', () => {
    const specs = ['docs/Billing API.yaml', `${UNUSED_URL}/secret/api.json`, OBJECT];
    expect(specs.map((spec) => openApiTools({ spec }).name)).toEqual(['billing-api', '127.0.0.1', 'shop']);
  });
});

describe('servers', () => {
  async function pathReached(specFor, optionsFor = () => ({})) {
    const { url, requests } = await serve((response) => response.end(JSON.stringify(specFor(new URL(url)))));
    const [tool] = await openApiTools({ spec: specFor(new URL(url)), ...optionsFor(url) }).operations();
    await attempt(tool);
    return requests.at(-1).url;
  }

  test('the nearest server is used, with its variables’ defaults', async () => {
    const specFor = ({ origin }) => {
      const servers = [{ url: `${origin}/{stage}/`, variables: { stage: { default: 'v2' } } }];
      return single('GET /a', { servers }, { servers: [{ url: `${origin}/root` }] });
    };
    expect(await pathReached(specFor)).toBe('/v2/a');
    expect(await pathReached(specFor, (url) => ({ baseUrl: `${url}/mine/` }))).toBe('/mine/a');
  });

  test('Swagger has a host, a base path and schemes', async () => {
    const specFor = ({ host }) => single('GET /a', {}, { version: '2.0', host, basePath: '/v1', schemes: ['http'] });
    expect(await pathReached(specFor)).toBe('/v1/a');
  });

  test.each([
    [{ servers: [{ url: 'v3' }] }, '/docs/v3/a'],
    [{}, '/a'],
    [{ version: '2.0', basePath: '/v1' }, '/v1/a'],
  ])('%j is relative to where the document was downloaded', async (rest, path) => {
    const optionsFor = (url) => ({ spec: `${url}/docs/api.json?token=t` });
    expect(await pathReached(() => single('GET /a', {}, rest), optionsFor)).toBe(path);
  });

  test('a local document with no full URL asks for baseUrl', async () => {
    const spec = single('GET /a', {}, { servers: [{ url: '/v3' }] });
    await expect(openApiTools({ spec }).open()).rejects.toMatchObject(mistake('only "/v3". Set "baseUrl"'));
  });
});

describe('outside references', () => {
  const referring = ($ref) => single('POST /a', taking({ $ref }));
  const PET = { type: 'object', properties: { name: STRING } };

  test('a document split over files works, with cycles, and with any character in a name', async () => {
    const folder = folderOf({
      'a b%/api.json': documentOf({ '/pets': { $ref: 'paths/pets.yaml' } }),
      'a b%/paths/pets.yaml': { post: { operationId: 'op', ...taking({ $ref: '../my%20types.json#/Pet' }) } },
      'a b%/my types.json': { Pet: { type: 'object', properties: { owner: { $ref: 'é.yaml' } } } },
      'a b%/é.yaml':
        '\ufefftype: object\r\nproperties: { age: { type: integer }, pet: { $ref: "my types.json#/Pet" } }',
    });
    const [tool] = await toolsOf(join(folder, 'a b%/api.json'), { allowRefs: [join(folder, 'a b%')] });
    const validate = (age) => tool.internals.validate({ body: { owner: { pet: { owner: { age } } } } });
    expect([await validate(3), await validate('x')]).toMatchObject([{ valid: true }, { valid: false }]);
  });

  test('only files within an allowed folder are read', async () => {
    const folder = folderOf({ 'api/pet.json': PET, 'api-private/pet.json': PET });
    symlinkSync(join(folder, 'api-private/pet.json'), join(folder, 'api/link.json'));
    const spec = join(folder, 'api/api.json');
    const fieldsFor = ($ref, allowRefs = [join(folder, 'api')]) => {
      writeFileSync(spec, JSON.stringify(referring($ref)));
      return fieldsOf(spec, { allowRefs });
    };
    expect(await fieldsFor('pet.json')).toEqual({ body: PET });
    await expect(fieldsFor('pet.json', [])).rejects.toThrow('"allowRefs"');
    for (const $ref of ['../api-private/pet.json', '%2e%2e/api-private/pet.json', 'link.json']) {
      await expect(fieldsFor($ref)).rejects.toThrow('"allowRefs"');
    }
    await expect(fieldsFor('gone.json')).rejects.toThrow('does not exist');
    await expect(fieldsFor('pet.json#/Gone')).rejects.toThrow('has nothing there');
  });

  test('only URLs under an allowed prefix are asked for, even by a redirect', async () => {
    const { url, requests } = await serve((response, request) =>
      reply(request.url === '/ok/moved' ? 302 : 200, { location: '/private' }, JSON.stringify(PET))(response),
    );
    const fieldsFor = (path, allowRefs = [`${url}/ok`]) => fieldsOf(referring(`${url}${path}`), { allowRefs });
    await expect(fieldsFor('/ok/pet', [])).rejects.toThrow('"allowRefs"');
    for (const path of ['/okay/pet', '/ok/../private', '/ok/..%2Fprivate', '/ok/moved']) {
      await expect(fieldsFor(path)).rejects.toThrow('"allowRefs"');
    }
    expect(await fieldsFor('/ok/pet')).toEqual({ body: PET });
    expect(requests.map((request) => request.url)).toEqual(['/ok/moved', '/ok/pet']);
  });

  test('a refused reference spoils only its own tool, even from within another file', async () => {
    const folder = folderOf({
      'api/api.json': documentOf({
        '/a': { post: taking({ $ref: 'pet.json' }), put: taking({ $ref: 'types/owner.json' }) },
      }),
      'api/pet.json': PET,
      'api/types/owner.json': { properties: { secret: { $ref: '../../secret.json' } } },
      'secret.json': STRING,
    });
    const [good, bad] = await toolsOf(join(folder, 'api/api.json'), { allowRefs: [join(folder, 'api')] });
    expect(good.schema.properties.body).toEqual(PET);
    expect(() => bad.schema).toThrow('"allowRefs"');
  });

  test('an object is left as it was, and its references start from the working directory', async () => {
    const folder = folderOf({ 'pet.json': PET });
    const spec = referring(relative('.', join(folder, 'pet.json')));
    const before = structuredClone(spec);
    expect(await fieldsOf(spec, { allowRefs: [folder] })).toEqual({ body: PET });
    expect(spec).toEqual(before);
  });

  test('an outage of a referred server is not taken for a mistake', async () => {
    const { url } = await serve((response, _, count) => reply(count === 1 ? 503 : 200, {}, '{}')(response));
    const connector = openApiTools({ spec: referring(`${url}/pet`), baseUrl: url, allowRefs: [url] });
    await connector.open();
    expect((await connector.operations())[0].schema.properties).toEqual({ body: {} });
  });
});
