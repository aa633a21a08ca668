import { describe, expect, test } from 'vitest';
import { openApiTools } from '../../../src/sources/openapi/open-api-tools.js';
import { attempt, documentOf, reply, send, serve, single, taking, toolsOf } from './support.js';

const securitySchemes = {
  header: { type: 'apiKey', in: 'header', name: 'X-Shop' },
  query: { type: 'apiKey', in: 'query', name: 'key' },
  cookie: { type: 'apiKey', in: 'cookie', name: 'sid' },
  bearer: { type: 'http', scheme: 'Bearer' },
  basic: { type: 'http', scheme: 'basic' },
  oauth: { type: 'oauth2', flows: {} },
  digest: { type: 'http', scheme: 'digest' },
};
const KEY = 'hunter2/+=';
const BASIC = { username: 'ann', password: 'hunter2é' };
const BASIC_HEADER = `Basic ${Buffer.from('ann:hunter2é').toString('base64')}`;
const ALL = { header: KEY, query: KEY, cookie: KEY, bearer: KEY };

function secured(alternatives, operation = {}, route = 'GET /a') {
  const security = alternatives.map((ids) => Object.fromEntries(ids.map((id) => [id, []])));
  return single(route, operation, { security, components: { securitySchemes } });
}
const echo = (status) => (response, request) =>
  reply(status, {}, JSON.stringify([request.url, request.headers]))(response);

describe('credentials', () => {
  test.each([
    ['header', `${KEY}\n`, { headers: { 'x-shop': KEY } }],
    ['query', KEY, { url: '/a?key=hunter2%2F%2B%3D' }],
    ['cookie', KEY, { headers: { cookie: `sid=${KEY}` } }],
    ['bearer', KEY, { headers: { authorization: `Bearer ${KEY}` } }],
    ['oauth', `Bearer ${KEY}`, { headers: { authorization: `Bearer ${KEY}` } }],
    ['basic', BASIC, { headers: { authorization: BASIC_HEADER } }],
  ])('a %s credential is sent, and taken out of any answer that echoes it', async (id, credential, expected) => {
    for (const status of [200, 401, 503]) {
      const sent = await send(secured([[id]]), {}, { credentials: { [id]: credential }, answer: echo(status) });
      expect(sent).toMatchObject({ ...expected, text: expect.stringContaining('[redacted]') });
      expect(sent.text).not.toMatch(/hunter2|YW5u/);
    }
  });

  test.each([
    ['PHP', 'hunter2\\/+='],
    ['.NET', 'hunter2/\\u002B='],
    ['Gson', 'hunter2/+\\u003d'],
  ])('a key is taken out as %s escapes it in JSON', async (_, escaped) => {
    const options = { credentials: { header: KEY }, answer: reply(200, {}, `{"key":"${escaped}"}`) };
    expect((await send(secured([['header']]), {}, options)).text).toBe('{"key":"[redacted]"}');
  });

  test('a key is taken out of a link, and before a long error is cut', async () => {
    const linking = (response, { url }) => reply(200, { link: `<${url}&page=2>; rel="next"` }, '[]')(response);
    const call = (answer) => send(secured([['query']]), {}, { credentials: { query: 'hunter2' }, answer });
    expect((await call(linking)).text).toBe('[Next page: /a?key=[redacted]&page=2]\n[]');
    expect((await call(reply(400, {}, 'hunter2'.repeat(1_000)))).text).not.toContain('hun');
  });

  test('a header that is a mere setting is left in the answer, although it has a secret’s name', async () => {
    const headers = { 'x-session-tracking': 'true', 'x-max-tokens': '4096', 'x-api-key': 'hunter2' };
    const answer = reply(200, {}, '{"paid":true,"total":4096,"key":"hunter2"}');
    expect((await send(single('GET /a'), {}, { headers, answer })).text).toBe(
      '{"paid":true,"total":4096,"key":"[redacted]"}',
    );
  });

  test('Swagger’s securityDefinitions work too', async () => {
    const rest = { version: '2.0', securityDefinitions: { login: { type: 'basic' } }, security: [{ login: [] }] };
    const { headers } = await send(single('GET /a', {}, rest), {}, { credentials: { login: BASIC } });
    expect(headers.authorization).toBe(BASIC_HEADER);
  });

  test('an operation gets the first alternative that can be met, and a public one gets none', async () => {
    const alternatives = [[], ['basic', 'cookie'], ['header', 'query'], ['bearer']];
    const { url, headers } = await send(secured(alternatives), {}, { credentials: ALL });
    expect([url, headers['x-shop']]).toEqual([expect.stringContaining('key='), KEY]);
    expect([headers.cookie, headers.authorization]).toEqual([undefined, undefined]);
    const open = await send(secured(alternatives, { security: [] }), {}, { credentials: ALL });
    expect(JSON.stringify(open.requests)).not.toContain('hunter2');
  });

  test('a parameter that the worker fills is hidden from the model, which cannot set it', async () => {
    const parameters = [
      ...['header', 'query', 'cookie'].map((id) => ({ name: securitySchemes[id].name, in: id, required: true })),
      { name: 'X-Version', in: 'header', required: true },
      { name: 'filter', in: 'query' },
    ];
    const options = { credentials: ALL, headers: { 'x-version': '2' } };
    const { tool, headers } = await send(secured([], { parameters }), {}, options);
    expect(Object.keys(tool.schema.properties)).toEqual(['filter']);
    expect(headers).toMatchObject({ 'x-shop': KEY, 'x-version': '2', cookie: `sid=${KEY}` });
    expect(await attempt(tool, { key: 'mine' })).toMatchObject({ kind: 'invalid' });
    expect(await attempt(tool, { filter: { key: 'mine' } })).toMatchObject({ kind: 'refused' });
  });

  test.each([
    [{ apiKey: 'hunter2' }, 'not a security scheme of the document. Correct it to one of: header, query'],
    [{ basic: 'hunter2' }, 'must be { username, password }'],
    [{ bearer: BASIC }, 'must be a string'],
    [{ cookie: 'hunter2; a=b' }, 'holds a character'],
    [{ digest: BASIC }, 'Give what it needs in "headers"'],
  ])('%j is a mistake that quotes no secret', async (credentials, text) => {
    const error = await toolsOf(secured([]), { credentials }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'invalid_definition', message: expect.stringContaining(text) });
    expect(error.message).not.toContain('hunter2');
  });
});

