import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../../errors/errors.js';
import { mistake } from '../../../options/rules.js';
import { CALL_LIMITS, PROBE_TIMEOUT_MS } from '../bounds.js';
import { discard } from '../cache.js';
import { checkNetworkPrograms } from '../network/namespace.js';
import { superviseFor } from '../supervise.js';
import { findBubblewrap } from './bubblewrap.js';
import { noSandbox } from './no-sandbox.js';
import type { Job, Sandbox } from './sandbox.js';

const OTHERWISE = `Or, if you trust the program with all that the worker can reach, pass { sandbox: 'none' }`;
const BUBBLEWRAP_NEEDS =
  'It must be version 0.8 or later, and be allowed to make user namespaces, ' +
  'which a container’s default profile or AppArmor may forbid';
const NETWORK_NEEDS =
  '"unshare" must be allowed to make user namespaces, which AppArmor may forbid, ' +
  'and the kernel must have the modules nft_tproxy and nft_socket';

/** Gives a back end that has been seen to work, or throws with what to do. */
export async function openSandbox(subject: string, kind: 'bubblewrap' | 'none' = 'bubblewrap'): Promise<Sandbox> {
  if (process.platform === 'win32') throw mistake(subject, 'its commands need /bin/sh. Run the worker under WSL');
  if (kind === 'none') return noSandbox();
  try {
    const sandbox = await findBubblewrap();
    const fault = await probe(sandbox);
    if (fault !== undefined) throw new Error(`bubblewrap failed (${fault}). ${BUBBLEWRAP_NEEDS}`);
    return { ...sandbox, checkNetwork: () => checkNetwork(sandbox) };
  } catch (error) {
    throw mistake(subject, `there is no sandbox to run it in: ${messageOf(error)}. ${OTHERWISE}`);
  }
}

async function checkNetwork(sandbox: Sandbox): Promise<void> {
  try {
    await checkNetworkPrograms();
    // Allowing loopback brings in every rule that a job may need. The probe makes no connection.
    const fault = await probe(sandbox, { allow: ['localhost'] });
    if (fault !== undefined) throw new Error(`its set-up failed (${fault}). ${NETWORK_NEEDS}`);
  } catch (error) {
    throw new Error(`it needs a network that keeps it from private addresses, but ${messageOf(error)}. ${OTHERWISE}`);
  }
}

/** Runs a job that does nothing, and gives its last words if it fails. */
async function probe(sandbox: Sandbox, network?: Job['network']): Promise<string | undefined> {
  const empty = await mkdtemp(join(tmpdir(), 'pawl-probe-'));
  try {
    const folders = { tool: empty, env: empty };
    const job = { ...CALL_LIMITS, command: ':', folders, isBuild: false, mounts: [], variables: {}, network };
    const { code, stderr } = await superviseFor(PROBE_TIMEOUT_MS, () => sandbox.start(job));
    return code === 0 ? undefined : stderr;
  } finally {
    await discard(empty);
  }
}
