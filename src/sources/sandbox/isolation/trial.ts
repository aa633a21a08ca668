/** Tries a sandbox with a small job, so that a fault shows when a worker starts and not in a call. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as afterReads } from 'node:timers/promises';
import { messageOf } from '../../../errors/errors.js';
import { withinTime } from '../../../system/within-time.js';
import { CALL_LIMITS, PROBE_TIMEOUT_MS, SYSTEM_PATH } from '../bounds.js';
import { discard } from '../cache.js';
import { foldersIn, placeBuild } from '../folders.js';
import type { Sandbox, SandboxNetwork } from '../sandbox.js';
import { type Ending, inSandbox, superviseFor } from '../supervise.js';

/** A sandbox's own `check` may have to fetch an image. */
const CHECK_TIMEOUT_MS = 10 * 60_000;

const EXIT_CODE = 7;
/** The one file of the tool, by which a job can tell that it is in the right folder. */
const MARKER = 'pawl-trial';

/** Runs a script as a call of a tool that has no program, and says whether it could write a file. */
export async function probe(
  sandbox: Sandbox,
  network: SandboxNetwork,
  script: string,
): Promise<Ending & { hasWritten: boolean }> {
  const build = await mkdtemp(join(tmpdir(), 'pawl-probe-'));
  try {
    const folders = foldersIn(build);
    for (const folder of Object.values(folders)) await mkdir(folder);
    await writeFile(join(folders.tool, MARKER), '');
    const { memoryMb, scratchMb } = CALL_LIMITS;
    const job = { ...placeBuild(sandbox, folders), network, memoryMb, scratchMb };
    const variables = { PATH: SYSTEM_PATH.join(':') };
    const ending = await superviseFor(PROBE_TIMEOUT_MS, inSandbox(sandbox, { ...job, script, variables }));
    return { ...ending, hasWritten: existsSync(join(folders.tool, 'written')) };
  } finally {
    await discard(build);
  }
}

/** A user's sandbox, whose `check` also looks for the usual mistakes. That cannot prove a sandbox to be tight. */
export function withTrial(sandbox: Sandbox): Sandbox {
  const { name, networks, isolatesHost, folders } = sandbox;
  async function check(kind: SandboxNetwork['kind']): Promise<void> {
    try {
      await withinTime(async () => sandbox.check?.(kind), { timeoutMs: CHECK_TIMEOUT_MS });
      await runTrial(sandbox, kind);
    } catch (error) {
      throw new Error(`the sandbox "${name}" cannot be used: ${messageOf(error).replace(/\.$/, '')}`);
    }
  }
  return { name, networks, isolatesHost, folders, check, run: (job) => sandbox.run(job) };
}

async function runTrial(sandbox: Sandbox, kind: SandboxNetwork['kind']): Promise<void> {
  const network: SandboxNetwork = kind === 'guarded' ? { kind, allow: [], allowPrivate: false, indexes: [] } : { kind };
  let isReached = false;
  const server = createServer((socket) => {
    isReached = true;
    socket.destroy();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  // Node's `spawn` passes on the worker's variables unless it is told not to.
  const planted = `PAWL_TRIAL_${randomUUID().slice(0, 8)}`;
  process.env[planted] = 'leaked';
  try {
    const { port } = server.address() as AddressInfo;
    const connect = kind === 'open' ? ':' : `timeout 1 bash -c 'echo >/dev/tcp/127.0.0.1/${port}'`;
    const script = [
      `[ -e ${MARKER} ] || { echo astray; exit; }`,
      `(${connect}; : >written) 2>/dev/null`,
      `echo "out$${planted}"; echo err >&2; exit ${EXIT_CODE}`,
    ].join('; ');
    const ending = await probe(sandbox, network, script);
    // The job can end before the server has accepted its connection, which takes one whole turn of the event loop.
    await afterReads().then(() => afterReads());
    if (isReached)
      throw new Error(`a job whose network is "${kind}" reached the worker’s loopback. Correct "networks"`);
    judge(sandbox, ending);
  } finally {
    delete process.env[planted];
    server.close();
  }
}

function judge(sandbox: Sandbox, { code, stdout, stderr, hasWritten }: Awaited<ReturnType<typeof probe>>): void {
  if (stdout.includes('astray')) throw new Error('a job did not find the tool’s files. Apply its "mounts" and "cwd"');
  if (stdout.includes('leaked')) throw new Error('a job saw the worker’s environment variables. Pass on none of them');
  if (hasWritten && sandbox.isolatesHost) throw new Error('a job wrote to a read-only mount. Remove "isolatesHost"');
  if (code === EXIT_CODE && stdout === 'out\n' && /^err$/m.test(stderr)) return;
  throw new Error(
    `a trial job should print "out" and "err" and exit with code ${EXIT_CODE}, ` +
      `but it gave ${JSON.stringify({ code, stdout: stdout.slice(0, 200), stderr })}`,
  );
}
