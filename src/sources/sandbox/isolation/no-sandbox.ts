import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import which from 'which';
import { toLimitFlags } from '../bounds.js';
import { discard } from '../cache.js';
import { runInGroup } from '../processes.js';
import type { Sandbox } from '../sandbox.js';
import { throwUnstarted } from '../supervise.js';

/** Runs jobs as the worker's user, with an environment and a scratch folder of their own. It isolates nothing. */
export const NO_SANDBOX: Sandbox = {
  name: 'none',
  networks: ['open'],
  async check() {
    if (process.platform === 'win32') throw new Error('its commands need /bin/sh. Run the worker under WSL');
  },
  async run(job) {
    const prlimit = await which('prlimit', { nothrow: true });
    const command = prlimit ? [prlimit, ...toLimitFlags(job.memoryMb), ...job.command] : job.command;
    const scratch = await mkdtemp(join(tmpdir(), 'pawl-scratch-')).catch(throwUnstarted);
    const env = { HOME: scratch, TMPDIR: scratch };
    return runInGroup(command, { env, cwd: job.cwd }, job).finally(() => discard(scratch));
  },
};
