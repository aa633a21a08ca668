import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { onTestFinished } from 'vitest';
import { mcpTools, NoEffectError, ToolError } from '../../../src/index.js';
import { callTool } from '../../../src/testing/index.js';

export const declare = (name, rest = {}) => ({ name, inputSchema: { type: 'object' }, ...rest });
export const text = (value) => ({ content: [{ type: 'text', text: String(value) }] });

export const STDIO = resolve('test/sources/mcp/fixtures/stdio.js');
export const STDIO_V2 = resolve('test/sources/mcp/fixtures/stdio-v2.js');

export function tempFile(name, content = '') {
  const dir = mkdtempSync(join(tmpdir(), 'pawl-mcp-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const path = join(dir, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

/** The entry of a stdio server, and what its processes have noted. */
export function localServer(env = {}, program = STDIO) {
  const LOG = tempFile('log');
  const notes = () => readFileSync(LOG, 'utf8').split('\n');
  return {
    entry: { command: process.execPath, args: [program], env: { LOG, ...env } },
    count: (line) => notes().filter((each) => each === line).length,
    pids: () => notes().flatMap((line) => (line.startsWith('start ') ? Number(line.slice(6)) : [])),
  };
}

/** A process that has ended, but that nobody has yet waited for, does not count. */
export function isAlive(pid) {
  return /^\s*[^\sZ]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout);
}

export async function listen(handler, port = 0) {
  const server = createServer(handler).listen(port, '127.0.0.1');
  await once(server, 'listening');
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(stop);
  return { server, stop, port: server.address().port, url: `http://127.0.0.1:${server.address().port}/mcp` };
}

/** A server on version 1 of the SDK. `intercept(request, response, body)` answers in its place by returning something. */
export async function remoteServer({ sse = false, port = 0, transport: settings = {}, ...behaviour } = {}) {
  const sessions = new Map();
  const remote = {
    tools: [declare('work')],
    list: () => ({ tools: remote.tools }),
    call: (name) => text(`${name} ok`),
    capabilities: { tools: { listChanged: true } },
    ...behaviour,
    sessions,
    servers: [],
    requests: [],
    count: (method) => remote.requests.filter((request) => request.method === method).length,
  };
  function connect(transport) {
    const { capabilities } = remote;
    const server = new Server({ name: 'fixture', version: '1' }, { capabilities });
    if (capabilities.tools) {
      server.setRequestHandler(ListToolsRequestSchema, ({ params }, extra) => remote.list(params?.cursor, extra));
      // The SDK would check the results of a handler for tools/call.
      server.fallbackRequestHandler = async ({ params }, extra) => remote.call(params.name, params.arguments, extra);
    }
    remote.servers.push(server);
    return server.connect(transport);
  }
  async function handle(request, response) {
    const body = request.method === 'POST' ? await json(request) : undefined;
    remote.requests.push({ method: body?.method ?? request.method, headers: request.headers, url: request.url });
    if (remote.intercept?.(request, response, body)) return;
    const id = request.headers['mcp-session-id'] ?? new URL(request.url, 'http://x').searchParams.get('sessionId');
    if (id && !sessions.has(id)) return response.writeHead(404).end('No such session.');
    if (id) return sessions.get(id)[sse ? 'handlePostMessage' : 'handleRequest'](request, response, body);
    if (sse && body) return response.writeHead(405).end();
    const made = randomUUID();
    const transport = sse
      ? new SSEServerTransport('/messages', response)
      : new StreamableHTTPServerTransport({ sessionIdGenerator: () => made, ...settings });
    sessions.set(transport.sessionId ?? made, transport);
    await connect(transport);
    if (!sse) await transport.handleRequest(request, response, body);
  }
  return Object.assign(remote, await listen(handle, port));
}

/**
 * A server on version 2 of the SDK, by default with only revision 2026-07-28. `tools` are handlers by name, or
 * `[config, handler]`. `intercept` is as for `remoteServer`.
 */
export async function statelessServer({ port = 0, legacy = 'reject', responseMode, options, ...behaviour } = {}) {
  const remote = {
    tools: { work: () => text('work ok') },
    ...behaviour,
    requests: [],
    count: (method) => remote.requests.filter((request) => request.method === method).length,
  };
  function build({ era }) {
    const server = new McpServer({ name: 'fixture', version: '2' }, options);
    server.registerTool('era', {}, () => text(era));
    for (const [name, tool] of Object.entries(remote.tools)) {
      server.registerTool(name, ...(Array.isArray(tool) ? tool : [{}, tool]));
    }
    return server;
  }
  const handler = createMcpHandler(build, { legacy, responseMode });
  const serve = toNodeHandler(handler);
  async function handle(request, response) {
    const body = request.method === 'POST' ? await json(request) : undefined;
    remote.requests.push({ method: body?.method ?? request.method, headers: request.headers });
    if (!remote.intercept?.(request, response, body)) await serve(request, response, body);
  }
  onTestFinished(() => handler.close());
  return Object.assign(remote, { notify: handler.notify }, await listen(handle, port));
}

/** The first connector of a config, with shorthands. It is closed after the test. */
export function connectorFor(config, options?) {
  const source = mcpTools(config, options);
  onTestFinished(() => source.close());
  const [connector] = source.connectors;
  const find = async (name, ctx?) => (await connector.operations(ctx)).find((tool) => tool.name === name);
  return {
    source,
    connector,
    find,
    names: async (ctx?) => (await connector.operations(ctx)).map(({ name }) => name),
    faults: async () => (await connector.internals.list({})).faults,
    call: async (name, input = {}, ctx = {}) => (await callTool(await find(name, ctx), input, ctx)).content,
    /** How one attempt fails, in the terms that decide what a run does next. */
    async failure(name, signal = new AbortController().signal) {
      const error = await (await find(name)).internals.execute({}, { signal }).catch((thrown) => thrown);
      const kind = error instanceof ToolError ? 'refused' : error instanceof NoEffectError ? 'unsent' : 'unknown';
      const { message, retryAfterMs, mayHaveRun } = error;
      return { kind: error instanceof Error ? kind : 'none', message, retryAfterMs, mayHaveRun };
    },
  };
}

export const reach = (entry, options?) => connectorFor({ mcpServers: { it: entry } }, options);
