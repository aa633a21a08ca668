// biome-ignore-all lint/suspicious/noTemplateCurlyInString: These are the variables of config files.
import { realpathSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterEach, expect, test, vi } from 'vitest';
import { mcpTools } from '../../../src/index.js';
import { connectorFor, declare, localServer, reach, remoteServer, STDIO, tempFile, text } from './support.js';

afterEach(() => vi.unstubAllEnvs());

const namesIn = (...args) => mcpTools(...args).connectors.map(({ name }) => name);
const fileWith = (entry) => tempFile('mcp.json', JSON.stringify({ mcpServers: { it: entry } }));
const URL_ENTRY = { url: 'http://127.0.0.1/mcp' };
const COMMENTED = '\ufeff{\r\n// One server.\r\n"mcpServers": { /* é */ "é": { "command": "x", }, },\r\n}';

test.each([
  ['Claude Desktop', '{"globalShortcut":"","preferences":{},"mcpServers":{"é":{"command":"x","args":["-p",80]}}}'],
  ['VS Code', '{"inputs":[],"servers":{"é":{"type":"stdio","command":"x","dev":{},"env":{"A":1,"B":null}}}}'],
  ['settings.json', '{"a":1,"a":2,"mcp":{"servers":{"é":{"type":"HTTP","url":"http://x","gallery":true}}}}'],
  ['a dotted setting', '{"mcp.servers":{"é":{"transport":"Streamable_HTTP","serverUrl":"http://x"}}}'],
  ['Cline', '{"mcpServers":{"é":{"command":"x","autoApprove":[],"disabled":false,"transportType":"stdio"}}}'],
  ['servers at the top level', '{"$schema":"a","//":"b","inputs":[],"é":{"command":"x"}}'],
  ['Gemini CLI', '{"mcp":{"excluded":[]},"tools":{"sandbox":false},"mcpServers":{"é":{"httpUrl":"http://x"}}}'],
  ['Zed', '{"theme":"One","context_servers":{"é":{"source":"custom","command":"x"},"b":{"enabled":false}}}'],
  ['a workspace', '{"folders":[],"settings":{"mcp.servers":{"é":{"command":"x"}}}}'],
  ['Amp', '{"amp.mcpServers":{"é":{"command":"x"}}}'],
  ['rules for a client’s own tools', '{"permissions":{"deny":["Bash(rm:*)"]},"mcpServers":{"é":{"command":"x"}}}'],
  [
    'settings that are no servers',
    '{"statusLine":{"type":"command","command":"x"},"log":{"url":"x","level":1},"old":{"command":"x","disabled":true},"mcpServers":{"é":{"command":"x"}}}',
  ],
  ['comments as keys', '{"mcpServers":{"//":"a","//":"b","é":{"_comment":"c","command":"x"}}}'],
  [
    'disabled entries',
    '{"mcpServers":{"a":{"disabled":true},"b":{"enabled":false,"url":"${NO}"},"é":{"command":"x"}}}',
  ],
  ['comments, commas, a BOM and CRLF', COMMENTED],
  ['UTF-16', Buffer.from(COMMENTED, 'utf16le')],
])('it reads a config: %s', (_, content) => {
  const path = tempFile('mcp.json', content);
  expect([namesIn(path), namesIn(pathToFileURL(path))]).toEqual([['é'], ['é']]);
});

