/** Runs a job as a child process of the worker. */
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { addAbortListener } from 'node:events';
import { constants } from 'node:os';
import { setImmediate as afterReads, setTimeout as sleep } from 'node:timers/promises';
import which from 'which';
import { startGroup } from '../../system/process-group.js';
import type { SandboxExit } from './sandbox.js';
import { type JobStreams, superviseFor, throwUnstarted } from './supervise.js';

/** With no sandbox to end it, a process left in the background holds the streams open. */
const DRAIN_MS = 250;

/** Joins a child to a job's streams, and gives its exit code. On an abort it gives `null`, and the child still runs. */
export async function attach(child: ChildProcessWithoutNullStreams, job: JobStreams): Promise<number | null> {
  let stop = (): void => {};
  const exited = new Promise<number | null>((resolve, reject) => {
    stop = () => resolve(null);
    child.on('error', reject);
    child.on('exit', (code, killer) => resolve(code ?? 128 + constants.signals[killer ?? 'SIGKILL']));
  }).catch(throwUnstarted);
  const closed = new Promise((resolve) => child.on('close', resolve));
  const listener = addAbortListener(job.signal, stop);
  const draining = new AbortController();
  try {
    child.stdout.on('data', job.onStdout);
    child.stderr.on('data', job.onStderr);
    // A program need not read its input.
    child.stdin.on('error', () => undefined).end(job.input);
    const code = await exited;
    // In a worker that was busy, the timer fires before the output that is waiting has been read.
    if (code !== null) await Promise.race([closed, sleep(DRAIN_MS, undefined, draining).then(() => afterReads())]);
    return code;
  } finally {
    draining.abort();
    listener[Symbol.dispose]();
  }
}

/** Runs a command with all the worker's rights, in a process group of which nothing is left afterwards. */
export async function runInGroup(
  [program = '', ...args]: readonly string[],
  options: { env: NodeJS.ProcessEnv; cwd?: string },
  job: JobStreams,
): Promise<SandboxExit> {
  const { leader, end } = startGroup(program, args, options);
  return { code: await attach(leader, job).finally(end) };
}

/** Runs a program that the worker trusts, outside any sandbox, and gives the lines that it printed. */
export async function runOnHost(
  [name = '', ...args]: string[],
  { timeoutMs, env = process.env }: { timeoutMs: number; env?: NodeJS.ProcessEnv },
): Promise<string[]> {
  const command = [await findOnHost(name), ...args];
  const { code, stdout, stderr } = await superviseFor(timeoutMs, (job) => runInGroup(command, { env }, job));
  if (code !== 0) throw new Error(`${name} failed (${stderr || 'it gave no reason'})`);
  return stdout.split('\n').filter(Boolean);
}

export async function findOnHost(name: string): Promise<string> {
  const program = await which(name, { nothrow: true });
  if (program) return program;
  throw new Error(`${name} is not on the worker’s PATH`);
}
