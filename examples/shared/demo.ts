import { DefaultLogger, Runtime } from '@temporalio/worker';
import { PawlError } from 'pawl';
import { startDevServer } from 'pawl/worker';
import { ask, hasTerminal } from './terminal.js';

interface Temporal {
  address: string;
  namespace: string;
}

/** Runs an example on a dev server of its own. `main` says whether it succeeded, which sets the exit code. */
export async function demo(name: string, main: (temporal: Temporal) => Promise<boolean>): Promise<void> {
  Runtime.install({ logger: new DefaultLogger('WARN') });
  try {
    // A port and a file of its own keep this clear of any other Temporal server on the machine.
    const server = await startDevServer({ port: 0, dbFile: `.pawl/${name}.db` });
    console.log(`Follow it in Temporal's UI: ${server.uiUrl}/namespaces/default/workflows\n`);
    process.exitCode = (await main({ address: server.address, namespace: 'default' })) ? 0 : 1;
    if (hasTerminal) await ask('\nThe UI is still up. Press Enter to stop. ');
    await server.shutdown();
  } catch (error) {
    console.error(error instanceof PawlError ? error.message : error);
    process.exit(1);
  }
}
