import { type ChildProcessWithoutNullStreams, type StdioOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import which from 'which';
import { messageOf } from '../../../errors/errors.js';
import { MAX_PROCESSES, MB, SYSTEM_PATH, TAIL_LENGTH, toLimitFlags } from '../bounds.js';
import { checkNetworkPrograms, NAME_SERVER, networkPrefix } from '../network/namespace.js';
import { Relay } from '../network/relay.js';
import { attach } from '../processes.js';
import type { Sandbox, SandboxExit, SandboxJob, SandboxNetwork } from '../sandbox.js';
import { throwUnstarted } from '../supervise.js';
import { isShown, type System, surveySystem } from './system.js';
import { probe } from './trial.js';

const SCRATCH = '/tmp';
const USER_ID = '1000';
/** The shell that closes the channel can name only a descriptor below 10. */
const [OPTIONS_FD, STATUS_FD, CHANNEL_FD] = [3, 4, 9];
const FILES = [
  { fd: 5, path: '/etc/passwd', content: `tool:x:${USER_ID}:${USER_ID}::${SCRATCH}:/bin/sh\n` },
  { fd: 6, path: '/etc/hosts', content: '127.0.0.1 localhost\n' },
  { fd: 7, path: '/etc/nsswitch.conf', content: 'hosts: files dns\n' },
  { fd: 8, path: '/etc/resolv.conf', content: `nameserver ${NAME_SERVER}\n` },
];

const OTHERWISE = `Or, if you trust the program with all that the worker can reach, pass { sandbox: 'none' }`;
const BUBBLEWRAP_NEEDS =
  'It must be version 0.8 or later, and be allowed to make user namespaces, ' +
  'which a container’s default profile or AppArmor may forbid';
const NETWORK_NEEDS =
  '"unshare" must be allowed to make user namespaces, which AppArmor may forbid, ' +
  'and the kernel must have the modules nft_tproxy and nft_socket';

/** What bubblewrap needs to know of the worker's host. */
interface Host extends System {
  bwrap: string;
  prlimit: string;
}

/** The default sandbox. */
export function bubblewrap(): Sandbox {
  let host: Host | undefined;
  const sandbox: Sandbox = {
    name: 'bubblewrap',
    networks: ['none', 'guarded'],
    isolatesHost: true,
    folders: { tool: '/tool', env: '/env' },
    async check(kind) {
      try {
        host = await surveyHost();
        await expectToRun(sandbox, { kind: 'none' }, (fault) => `bubblewrap failed (${fault}). ${BUBBLEWRAP_NEEDS}`);
      } catch (error) {
        throw new Error(`there is no sandbox to run it in: ${messageOf(error)}. ${OTHERWISE}`);
      }
      if (kind === 'guarded') await checkNetwork(sandbox);
    },
    run: (job) => launch(host ?? throwUnstarted('bubblewrap has not been checked'), job),
  };
  return sandbox;
}

async function surveyHost(): Promise<Host> {
  if (process.platform !== 'linux') {
    throw new Error('bubblewrap needs Linux. Run the worker in a Linux machine, or under WSL');
  }
  const bwrap = await which('bwrap', { nothrow: true });
  if (!bwrap) throw new Error('bwrap is not on the PATH. Install bubblewrap, as with "apt-get install bubblewrap"');
  const prlimit = await which('prlimit', { nothrow: true, path: SYSTEM_PATH.join(':') });
  if (!prlimit) throw new Error('prlimit is not in /usr/bin. Install util-linux');
  return { ...surveySystem(), bwrap, prlimit };
}

async function checkNetwork(sandbox: Sandbox): Promise<void> {
  try {
    await checkNetworkPrograms();
    // Allowing loopback brings in every rule that a job may need. The probe makes no connection.
    const network = { kind: 'guarded', allow: ['localhost'], allowPrivate: false, indexes: [] } as const;
    await expectToRun(sandbox, network, (fault) => `its set-up failed (${fault}). ${NETWORK_NEEDS}`);
  } catch (error) {
    throw new Error(`it needs a network that keeps it from private addresses, but ${messageOf(error)}. ${OTHERWISE}`);
  }
}

async function expectToRun(
  sandbox: Sandbox,
  network: SandboxNetwork,
  explain: (fault: string) => string,
): Promise<void> {
  const fault = await probe(sandbox, network, ':').then(
    ({ code, stderr }) => (code === 0 ? undefined : stderr),
    messageOf,
  );
  if (fault !== undefined) throw new Error(explain(fault));
}

function toOptions(system: System, job: SandboxJob): string[] {
  const scratch = (path: string): string[] => ['--size', String(job.scratchMb * MB), '--tmpfs', path];
  const mounts = job.mounts.filter(({ source, target }) => source !== target || !isShown(system, source));
  return [
    ['--unshare-all', '--unshare-user', '--disable-userns', '--cap-drop', 'ALL', '--die-with-parent', '--clearenv'],
    ['--uid', USER_ID, '--gid', USER_ID, '--hostname', 'localhost', '--json-status-fd', String(STATUS_FD)],
    ['--proc', '/proc', '--dev', '/dev', ...scratch('/dev/shm'), ...scratch(SCRATCH)],
    ...system.folders.map((path) => ['--ro-bind', path, path]),
    ...system.links.map(({ path, target }) => ['--symlink', target, path]),
    ...system.hidden.map((path) => ['--tmpfs', path]),
    ...FILES.map(({ fd, path }) => ['--file', String(fd), path]),
    // The network that is shared is the job's own, in which `launch` starts bwrap.
    job.network.kind === 'guarded' ? ['--share-net'] : [],
    ...mounts.map(({ source, target, isWritable }) => [isWritable ? '--bind' : '--ro-bind', source, target]),
    // The folders that bwrap makes are held in memory too, and have no limit on their size.
    ...[...system.hidden, '/dev', '/'].map((path) => ['--remount-ro', path]),
    ['--chdir', job.cwd, '--setenv', 'HOME', SCRATCH, '--setenv', 'TMPDIR', SCRATCH],
  ].flat();
}

/** bwrap would pass an inherited descriptor on to the program, so a pipe to nowhere takes the place of each. */
function toStdio({ inherited }: System, { network }: SandboxJob): StdioOptions {
  return Array.from({ length: Math.max(CHANNEL_FD, ...inherited) + 1 }, (_, fd) => {
    if (fd === CHANNEL_FD && network.kind === 'guarded') return 'ipc';
    return fd < CHANNEL_FD || inherited.includes(fd) ? 'pipe' : 'ignore';
  });
}

async function launch(host: Host, job: SandboxJob): Promise<SandboxExit> {
  const relay = job.network.kind === 'guarded' ? new Relay(job.network) : undefined;
  const leader = await start(host, job, relay).catch(throwUnstarted);
  leader.on('message', (_name, socket) => relay?.adopt(socket));
  const pipe = (fd: number): Duplex => (leader.stdio[fd] as Duplex).on('error', () => undefined);
  pipe(OPTIONS_FD).end(`${toOptions(host, job).join('\0')}\0`);
  for (const { fd, content } of FILES) pipe(fd).end(content);
  const status = text(pipe(STATUS_FD)).catch(() => undefined);
  let complaint = '';
  leader.stderr.on('data', (chunk) => {
    if (complaint.length < TAIL_LENGTH) complaint += chunk;
  });
  try {
    const code = await attach(leader, job);
    // bwrap reports an exit code only for a command that it has run.
    if (code === 1 && (await status)?.includes('"exit-code"') === false) throwUnstarted(complaint.trim());
    return { code, refusal: relay?.refusal };
  } finally {
    // When the first process of a sandbox dies, the kernel kills the rest.
    if (leader.pid !== undefined && leader.exitCode === null && leader.signalCode === null) {
      process.kill(-leader.pid, 'SIGKILL');
      await once(leader, 'exit');
    }
    for (const stream of leader.stdio) stream?.destroy();
    await relay?.close();
  }
}

async function start(host: Host, job: SandboxJob, relay: Relay | undefined): Promise<ChildProcessWithoutNullStreams> {
  const prefix = relay ? networkPrefix(CHANNEL_FD, relay.sharesLoopback) : [];
  // Set inside, the limit on processes counts only the sandbox's own.
  const limits = [host.prlimit, ...toLimitFlags(job.memoryMb), `--nproc=${MAX_PROCESSES}`];
  const [program, ...args] = [...prefix, host.bwrap, '--args', String(OPTIONS_FD), '--', ...limits, ...job.command];
  // A session of its own takes the terminal away, and puts the sandbox's first process in a group that can be killed.
  const leader = spawn(program as string, args, { env: {}, stdio: toStdio(host, job), detached: true });
  if (leader.pid === undefined) throw (await once(leader, 'error'))[0];
  return leader as ChildProcessWithoutNullStreams;
}