describe('for each user', () => {
  test('calls made at once each carry their own user’s headers and credentials', async () => {
    const { url, requests } = await serve(reply(200, { 'set-cookie': 'sid=first' }));
    const spec = secured([['bearer']], { parameters: [{ name: 'X-Tenant', in: 'header' }] }, 'GET /{who}');
    const [tool] = await toolsOf(spec, {
      baseUrl: url,
      headers: async ({ user }) => ({ 'X-Tenant': user }),
      credentials: { bearer: ({ user }) => `key-${user}` },
    });
    const call = (user) => attempt(tool, { who: user, 'X-Tenant': 'forged' }, { user });
    await Promise.all(['ann', 'bob'].map(call));
    await call('cy');
    const seen = requests.map(({ url, headers }) => [url, headers['x-tenant'], headers.authorization, headers.cookie]);
    expect(seen.sort()).toEqual(
      ['ann', 'bob', 'cy'].map((user) => [`/${user}`, user, `Bearer key-${user}`, undefined]),
    );
  });

  const fail = () => Promise.reject(new Error('The vault is down.'));
  test.each([
    ['a credential is missing', { credentials: { bearer: () => undefined, header: KEY } }, 'refused'],
    ['a credential has two lines', { credentials: { bearer: () => 'a\nb' } }, 'refused'],
    ['a credential’s function throws', { credentials: { bearer: fail } }, 'unsent'],
    ['the headers’ function throws', { headers: fail }, 'unsent'],
  ])('nothing is sent if %s', async (_, options, kind) => {
    const spec = secured([['bearer'], ['header']], {}, 'POST /a');
    expect(await send(spec, {}, options)).toMatchObject({ kind, requests: [] });
  });
});

describe('a parameter that asks for the token again', () => {
  const token = (location, rest = {}) => ({ name: 'token', in: location, type: 'string', required: true, ...rest });
  const described = (location, description = 'Authentication token. Requires scope: `chat:write`') =>
    token(location, { description });
  const rest = { version: '2.0', securityDefinitions: { slack: { type: 'oauth2' } }, security: [{ slack: [] }] };
  const slack = (parameter, others = {}) =>
    documentOf({ '/a': { post: { parameters: [parameter] } }, ...others }, rest);
  const OTHERS = { '/b': { get: {} }, '/c': { get: {} } };
  const options = { credentials: { slack: 'hunter2' } };

  test.each([
    ['header', { headers: { token: 'hunter2', authorization: 'Bearer hunter2' } }],
    ['query', { url: '/a?token=hunter2' }],
    ['formData', { body: 'token=hunter2' }],
  ])('is hidden, and filled in the %s', async (location, expected) => {
    for (const spec of [slack(token(location)), slack(described(location), OTHERS)]) {
      const sent = await send(spec, {}, { ...options, answer: (response) => response.end('hunter2') });
      expect(sent).toMatchObject({ ...expected, text: '[redacted]' });
      expect(JSON.stringify(sent.tool.schema)).not.toContain('token');
    }
  });

  test.each([
    [{ headers: { Authorization: 'Bearer hunter2' } }],
    [{ headers: () => ({ authorization: 'Bearer hunter2' }) }],
    [{ auth: { provider: 'slack' }, ctx: { token: 'hunter2' } }],
    [{ ...options, credentials: { slack: 'other' }, pin: { token: 'hunter2' } }],
  ])('is filled from a header, a sign-in or a pin too (%#)', async (given) => {
    expect((await send(slack(described('query')), {}, given)).url).toBe('/a?token=hunter2');
  });

  test('stays out of the URL if it is optional, and the model cannot set it in a form', async () => {
    const optional = (location) => slack({ ...described(location), required: false });
    const { url, tool } = await send(optional('query'), {}, options);
    expect([url, tool.schema.properties]).toEqual(['/a', {}]);
    expect((await send(optional('formData'), { body: { token: 'mine', a: 1 } }, options)).body).toBe('a=1');
    expect((await send(slack(token('formData')), { body: { token: 'mine' } }, options)).body).toBe('token=hunter2');
  });

  test.each([
    ['a card’s', slack(described('query', 'The token of the card to charge.')), options],
    ['one to revoke', slack(described('query', 'The access token to revoke.')), options],
    ['one that few operations have', slack(token('query'), OTHERS), options],
    ['one with no credential', slack(described('query')), {}],
  ])('is not confused with %s', async (_, spec, given) => {
    expect((await send(spec, { token: 'mine' }, given)).url).toBe('/a?token=mine');
  });
});

