import { addAbortListener } from 'node:events';
import { constants } from 'node:os';
import { setImmediate as afterReads, setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../errors/errors.js';
import { redactor } from '../../text/secrets.js';
import { SetUpError } from '../../tools/tool-error.js';
import { CALL_LIMITS, TAIL_LENGTH } from './bounds.js';
import type { Running } from './isolation/sandbox.js';
import { keepEnd, keepStart } from './output.js';

/** How a process ended. Its output has no secret in it. */
export interface Ending {
  /** As a shell gives it, so 128 and the number of a signal that killed it. Absent if it was stopped for its output. */
  code?: number;
  stdout: string;
  isCut: boolean;
  /** Only the end. */
  stderr: string;
  /** Whether it is certain that the command never began. */
  failedToStart: boolean;
  /** Why a connection was refused, if the guard refused one. */
  refusal?: string;
}

interface Supervision {
  signal: AbortSignal;
  input?: string;
  secrets?: readonly string[];
  outputLength?: number;
}

/** With no sandbox to end it, a process left in the background holds the streams open. */
const DRAIN_MS = 250;

/** Sees a process through to its end, and leaves nothing of it running. It throws if it cannot start, or on an abort. */
export async function supervise(
  start: () => Promise<Running>,
  { signal, input = '', secrets = [], outputLength = CALL_LIMITS.outputLength }: Supervision,
): Promise<Ending> {
  signal.throwIfAborted();
  const running = await start().catch(throwUnstarted);
  const { leader } = running;
  let stop = (): void => {};
  const exited = new Promise<number | undefined>((resolve, reject) => {
    stop = () => resolve(undefined);
    leader.on('error', reject);
    leader.on('exit', (code, killer) => resolve(code ?? 128 + constants.signals[killer ?? 'SIGKILL']));
  }).catch(throwUnstarted);
  const closed = new Promise((resolve) => leader.on('close', resolve));
  const listener = addAbortListener(signal, stop);
  const draining = new AbortController();
  try {
    const stdout = keepStart(leader.stdout, outputLength, secrets, stop);
    const stderr = keepEnd(leader.stderr, TAIL_LENGTH, secrets);
    // A program need not read its input.
    leader.stdin.on('error', () => undefined).end(input);
    const code = await exited;
    if (code === undefined && signal.aborted) throw withLastWords(signal.reason, stderr.read().text.trim());
    // In a worker that was busy, the timer fires before the output that is waiting has been read.
    if (code !== undefined) await Promise.race([closed, sleep(DRAIN_MS, undefined, draining).then(() => afterReads())]);
    const failedToStart = (await running.failedToStart?.()) ?? false;
    const [out, err] = [stdout.read(), stderr.read()];
    const refusal = running.refusal?.();
    return {
      code,
      stdout: out.text,
      isCut: out.isCut,
      stderr: `${err.isCut ? '…' : ''}${err.text.trim()}`,
      failedToStart,
      refusal: refusal && redactor(secrets)(refusal),
    };
  } finally {
    draining.abort();
    listener[Symbol.dispose]();
    await running.end();
  }
}

function withLastWords(reason: unknown, stderr: string): unknown {
  return stderr ? new Error(`${messageOf(reason)} (its stderr ends: ${stderr})`, { cause: reason }) : reason;
}

/** As `supervise`, with a time limit in place of a signal. */
export async function superviseFor(
  timeoutMs: number,
  start: () => Promise<Running>,
  secrets?: readonly string[],
): Promise<Ending> {
  const limit = new AbortController();
  // Unlike that of `AbortSignal.timeout`, this timer keeps the process alive.
  const timer = setTimeout(() => limit.abort(new Error(`it did not finish within ${timeoutMs} ms`)), timeoutMs);
  return supervise(start, { signal: limit.signal, secrets }).finally(() => clearTimeout(timer));
}

export function throwUnstarted(cause: unknown): never {
  throw new SetUpError(`The program could not be started: ${messageOf(cause)}`);
}
