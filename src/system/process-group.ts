import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export interface Group {
  leader: ChildProcessWithoutNullStreams;
  /** Closes the leader's input, and then signals all that are left, first politely. */
  end(): Promise<void>;
}

/** How long each of the three ways of ending a group is given. */
const GRACE_MS = 1_000;
const POLL_MS = 20;
/** `read` returns when this process is gone, however it went. An exit handler would miss every fatal signal. */
const WATCHDOG = 'read _; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"';

/** Starts a program in a process group of its own. The group neither outlives this process nor keeps it alive. */
export function startGroup(command: string, args: string[], options: { env: NodeJS.ProcessEnv; cwd?: string }): Group {
  const leader = spawn(command, args, { ...options, detached: true });
  const { pid } = leader;
  if (pid === undefined) return { leader, end: async () => undefined };
  const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'pawl-watchdog', String(pid)], {
    env: { PATH: process.env.PATH },
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  // An image with no shell goes without. Its servers still see their input end.
  watchdog.on('error', () => undefined);
  for (const child of [leader, watchdog]) release(child);

  async function end(group: number): Promise<void> {
    leader.stdin.end();
    // Once the leader has gone, there is nobody to pass the end of input on.
    await waitWhile(() => leader.exitCode === null && leader.signalCode === null);
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      if (signalGroup(group, signal)) await waitWhile(() => signalGroup(group, 0));
    }
    watchdog.kill('SIGKILL');
    for (const stream of leader.stdio) stream?.destroy();
  }
  return { leader, end: () => end(pid) };
}

function release(child: ChildProcess): void {
  child.unref();
  for (const stream of child.stdio ?? []) (stream as Socket | null)?.unref();
}

/** Says whether the group still had a member. */
function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

async function waitWhile(holds: () => boolean): Promise<void> {
  const deadlineMs = performance.now() + GRACE_MS;
  while (holds() && performance.now() < deadlineMs) await sleep(POLL_MS);
}
