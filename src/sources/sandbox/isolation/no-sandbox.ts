import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import which from 'which';
import { startGroup } from '../../../system/process-group.js';
import { discard } from '../cache.js';
import { limitArguments, type Sandbox, shellArguments } from './sandbox.js';

/** Runs jobs as the worker's user, with an environment and a scratch folder of their own. It isolates nothing. */
export async function noSandbox(): Promise<Sandbox> {
  const prlimit = await which('prlimit', { nothrow: true });
  return {
    name: 'none',
    view: (folders) => folders,
    async start(job) {
      const scratch = await mkdtemp(join(tmpdir(), 'pawl-scratch-'));
      const [program = '', ...args] = [...(prlimit ? [prlimit, ...limitArguments(job)] : []), ...shellArguments(job)];
      const env = { HOME: scratch, TMPDIR: scratch, ...job.variables };
      const { leader, end } = startGroup(program, args, { env, cwd: job.folders.tool });
      return { leader, end: () => end().finally(() => discard(scratch)) };
    },
  };
}
