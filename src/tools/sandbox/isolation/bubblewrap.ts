import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import which from 'which';
import { MAX_PROCESSES, MB } from '../bounds.js';
import {
  type Folders,
  type Job,
  limitArguments,
  type Running,
  type Sandbox,
  SYSTEM_PATH,
  shellArguments,
} from './sandbox.js';
import { isShown, NETWORK_FILES, type System, surveySystem } from './system.js';

const VIEW: Folders = { tool: '/tool', env: '/env' };
const SCRATCH = '/tmp';
const USER_ID = '1000';
const PASSWD = `tool:x:${USER_ID}:${USER_ID}::${SCRATCH}:/bin/sh\n`;
const HOSTS = '127.0.0.1 localhost\n';
const [OPTIONS_FD, PASSWD_FD, HOSTS_FD, STATUS_FD] = ['3', '4', '5', '6'];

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
      return launch(bwrap, toOptions(system, job), [...limits, ...shellArguments(job)]);
    },
  };
}

function toOptions(system: System, job: Job): string[] {
  const bind = job.isBuild ? '--bind' : '--ro-bind';
  const scratch = (path: string): string[] => ['--size', String(job.scratchMb * MB), '--tmpfs', path];
  const variables = { HOME: SCRATCH, TMPDIR: SCRATCH, ...job.variables };
  return [
    ['--unshare-all', '--unshare-user', '--disable-userns', '--cap-drop', 'ALL', '--die-with-parent'],
    ['--uid', USER_ID, '--gid', USER_ID, '--hostname', 'localhost', '--json-status-fd', STATUS_FD],
    ['--proc', '/proc', '--dev', '/dev', ...scratch('/dev/shm'), ...scratch(SCRATCH)],
    ...system.folders.map((path) => ['--ro-bind', path, path]),
    ...system.links.map(({ path, target }) => ['--symlink', target, path]),
    ...system.hidden.map((path) => ['--tmpfs', path]),
    ['--file', PASSWD_FD, '/etc/passwd', '--file', HOSTS_FD, '/etc/hosts'],
    job.network ? ['--share-net', ...NETWORK_FILES.flatMap((path) => ['--ro-bind-try', path, path])] : [],
    ...job.mounts.filter((path) => !isShown(system, path)).map((path) => ['--ro-bind', path, path]),
    [bind, job.folders.tool, VIEW.tool, bind, job.folders.env, VIEW.env, '--chdir', VIEW.tool],
    // These are held in memory too, and have no size.
    ...[...system.hidden, '/dev', '/'].map((path) => ['--remount-ro', path]),
    ...Object.entries(variables).map(([name, value]) => ['--setenv', name, value]),
  ].flat();
}

/**
 * The options go through a pipe. On the command line any user could read the token, and in bwrap's own environment a
 * manifest's variables would take effect outside the sandbox.
 */
async function launch(bwrap: string, options: string[], command: string[]): Promise<Running> {
  if (options.some((option) => option.includes('\0'))) throw new Error('a variable holds a NUL character');
  // A session of its own takes the terminal away, and puts the sandbox's first process in a group that can be killed.
  const leader = spawn(bwrap, ['--args', OPTIONS_FD, '--', ...command], {
    env: {},
    stdio: Array(7).fill('pipe'),
    detached: true,
  }) as ChildProcessWithoutNullStreams;
  const { pid } = leader;
  if (pid === undefined) throw (await once(leader, 'error'))[0];
  const pipe = (fd: string): Duplex => (leader.stdio[Number(fd)] as Duplex).on('error', () => undefined);
  pipe(OPTIONS_FD).end(`${options.join('\0')}\0`);
  pipe(PASSWD_FD).end(PASSWD);
  pipe(HOSTS_FD).end(HOSTS);
  const status = text(pipe(STATUS_FD)).catch(() => undefined);
  return {
    leader,
    // bwrap reports an exit code only for a command that it has run.
    failedToStart: async () => leader.exitCode === 1 && (await status)?.includes('"exit-code"') === false,
    async end() {
      // When the first process of a sandbox dies, the kernel kills the rest.
      if (leader.exitCode === null && leader.signalCode === null) {
        process.kill(-pid, 'SIGKILL');
        await once(leader, 'exit');
      }
      for (const stream of leader.stdio) stream?.destroy();
    },
  };
}
