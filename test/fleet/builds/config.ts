/** What the two builds have in common. It imports Pawl by name, so each process runs what the package holds. */
import { agent, anthropic, createAuth, openai, postgresStore, TokenError, tool } from 'pawl';
import { z } from 'zod';

const { PAWL_STORE, PROVIDER_URL, SERVICE_URL, AUTH } = process.env;

// If the test's process dies with no time to clean up, this one must not outlive it.
const parent = process.ppid;
setInterval(() => process.ppid !== parent && process.exit(1), 1_000).unref();

/** Each tool is a request to the service that keeps the ledger. */
export const serviceTool = (name: string, options = {}) =>
  tool({
    name,
    description: `The ${name} tool.`,
    input: z.object({ label: z.string(), isSensitive: z.boolean().optional() }),
    async execute({ label }, { idempotencyKey, attempt, token, signal }) {
      const body = JSON.stringify({ tool: name, label, idempotencyKey, attempt, pid: process.pid, token });
      const response = await fetch(SERVICE_URL, { method: 'POST', body, signal });
      if (response.status === 401) throw new TokenError();
      return response.text();
    },
    ...options,
  });

const mock = { model: 'mock-model', apiKey: 'mock-key' };
const models = {
  responses: openai({ ...mock, baseURL: `${PROVIDER_URL}/v1`, api: 'responses' }),
  chat: openai({ ...mock, baseURL: `${PROVIDER_URL}/v1`, api: 'chat' }),
  messages: anthropic({ ...mock, baseURL: PROVIDER_URL }),
};

/** It has one agent for each wire format, named after it. */
export function configWith(ownTool) {
  const tools = [
    serviceTool('dump'),
    serviceTool('pay', { approval: true, atMostOnce: true }),
    serviceTool('post', { auth: { provider: 'chat', scopes: ['write'] } }),
    ownTool,
  ];
  return {
    agents: Object.entries(models).map(([name, model]) => agent({ name, model, tools })),
    auth: createAuth({ ...JSON.parse(AUTH), store: postgresStore(PAWL_STORE) }),
    // Some calls never end, and the usual 20 seconds would be spent on them for each worker.
    temporal: { shutdownGraceTime: '8 s' },
  };
}