test.each([
  [{ command: 'x', arg: ['hunter2'] }, '"arg" is not one of the fields'],
  [{ command: 'x', disable: true }, '"disable" is not one of the fields'],
  [{ command: 'x', disabled: 'true' }, '"disabled" must be true or false'],
  [{ command: 'x', args: 'hunter2' }, '"args" must be a list'],
  [{ command: 'x', env: ['A=hunter2'] }, '"env" must be an object'],
  [{ command: 'x', url: 'http://hunter2' }, 'both "command" and "url"'],
  [{ command: 'x', type: 'sse' }, 'cannot be of the type sse'],
  [{ command: 'x', headers: { key: 'hunter2' } }, '"headers" are only for'],
  [{ command: 'x', sandboxEnabled: true }, 'no sandbox'],
  [{ command: 'x', disabledTools: ['delete_*'] }, '"disabledTools" must be a list of whole tool names'],
  [{ command: 'x', trusted: true }, 'a file cannot set "trusted"'],
  [{ ...URL_ENTRY, transport: 'websocket' }, '"transport" must be'],
  [{ ...URL_ENTRY, type: 'http', transport: 'sse' }, 'disagree'],
  [{ ...URL_ENTRY, timeout: '30s' }, '"timeout" must be'],
  [{ command: ['x'], args: ['hunter2'] }, '"command" must be a string'],
  [{ command: 'x', env: {}, environment: { A: 'hunter2' } }, '"environment" is not one of the fields'],
  [{ settings: { key: 'hunter2' } }, 'only Zed can start an extension'],
  [{}, 'needs a "command"'],
  ['hunter2', 'must be an object'],
])('a mistake names the file, the server and the field: %j', (entry, fault) => {
  const path = fileWith(entry);
  expect(() => mcpTools(path)).toThrow(`${path}, server "it": `);
  expect(() => mcpTools(path)).toThrow(fault);
  expect(() => mcpTools(path)).toThrow(
    expect.objectContaining({ code: 'invalid_definition', message: expect.not.stringContaining('hunter2') }),
  );
});

test.each([
  ['{\n"mcpServers": {"a": {"command": "x"}\n"b": {}}}', 'line 3, column 1'],
  ['', 'not JSON at line 1'],
  ['{"mcpservers":{}}', 'no "mcpServers" or "servers"'],
  ['{"mcpServers":{},"b":{"command":"x","args":[]}}', 'the server "b" is outside "mcpServers"'],
  ['{"b":{"type":"http","url":"http://x"},"servers":{}}', 'the server "b" is outside "servers"'],
  ['{"mcpServers":[]}', '"mcpServers" must be an object'],
  ['{"mcpServers":{"a":{},\n"a":{}}}', 'line 2 has "a" a second time'],
  ['{"mcpServers":{"a":{}},"servers":{"a":{}}}', 'two servers are named "a"'],
  ['{"mcp":{"excluded":["a"]},"mcpServers":{}}', 'does not apply "mcp.excluded"'],
  ['{"a":{"command":"x"},\n"a":{"command":"y"}}', 'line 2 has "a" a second time'],
  ['{"command":"x","args":[]}', 'no "mcpServers" or "servers"'],
  ['{"a":{"command":"x"},"b":{"comand":"x"}}', 'server "b": "comand" is not one of the fields'],
  ['{"permissions":{"deny":["mcp__a__pay"]},"mcpServers":{"a":{}}}', 'does not apply "permissions.deny"'],
  ['{"tools":{"a_pay":false},"mcp":{"a":{"command":["x"]}}}', 'does not apply "tools"'],
  ['{"disabledTools":["pay"],"mcpServers":{"a":{}}}', 'does not apply "disabledTools"'],
  [Buffer.from('{"servers":{"a":{"command":"é"}}}', 'latin1'), 'Save the file as UTF-8'],
])('a file that could be misread is refused: %s', (content, fault) => {
  expect(() => mcpTools(tempFile('mcp.json', content))).toThrow(fault);
});

test('options that would miss their aim are refused', () => {
  const config = { mcpServers: { a: URL_ENTRY, b: URL_ENTRY, c: { command: 'x' } } };
  const headers = { authorization: 'key' };
  expect(() => mcpTools('missing.json')).toThrow(/missing\.json: the file cannot be read \(ENOENT\)/);
  expect(() => mcpTools('http://127.0.0.1/mcp')).toThrow('pass { mcpServers');
  expect(() => mcpTools(config, { servers: { d: false } })).toThrow('names "d", which is not in it');
  expect(() => mcpTools(config, { aproval: true })).toThrow('"aproval" is not one');
  expect(() => mcpTools(config, { servers: { a: { trust: true } } })).toThrow('server "a": "trust" is not one');
  expect(() => mcpTools({ ...config, approval: true })).toThrow('"approval" belongs in');
  expect(() => mcpTools(config, { servers: { c: { headers } } })).toThrow('only for a server with a "url"');
  expect(() => mcpTools(config, { headers })).toThrow('would go to several servers (a, b)');
  expect(namesIn(config, { headers, servers: { b: false } })).toEqual(['a', 'c']);
});

