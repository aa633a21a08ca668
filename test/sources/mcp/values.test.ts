import { text as readAll } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { callTool } from '../../../src/testing/index.js';
import { declare, listen, reach, remoteServer, tempFile, text } from './support.js';

const ID = '1234567890123456789';
const SCHEMA = `{"type":"object","properties":{"id":{"type":"integer"},"note":{"type":"string"},"shop":{"type":"integer","enum":[${ID}],"minimum":0.00}}}`;
const DATA = `{"id":${ID},"rate":0.123456789012345678901,"price":1.10,"mean":NaN,"note":"a\\":${ID}"}`;

/** Answers in raw text, as a server in a language with exact numbers does. A call gets back what it sent. */
function answer(line, schema, data, revision) {
  const { id, method, params } = JSON.parse(line);
  const identity = { serverInfo: { name: 'raw', version: '1' }, capabilities: { tools: {} } };
  const discovered = { supportedVersions: [revision], ttlMs: 0, cacheScope: 'private', ...identity };
  const results = {
    'server/discover': JSON.stringify(discovered),
    initialize: JSON.stringify({ protocolVersion: params?.protocolVersion, ...identity }),
    'tools/list': `{"tools":[{"name":"work","inputSchema":${schema}}]}`,
    'tools/call': `{"content":[{"type":"text","text":${JSON.stringify(line)}}],"structuredContent":${data}}`,
  };
  return id === undefined
    ? undefined
    : `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":{"resultType":"complete",${results[method].slice(1)}}`;
}

async function overHttp(revision, type, write) {
  const { url } = await listen(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const message = answer(await readAll(request), SCHEMA, DATA, revision);
    if (!message) return response.writeHead(202).end();
    const written = write(message);
    const cut = written.lastIndexOf(ID.slice(9));
    response.writeHead(200, { 'content-type': type }).write(written.slice(0, cut));
    setImmediate(() => response.end(written.slice(cut)));
  });
  return { url };
}

function overStdio(revision) {
  const script = `const answer = ${answer};
    require('node:readline').createInterface({ input: process.stdin })
      .on('line', (line) => console.log(answer(line, ...process.argv.slice(2)) ?? ''));`;
  return { command: process.execPath, args: [tempFile('raw.cjs', script), SCHEMA, DATA, revision] };
}

describe.each(['2025-11-25', '2026-07-28'])('on revision %s', (revision) => {
  test.each([
    ['stdio', overStdio],
    ['JSON', (revision) => overHttp(revision, 'application/json', (message) => message)],
    [
      'a stream',
      (revision) => overHttp(revision, 'text/event-stream', (message) => `id: ${ID}\r\ndata: ${message}\r\n\r\n`),
    ],
  ])('long numbers cross unchanged in both directions over %s', async (_, serve) => {
    const { call, find } = reach(await serve(revision));
    expect((await find('work')).schema.properties.shop).toEqual({
      type: ['integer', 'string'],
      enum: [ID],
      minimum: 0,
    });
    const [sent, data] = (await call('work', { id: ID, note: ID, shop: ID })).split('\n');
    expect(sent).toContain(`"arguments":{"id":${ID},"note":"${ID}","shop":${ID}}`);
    expect([data, sent.includes('2026-07-28')]).toEqual([DATA, revision === '2026-07-28']);
  });
});

test('a JSON reply is decoded by its charset', async () => {
  const result = JSON.stringify(text('Müller'));
  const intercept = (_, response, body) =>
    body?.method === 'tools/call' &&
    response
      .writeHead(200, { 'content-type': 'application/json; charset=ISO-8859-1' })
      .end(Buffer.from(`{"jsonrpc":"2.0","id":${body.id},"result":${result}}`, 'latin1'));
  expect(await reach({ url: (await remoteServer({ intercept })).url }).call('work')).toBe('Müller');
});

describe('an error quotes the server’s cause', () => {
  test('from its data', async () => {
    const error = { code: -32602, message: 'Invalid params', data: { amount: 'must be positive' } };
    const { url } = await remoteServer({ call: () => Promise.reject(error) });
    expect((await reach({ url }).failure('work')).message).toContain('Invalid params {"amount":"must be positive"}');
  });

  test.each(['http', 'sse'])('from a refusal to connect over %s', async (type) => {
    const headers = { 'www-authenticate': 'Bearer error="invalid_token"' };
    const { url } = await listen((_, response) => response.writeHead(401, headers).end('The key was revoked.'));
    const [{ reason }] = await reach({ url, type }).faults();
    expect(reason).toContain('error="invalid_token" The key was revoked.');
  });
});

test.each([
  ['a type that does not exist', { type: 'datetime' }],
  ['draft 3’s required', { type: 'string', required: true }],
  ['draft 4’s bound beside a later keyword', { minimum: 0, exclusiveMinimum: true, exclusiveMaximum: 9 }],
  ['an empty enum', { enum: [] }],
  ['a reference to nothing', { $ref: '#/$defs/Gone' }],
  ['a reference to elsewhere', { $ref: 'https://example.com/a.json' }],
  ['nullable with no type', { nullable: true }],
  ['PHP’s empty map', { type: 'object', properties: [], description: null }],
  ['a key pattern of Python’s', { patternProperties: { '(?P<a>b)': {} } }],
  ['a name in place of a schema', 'string'],
])('a schema with %s still makes a tool, and its other fields are checked', async (_, odd) => {
  const inputSchema = {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    type: 'object',
    properties: { odd, count: { $ref: '#/$defs/Count' } },
    required: ['count'],
    $defs: { Count: { type: 'integer' } },
  };
  const tool = await reach({ url: (await remoteServer({ tools: [declare('work', { inputSchema })] })).url }).find(
    'work',
  );
  expect((await callTool(tool, { count: 1 })).content).toBe('work ok');
  expect((await callTool(tool, { count: 'x' })).content).toContain('count: must be integer');
});
