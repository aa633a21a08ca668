/** `npm start`: a dev server, a worker and a client in one process. */
import { connect } from 'pawl/client';
import { startWorker } from 'pawl/worker';
import { demo } from '../shared/demo.js';
import { follow } from '../shared/terminal.js';
import { auditor } from './agent.js';

await demo('licence-audit', async (temporal) => {
  const worker = await startWorker({ ...temporal, agents: [auditor], deps: { projectDir: process.cwd() } });
  const pawl = await connect(temporal);

  const run = await pawl.start(auditor, { input: 'Audit the licences of this project’s dependencies.' });
  await follow(run);
  const { status } = await run.result();

  await pawl.close();
  await worker.shutdown();
  return status === 'completed';
});
