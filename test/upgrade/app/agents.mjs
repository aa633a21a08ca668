/** A user's agents, the same before and after the upgrade. `pawl` is whichever release the folder has installed. */
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { agent, anthropic, mcpTools, tool } from 'pawl';
import { z } from 'zod';
import { ledgerPath, mcpUrl, providerUrl, release } from './settings.mjs';

/** Every attempt is an effect, and adds a line to the ledger. */
function ledgerTool(name, { execute = ({ label }) => `${name} ${label} ok`, ...options } = {}) {
  return tool({
    name,
    description: `The ${name} tool.`,
    input: z.object({ label: z.string() }),
    ...options,
    execute(input, ctx) {
      const { workflowId, idempotencyKey, token } = ctx;
      const entry = { effect: `${name} ${input.label}`, release, workflowId, idempotencyKey, token };
      appendFileSync(ledgerPath, `${JSON.stringify(entry)}\n`);
      return execute(input, ctx);
    },
  });
}

const tools = [
  ledgerTool('note'),
  ledgerTool('pay', { approval: true }),
  ledgerTool('refund', { approval: { allowRemember: true } }),
  ledgerTool('post', { auth: { provider: 'chat', scopes: ['write'] } }),
  ledgerTool('count', { state: { n: 0 }, execute: (_, { state }) => `count is ${++state.n}` }),
  ledgerTool('login'),
  ledgerTool('ship', { requires: ['login'] }),
  ledgerTool('dump', { execute: () => `${'.'.repeat(300_000)}the very end` }),
  ledgerTool('wire', { atMostOnce: true, execute: () => Promise.reject(new Error('socket hang up')) }),
  ledgerTool('slow_wire', {
    atMostOnce: true,
    execute: (_, { signal }) => once(signal, 'abort').then(() => signal.throwIfAborted()),
  }),
];

const model = anthropic({ model: 'mock-model', apiKey: 'mock-key', baseURL: providerUrl });
const helper = agent({ name: 'helper', model, tools });

export const agents = [agent({ name: 'clerk', model, tools: [...tools, helper.asTool()] })];

if (mcpUrl) {
  const docs = mcpTools({ mcpServers: { docs: { url: mcpUrl } } }, { auth: { provider: 'chat', scopes: ['write'] } });
  const reader = agent({ name: 'reader', model, tools: [...tools, docs] });
  agents.push(reader, agent({ name: 'librarian', model, tools: [reader.asTool()] }));
}
