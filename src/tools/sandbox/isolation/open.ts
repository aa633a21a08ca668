import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../../core/errors.js';
import { mistake } from '../../mistake.js';
import { CALL_LIMITS, PROBE_TIMEOUT_MS } from '../bounds.js';
import { discard } from '../cache.js';
import { superviseFor } from '../supervise.js';
import { findBubblewrap } from './bubblewrap.js';
import { noSandbox } from './no-sandbox.js';
import type { Sandbox } from './sandbox.js';

/** Gives a back end that has been seen to work, or throws with what to do. */
export async function openSandbox(subject: string, kind: 'bubblewrap' | 'none' = 'bubblewrap'): Promise<Sandbox> {
  if (process.platform === 'win32') throw mistake(subject, 'its commands need /bin/sh. Run the worker under WSL');
  if (kind === 'none') return noSandbox();
  try {
    const sandbox = await findBubblewrap();
    await probe(sandbox);
    return sandbox;
  } catch (error) {
    const otherwise = `Or, if you trust the program with all that the worker can reach, pass { sandbox: 'none' }`;
    throw mistake(subject, `there is no sandbox to run it in: ${messageOf(error)}. ${otherwise}`);
  }
}

async function probe(sandbox: Sandbox): Promise<void> {
  const empty = await mkdtemp(join(tmpdir(), 'pawl-probe-'));
  try {
    const folders = { tool: empty, env: empty };
    const job = { ...CALL_LIMITS, command: ':', folders, isBuild: false, mounts: [], variables: {}, network: false };
    const { code, stderr } = await superviseFor(PROBE_TIMEOUT_MS, () => sandbox.start(job));
    if (code === 0) return;
    throw new Error(
      `bubblewrap failed (${stderr}). It must be version 0.8 or later, and be allowed to make user namespaces, ` +
        'which a container’s default profile or AppArmor may forbid',
    );
  } finally {
    await discard(empty);
  }
}
