/** Starts a run on the agent that `worker.ts` hosts. Run `npx tsx client.ts`, or give it a run's id to rejoin that run. */
import { connect } from 'pawl/client';
import { follow } from './examples/shared/terminal.js';

const pawl = await connect();
const run = await pawl.start('licence-audit', {
  input: 'Audit the licences of this project’s dependencies.',
  id: process.argv[2],
});
console.log(`${run.created ? 'Started' : 'Rejoined'} ${run.id}`);

await follow(run);
const { status } = await run.result();
await pawl.close();
process.exitCode = status === 'completed' ? 0 : 1;