test('a parameter for a key is filled with a key, and never with a user’s token', async () => {
  const spec = secured([['header', 'bearer']], { parameters: [{ name: 'api_key', in: 'query', required: true }] });
  expect((await send(spec, {}, { credentials: { header: 'key1', bearer: KEY } })).url).toBe('/a?api_key=key1');
  expect((await send(spec, { api_key: 'mine' }, { credentials: { bearer: KEY } })).url).toBe('/a?api_key=mine');
});

test('a credential that a document defines and never asks for is sent', async () => {
  const spec = single('GET /a', {}, { components: { securitySchemes } });
  expect((await send(spec, {}, { credentials: { header: KEY } })).headers['x-shop']).toBe(KEY);
});

describe('other origins', () => {
  const spec = secured([Object.keys(ALL)]);
  const options = { credentials: ALL, headers: { 'x-plain': 'hunter2-plain' }, allow: ['127.0.0.1'] };

  test.each([301, 302, 303, 307, 308])('a %i to another origin is followed with no secret', async (status) => {
    const other = await serve();
    const answer = (response, { url }) => reply(status, { location: `${other.url}${url}&sig=1` })(response);
    expect((await send(spec, {}, { ...options, answer })).text).toBe('ok');
    expect(other.requests).toMatchObject([{ url: '/a?sig=1' }]);
    expect(JSON.stringify(other.requests)).not.toContain('hunter2');
  });

  test('a redirect within the origin keeps them, but not once it has left', async () => {
    const other = await serve((response, { url }) => reply(302, { location: `http:/${url}` })(response));
    const answer = (response, { headers }, count) =>
      [reply(302, { location: '/b' }), reply(302, { location: `${other.url}/${headers.host}/c` }), reply(200)][
        count - 1
      ](response);
    const { requests } = await send(spec, {}, { ...options, answer });
    expect(requests[1]).toMatchObject({ url: expect.stringContaining('/b?key=hunter2'), headers: { 'x-shop': KEY } });
    expect(requests[2].url).toBe('/c');
    expect(JSON.stringify(requests[2])).not.toContain('hunter2');
  });

  test('a redirect whose path holds a key is not followed, nor one that would carry a body away', async () => {
    const other = await serve();
    const answer = reply(307, { location: `${other.url}/${KEY}` });
    const put = secured([], taking({}), 'PUT /a');
    expect([
      await send(spec, {}, { ...options, answer }),
      await send(put, { body: {} }, { idempotent: true, answer }),
    ]).toMatchObject([{ kind: 'refused' }, { kind: 'refused' }]);
    expect(other.requests).toEqual([]);
  });

  test('a downloaded document cannot choose where secrets go', async () => {
    const other = await serve();
    const { url } = await serve(reply(200, {}, JSON.stringify({ ...spec, servers: [{ url: other.url }] })));
    await expect(openApiTools({ spec: url, ...options }).open()).rejects.toThrow('Set "baseUrl"');
    expect(await openApiTools({ spec: url }).operations()).toHaveLength(1);
  });

  test('fixed headers go with the download of a document and its parts, at the API’s origin only', async () => {
    const other = await serve(reply(200, {}, '{}'));
    const root = single(
      'POST /a',
      taking({ allOf: [{ $ref: 'part' }, { $ref: `${other.url}/part` }, { $ref: 'moved' }] }),
    );
    const answers = { '/': reply(200, {}, JSON.stringify(root)), '/moved': reply(302, { location: other.url }) };
    const own = await serve((response, { url }) => (answers[url] ?? reply(200, {}, '{}'))(response));
    const keysAt = ({ requests }) => requests.splice(0).map(({ headers }) => headers['x-key']);
    const given = { headers: { 'x-key': KEY }, allowRefs: [own.url, other.url] };
    await toolsOf(own.url, { ...given, baseUrl: `${own.url}/v1` });
    expect([keysAt(own), keysAt(other)]).toEqual([Array(3).fill(KEY), Array(2).fill(undefined)]);
    await toolsOf(own.url, given);
    expect(keysAt(own)).toEqual(Array(3).fill(undefined));
  });
});
