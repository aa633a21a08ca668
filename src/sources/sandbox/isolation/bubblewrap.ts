import { type ChildProcessWithoutNullStreams, type StdioOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import which from 'which';
import { MAX_PROCESSES, MB } from '../bounds.js';
import { NAME_SERVER, networkPrefix } from '../network/namespace.js';
import { Relay } from '../network/relay.js';
import {
  type Folders,
  type Job,
  limitArguments,
  type Running,
  type Sandbox,
  SYSTEM_PATH,
  shellArguments,
} from './sandbox.js';
import { isShown, type System, surveySystem } from './system.js';

const VIEW: Folders = { tool: '/tool', env: '/env' };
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

/** Throws, with what to do, if bubblewrap is not here. */
export async function findBubblewrap(): Promise<Sandbox> {
  if (process.platform !== 'linux') throw new Error('bubblewrap needs Linux. Run the worker in a Linux machine');
  const bwrap = await which('bwrap', { nothrow: true });
  if (!bwrap) throw new Error('bwrap is not on the PATH. Install bubblewrap, as with "apt-get install bubblewrap"');
  const prlimit = await which('prlimit', { nothrow: true, path: SYSTEM_PATH.join(':') });
  if (!prlimit) throw new Error('prlimit is not in /usr/bin. Install util-linux');
  const system = surveySystem();
  return {
    name: 'bubblewrap',
    view: () => VIEW,
    async start(job) {
      // Set inside, the limit on processes counts only the sandbox's own.
      const limits = [prlimit, ...limitArguments(job), `--nproc=${MAX_PROCESSES}`];
      const command = [bwrap, '--args', String(OPTIONS_FD), '--', ...limits, ...shellArguments(job)];
      return launch(command, system, job);
    },
  };
}

function toOptions(system: System, job: Job): string[] {
  const bind = job.isBuild ? '--bind' : '--ro-bind';
  const scratch = (path: string): string[] => ['--size', String(job.scratchMb * MB), '--tmpfs', path];
  const variables = { HOME: SCRATCH, TMPDIR: SCRATCH, ...job.variables };
  return [
    ['--unshare-all', '--unshare-user', '--disable-userns', '--cap-drop', 'ALL', '--die-with-parent', '--clearenv'],
    ['--uid', USER_ID, '--gid', USER_ID, '--hostname', 'localhost', '--json-status-fd', String(STATUS_FD)],
    ['--proc', '/proc', '--dev', '/dev', ...scratch('/dev/shm'), ...scratch(SCRATCH)],
    ...system.folders.map((path) => ['--ro-bind', path, path]),
    ...system.links.map(({ path, target }) => ['--symlink', target, path]),
    ...system.hidden.map((path) => ['--tmpfs', path]),
    ...FILES.map(({ fd, path }) => ['--file', String(fd), path]),
    // The network that is shared is the job's own, in which `launch` starts bwrap.
    job.network ? ['--share-net'] : [],
    ...job.mounts.filter((path) => !isShown(system, path)).map((path) => ['--ro-bind', path, path]),
    [bind, job.folders.tool, VIEW.tool, bind, job.folders.env, VIEW.env, '--chdir', VIEW.tool],
    // These are held in memory too, and have no size.
    ...[...system.hidden, '/dev', '/'].map((path) => ['--remount-ro', path]),
    ...Object.entries(variables).map(([name, value]) => ['--setenv', name, value]),
  ].flat();
}

/** bwrap would pass an inherited descriptor on to the program, so a pipe to nowhere takes the place of each. */
function toStdio({ inherited }: System, { network }: Job): StdioOptions {
  return Array.from({ length: Math.max(CHANNEL_FD, ...inherited) + 1 }, (_, fd) => {
    if (fd === CHANNEL_FD && network) return 'ipc';
    return fd < CHANNEL_FD || inherited.includes(fd) ? 'pipe' : 'ignore';
  });
}

/**
 * The options go through a pipe. On the command line any user could read the token, and in bwrap's own environment a
 * manifest's variables would take effect outside the sandbox.
 */
async function launch(command: string[], system: System, job: Job): Promise<Running> {
  const options = toOptions(system, job);
  if (options.some((option) => option.includes('\0'))) throw new Error('a variable holds a NUL character');
  const relay = job.network && new Relay(job.network);
  const [program = '', ...args] = relay ? [...networkPrefix(CHANNEL_FD, relay.sharesLoopback), ...command] : command;
  // A session of its own takes the terminal away, and puts the sandbox's first process in a group that can be killed.
  const leader = spawn(program, args, {
    env: {},
    stdio: toStdio(system, job),
    detached: true,
  }) as ChildProcessWithoutNullStreams;
  const { pid } = leader;
  if (pid === undefined) throw (await once(leader, 'error'))[0];
  leader.on('message', (_name, socket) => relay?.adopt(socket));
  const pipe = (fd: number): Duplex => (leader.stdio[fd] as Duplex).on('error', () => undefined);
  pipe(OPTIONS_FD).end(`${options.join('\0')}\0`);
  for (const { fd, content } of FILES) pipe(fd).end(content);
  const status = text(pipe(STATUS_FD)).catch(() => undefined);
  return {
    leader,
    // bwrap reports an exit code only for a command that it has run.
    failedToStart: async () => leader.exitCode === 1 && (await status)?.includes('"exit-code"') === false,
    refusal: () => relay?.refusal,
    async end() {
      // When the first process of a sandbox dies, the kernel kills the rest.
      if (leader.exitCode === null && leader.signalCode === null) {
        process.kill(-pid, 'SIGKILL');
        await once(leader, 'exit');
      }
      for (const stream of leader.stdio) stream?.destroy();
      await relay?.close();
    },
  };
}
