/** Starts a run on the agent that `worker.ts` hosts. Run `npx tsx client.ts [request]`. */
import { connect } from 'pawl/client';
import { follow } from './examples/licence-audit/terminal.js';

const input = process.argv.slice(2).join(' ') || 'Audit the licences of this project’s dependencies.';

const pawl = await connect();
const run = await pawl.start('licence-audit', { input });
console.log(`Started ${run.id}`);

await follow(run);
const { status } = await run.result();
await pawl.close();
process.exitCode = status === 'completed' ? 0 : 1;
