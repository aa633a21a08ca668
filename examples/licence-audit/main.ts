/** `npm start`: a dev server, a worker and a client in one process. */
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { PawlError } from 'pawl';
import { connect } from 'pawl/client';
import { startDevServer, startWorker } from 'pawl/worker';
import { ask, follow, hasTerminal } from './terminal.js';

async function main(): Promise<boolean> {
  Runtime.install({ logger: new DefaultLogger('WARN') });
  const { auditor } = await import('./agent.js');
  // A port and a file of its own keep this clear of any other Temporal server on the machine.
  const server = await startDevServer({ port: 0, dbFile: '.pawl/demo.db' });
  const temporal = { address: server.address, namespace: 'default' };
  const worker = await startWorker({ ...temporal, agents: [auditor], deps: { projectDir: process.cwd() } });
  const pawl = await connect(temporal);

  const run = await pawl.start(auditor, { input: 'Audit the licences of this project’s dependencies.' });
  console.log(`Follow the run in Temporal's UI: ${server.uiUrl}/namespaces/default/workflows/${run.id}\n`);
  await follow(run);
  const { status } = await run.result();
  if (hasTerminal) await ask('\nThe UI is still up. Press Enter to stop. ');

  await pawl.close();
  await worker.shutdown();
  await server.shutdown();
  return status === 'completed';
}

try {
  process.exitCode = (await main()) ? 0 : 1;
} catch (error) {
  console.error(error instanceof PawlError ? error.message : error);
  process.exit(1);
}