test('variables are read on opening, and a server gets no others', async () => {
  const { entry } = localServer({ A: '${env:LATE}', B: '${EMPTY:-b}', C: '${input:my-key}', D: '${input:region}' });
  const args = [STDIO, '${workspaceFolder}', '${userHome}', '${A}/${E}'];
  const config = { inputs: [{ id: 'region', default: 'eu' }], servers: { it: { ...entry, args, envFile: '.env' } } };
  const path = tempFile('.vscode/mcp.json', JSON.stringify(config));
  const folder = dirname(dirname(path));
  writeFileSync(join(folder, '.env'), '\ufeffA=loses\r\n  \r\nE="from file"\r  # A=b\r  F=last');
  const { call } = connectorFor(path);
  for (const [name, value] of Object.entries({ LATE: 'late', EMPTY: '', MY_KEY: 'hunter2' })) vi.stubEnv(name, value);
  const about = JSON.parse(await call('about'));
  expect(about).toMatchObject({
    env: { A: 'late', B: 'b', C: '[redacted]', D: 'eu', E: 'from file', F: 'last' },
    args: [folder, homedir(), 'late/from file'],
    cwd: realpathSync(folder),
  });
  expect(about.env).not.toHaveProperty('LATE');
});

test.each([
  [{ command: 'x', env: { KEY: '${PAWL_UNSET}' } }, '"env.KEY" needs the environment variable PAWL_UNSET'],
  [{ command: 'x', args: ['${command:pick}'] }, '"args" has a ${…} that Pawl cannot fill in'],
  [{ ...URL_ENTRY, headers: { key: 'Bearer $PAWL_UNSET' } }, '"headers.key" needs the environment variable PAWL_UNSET'],
  [{ ...URL_ENTRY, headers: { key: '{file:key.txt}' } }, '"headers.key" has a ${…} that Pawl cannot fill in'],
  [{ ...URL_ENTRY, headers: { key: 'Bearer\u00a0hunter2' } }, '"headers" has a name or a value'],
  [{ command: 'x', args: ['%PAWL_UNSET%\\a'] }, '"args" needs the environment variable PAWL_UNSET'],
  [{ command: 'x', envFile: 'missing' }, '"envFile" cannot be read'],
  [{ url: 'localhost:80/?key=hunter2' }, '"url" must begin with'],
  [{ ...URL_ENTRY, headers: { key: 'hunter2\nx' } }, '"headers" has a name or a value'],
])('a mistake that needs the environment is found on opening: %j', async (entry, fault) => {
  const error = await connectorFor(fileWith(entry))
    .source.open()
    .catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'invalid_definition', message: expect.stringContaining(`"it": ${fault}`) });
  expect(error.message).not.toContain('hunter2');
});

test('other clients’ lists of tools are honoured', async () => {
  const { url } = await remoteServer({ tools: ['a', 'b', 'c'].map((name) => declare(name)) });
  const namesWith = (lists) => connectorFor(fileWith({ url, ...lists })).names();
  expect(await namesWith({ disabledTools: ['a'], tools: ['*'] })).toEqual(['b', 'c']);
  expect(await namesWith({ includeTools: ['a', 'b'], excludeTools: ['b'] })).toEqual(['a']);
  expect(await namesWith({ tools: [] })).toEqual([]);
});

test.each(['excludeTools', 'disabledTools', 'includeTools', 'tools'])(
  'a name in %s that the server lacks stops a worker from starting',
  async (field) => {
    const { url } = await remoteServer({ tools: [declare('read'), declare('delete_order')] });
    const { source, faults, names } = connectorFor(fileWith({ url, [field]: ['read', 'deleteOrder'] }));
    const fault = `"${field}" names "deleteOrder", which the server does not have. Remove the name, or correct it to one of: read, delete_order`;
    await expect(source.open()).rejects.toMatchObject({
      code: 'invalid_definition',
      message: `Connector "it": ${fault}`,
    });
    expect(await faults()).toContainEqual({ connector: 'it', reason: fault });
    expect(await names()).not.toContain('delete_order');
  },
);

