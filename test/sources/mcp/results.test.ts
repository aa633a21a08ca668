import { expect, test } from 'vitest';
import { declare, listen, localServer, reach, remoteServer, text } from './support.js';

const data = Buffer.alloc(300, 'picture').toString('base64');
const image = { type: 'image', mimeType: 'image/png', data };
const IMAGE = '[Not shown: image, image/png, 300 bytes]';
const only = (block) => ({ content: [block] });

test.each([
  ['a resource', only({ type: 'resource', resource: { uri: 'a://b', text: 'Hi.' } }), '[Resource, a://b]\nHi.'],
  ['a link', only({ type: 'resource_link', uri: 'a://b', name: 'B' }), '[Link to a resource, a://b, B]'],
  ['an image', only(image), IMAGE],
  ['audio', only({ type: 'audio', data }), '[Not shown: audio, 300 bytes]'],
  ['a blob', only({ type: 'resource', resource: { blob: data } }), '[Not shown: binary resource, 300 bytes]'],
  ['a block of a new kind', only({ type: 'chart', x: 1 }), '{"type":"chart","x":1}'],
  ['only structure', { structuredContent: { a: 1 } }, '{"a":1}'],
  ['structure and its copy', { ...text('{ "a": 1 }'), structuredContent: { a: 1 } }, '{ "a": 1 }'],
  ['text and its wrapped copy', { ...text('Hi.'), structuredContent: { result: 'Hi.' } }, 'Hi.'],
  ['structure and a summary', { ...text('One.'), structuredContent: { a: 1 } }, 'One.\n{"a":1}'],
  [
    'an image that is also in the structure',
    { ...only(image), structuredContent: { png: data, width: 1 } },
    `${IMAGE}\n{"png":"[Not shown: binary data, 300 bytes]","width":1}`,
  ],
  ['content that is not a list', { content: 'Hi.' }, 'Hi.'],
  ['nothing', { content: [] }, '[The tool finished and returned nothing.]'],
])('a result reaches the model as text: %s', async (_, result, expected) => {
  const { url } = await remoteServer({ call: () => result });
  expect(await reach({ url }).call('work')).toBe(expected);
});

test.each([
  [-32602, 'No such tool.', 'refused'],
  [-32602, 'Invalid tools/call result: content', 'unknown'],
  [-32603, 'It broke halfway.', 'unknown'],
  [-32000, 'The upstream went away.', 'unknown'],
])('the error %i "%s" counts as %s', async (code, message, kind) => {
  const { url } = await remoteServer({ call: () => Promise.reject({ code, message }) });
  expect(await reach({ url }).failure('work')).toMatchObject({ kind, message: expect.stringContaining(message) });
});

test('a tool’s own error goes to the model', async () => {
  const { url } = await remoteServer({ call: () => ({ ...text('No such order.'), isError: true }) });
  expect(await reach({ url }).failure('work')).toEqual({ kind: 'refused', message: 'No such order.' });
});

test('secrets are taken out of results, errors, descriptions and schemas', async () => {
  const basic = Buffer.from('me:p@ssword').toString('base64');
  const echo = `header-key p@ssword ${basic} query-key acme true`;
  const clean = '[redacted] [redacted] [redacted] [redacted] acme true';
  const tools = [declare('work', { description: echo, inputSchema: { type: 'object', description: echo } })];
  const remote = await remoteServer({ tools, call: () => text(echo) });
  const url = `${remote.url.replace('//', '//me:p%40ssword@')}?apiKey=query-key`;
  const { call, find, failure } = reach({ url, headers: { 'X-Key': 'header-key', 'X-Org': 'acme', 'X-Auth': 'true' } });
  expect(await call('work')).toBe(clean);
  expect(await find('work')).toMatchObject({ description: clean, schema: { description: clean } });
  expect(remote.requests[0]).toMatchObject({
    url: '/mcp?apiKey=query-key',
    headers: { authorization: `Basic ${basic}` },
  });
  remote.intercept = (_, response) => response.writeHead(500).end(echo);
  expect((await failure('work')).message).toBe(`The MCP server answered with HTTP status 500. ${clean}`);
});

test('a secret is found under a short name and within JSON, and an author is none', async () => {
  const env = {
    MYSQL_PASS: 'hunter2',
    DB_PWD: 'hunter3',
    GITHUB_PAT: 'hunter4',
    API_HEADERS: JSON.stringify({ Authorization: 'Bearer hunter5', Version: '2022-06-28' }),
    GIT_AUTHOR_NAME: 'Jane Doe',
    DATA_PATH: '/srv/data',
    PWD: '/srv/work',
  };
  const content = await reach(localServer(env).entry).call('about');
  expect(content).not.toContain('hunter');
  for (const kept of ['2022-06-28', 'Jane Doe', '/srv/data', '/srv/work']) expect(content).toContain(kept);
});

test('the echo of one cookie is taken out', async () => {
  const { url } = await remoteServer({ call: () => text('0123456789abcdef dark') });
  const headers = () => ({ cookie: 'sid=0123456789abcdef; theme=dark' });
  expect(await reach({ url, headers }).call('work')).toBe('[redacted] dark');
});

test('a path that may hold a key is taken out of an error that echoes it', async () => {
  const { url } = await listen((request, response) => response.writeHead(403).end(`Cannot POST ${request.url}`));
  const [{ reason }] = await reach({ url: `${url}/s/${'hunter2'.repeat(4)}` }).faults();
  expect(reason).toContain('Cannot POST [redacted]');
});
