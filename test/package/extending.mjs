/** A user's program on the four examples of docs/extending.md, which lie beside it. Its argument is Valkey's URL. */
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createClient } from '@redis/client';
import { agent, pocketTool } from 'pawl';
import { checkStore, testEnvironment } from 'pawl/testing';
import { ollama } from './model.js';
import { unshareSandbox } from './sandbox.js';
import { jsonRpcTools } from './source.js';
import { valkeyStore } from './store.js';

function chat({ messages, tools }) {
  const results = messages.filter(({ role }) => role === 'tool').map(({ content }) => content.trim());
  const calls = tools.filter((tool) => tool.function.name !== 'read_stored_result');
  const tool_calls = calls.map((tool) => ({ function: { name: tool.function.name, arguments: {} } }));
  const message =
    results.length > 0 ? { content: results.sort().reverse().join(' and ') } : { content: '', tool_calls };
  return { message, prompt_eval_count: 1, eval_count: 1 };
}

function ledger({ id, method }) {
  return { jsonrpc: '2.0', id, result: method === 'balance' ? 70 : { methods: [{ name: 'balance', params: [] }] } };
}

const server = createServer(async (request, response) => {
  response.end(JSON.stringify((request.url === '/api/chat' ? chat : ledger)(await json(request))));
}).listen(0, '127.0.0.1');
await once(server, 'listening');
const url = `http://127.0.0.1:${server.address().port}`;

mkdirSync('where');
const manifest = { tool: { name: 'where', description: 'Print the folder.' }, entrypoint: { run: 'pwd' } };
writeFileSync('where/pocket.json', JSON.stringify(manifest));

const valkey = await createClient({ url: process.argv[2] }).connect();
const store = valkeyStore((command) => valkey.sendCommand(command));
await checkStore(store);

const tools = [jsonRpcTools('ledger', url), pocketTool('./where', { sandbox: unshareSandbox(), cacheDir: 'cache' })];
const env = await testEnvironment({ agents: [agent({ name: 'all', model: ollama('mock', url), tools })], store });
const input = 'A long request. '.repeat(30_000);
const run = await env.start('all', { input });
const { status, text } = await run.result();
const isInputWhole = (await run.transcript())[0].content === input;
console.log(JSON.stringify({ status, text, isInputWhole, isStored: (await valkey.dbSize()) > 0 }));

await env.close();
valkey.destroy();
server.close();