test('a variable needs no braces, and a "$" that names none stays', async () => {
  vi.stubEnv('SHOP_TOKEN', 'hunter2$HOME');
  const remote = await remoteServer({ call: () => text('hunter2$HOME') });
  const headers = {
    authorization: 'Bearer $SHOP_TOKEN',
    'x-a': '{env:SHOP_TOKEN}',
    'x-b': 'pa$$HOME p$SW0RD $2b$10$abc',
  };
  const { call } = connectorFor({ shop: { url: `${remote.url}?$filter=a`, headers } });
  expect(await call('work')).toBe('[redacted]');
  expect(remote.requests[0]).toMatchObject({
    url: '/mcp?$filter=a',
    headers: { authorization: 'Bearer hunter2$HOME', 'x-a': 'hunter2$HOME', 'x-b': headers['x-b'] },
  });
});

test('a variable may be written as on Windows, and a "%" that names none stays', async () => {
  vi.stubEnv('SHOP_TOKEN', 'hunter2');
  const remote = await remoteServer();
  const headers = { authorization: 'Bearer %SHOP_TOKEN%', 'x-a': '%Y%m%d %word% 5%OFF% %%' };
  await reach({ url: `${remote.url}?q=%C3%A9%2FAB%20%E2%82%ACEUR%20`, headers }).names();
  expect(remote.requests[0]).toMatchObject({
    url: '/mcp?q=%C3%A9%2FAB%20%E2%82%ACEUR%20',
    headers: { authorization: 'Bearer hunter2', 'x-a': headers['x-a'] },
  });
});

test('a program gets its variables filled in, and a shell’s script keeps its own', async () => {
  vi.stubEnv('REGION', 'eu');
  const { entry } = localServer({ A: '$REGION-1' });
  const script = `MINE=own; exec "${entry.command}" "${STDIO}" $MINE "$@"`;
  const { call } = reach({ ...entry, command: 'sh', args: ['-c', script, 'sh', '--at=$A'], cwd: '~' });
  expect(JSON.parse(await call('about'))).toMatchObject({ args: ['own', '--at=eu-1'], cwd: realpathSync(homedir()) });
});

test.each([
  ['Claude', (program, args, env) => `{"mcpServers":{"a":{"command":${program},"args":[${args}],"env":${env}}}}`],
  [
    'OpenCode',
    (program, args, env) => `{"mcp":{"a":{"type":"local","command":[${program},${args}],"environment":${env}}}}`,
  ],
  [
    'Zed',
    (program, args, env) =>
      `{"context_servers":{"a":{"command":{"path":${program},"args":[${args}],"env":${env}},"settings":{}}}}`,
  ],
])('a program named as %s does gets its numbers as they were written', async (_, write) => {
  const { command, env } = localServer().entry;
  const variables = `{"LOG":${JSON.stringify(env.LOG)},"GUILD":1234567890123456789}`;
  const path = tempFile('mcp.json', write(JSON.stringify(command), `${JSON.stringify(STDIO)},3.10`, variables));
  const about = JSON.parse(await connectorFor(path).call('about'));
  expect(about).toMatchObject({ args: ['3.10'], env: { GUILD: '1234567890123456789' } });
});

test('the most particular option wins, and hints count only from a trusted server', async () => {
  const hints = [{ readOnlyHint: true }, { idempotentHint: true }, { readOnlyHint: 'true' }];
  const { url } = await remoteServer({ tools: hints.map((annotations, at) => declare(`t${at}`, { annotations })) });
  const policies = async (entry, options?) =>
    (await reach({ url, ...entry }, options).connector.operations()).map(({ internals: { policy, approval } }) =>
      [policy.atMostOnce ? 'once' : 'retry', policy.timeoutMs, approval && 'ask'].join(' ').trim(),
    );
  expect(await policies({ timeout: 30 })).toEqual(Array(3).fill('once 30000'));
  expect(await policies({ timeout: 15000 }, { trusted: true })).toEqual(['retry 15000', 'retry 15000', 'once 15000']);
  const entry = { timeout: 30, trusted: false, tools: { t0: { approval: true }, t1: false } };
  const servers = { it: { tools: { t0: { timeoutMs: 1 }, t2: { idempotent: true } } } };
  expect(await policies(entry, { trusted: true, timeoutMs: 5, servers })).toEqual(['once 1 ask', 'retry 5']);
});
