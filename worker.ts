/** Hosts an agent. Run `npx tsx worker.ts`, and then `npx tsx client.ts` in another terminal. */
import { startDevServer, startWorker } from 'pawl/worker';
import { auditor } from './examples/licence-audit/agent.js';

// In production, TEMPORAL_ADDRESS names your server.
const server = process.env.TEMPORAL_ADDRESS ? undefined : await startDevServer({ reuse: true });
if (server) console.log(`Temporal's UI is at ${server.uiUrl}`);

const worker = await startWorker({ agents: [auditor], deps: { projectDir: process.cwd() } });
console.log('The worker is polling. Press Ctrl-C to stop.');

await worker.stopped;
await server?.shutdown();
