/** Sees a job through to its end. */
import { addAbortListener } from 'node:events';
import { constants } from 'node:os';
import { messageOf } from '../../errors/errors.js';
import { withinTime } from '../../system/within-time.js';
import { redactor } from '../../text/secrets.js';
import { NoEffectError } from '../../tools/public.js';
import { CALL_LIMITS, TAIL_LENGTH } from './bounds.js';
import { keepEnd, keepStart } from './output.js';
import type { Sandbox, SandboxExit, SandboxJob } from './sandbox.js';
import type { Variables } from './variables.js';

export type JobStreams = Pick<SandboxJob, 'input' | 'signal' | 'onStdout' | 'onStderr'>;
type Runner = (streams: JobStreams) => Promise<SandboxExit>;

/** A shell command, with all that it runs with. */
export interface Script extends Omit<SandboxJob, 'command' | keyof JobStreams> {
  script: string;
  variables: Variables;
}

/** How a job ended. Its output has no secret in it. */
export interface Ending {
  /** The exit code, or 128 plus the number of a fatal signal. Absent if the job was stopped for its output. */
  code?: number;
  stdout: string;
  isCut: boolean;
  /** The last of what the job wrote to stderr. */
  stderr: string;
  refusal?: string;
}

interface Supervision {
  signal: AbortSignal;
  input?: string;
  secrets?: readonly string[];
  outputLength?: number;
}

/** How long a sandbox has to end a job that is out of time, before it is given up on. */
const STOP_GRACE_MS = 10_000;

/**
 * The first line of stdin sets the variables. So no sandbox can put a token on a command line, and a manifest's
 * variables take no effect in the program that makes the sandbox. `cat` turns the rest into a pipe, since Node gives a
 * child a socket, which cannot be opened as `/dev/stdin`.
 */
const LAUNCHER = `PAWL_NEWLINE='
'
IFS= read -r PAWL_EXPORTS || { echo 'The sandbox gave the job no input.' >&2; exit 126; }
eval "$PAWL_EXPORTS"
/bin/cat | /bin/sh -c "$1" sh`;

/** What runs a script in a sandbox, for `supervise`. */
export function inSandbox(sandbox: Sandbox, { script, variables, ...job }: Script): Runner {
  const command = ['/bin/sh', '-c', LAUNCHER, 'sh', script] as const;
  return (streams) => sandbox.run({ ...job, ...streams, command, input: toExports(variables) + streams.input });
}

function toExports(variables: Variables): string {
  const words = Object.entries(variables).map(([name, value]) => {
    if (value.includes('\0')) throwUnstarted('a variable holds a NUL character');
    return `'${`${name}=${value}`.replaceAll("'", `'\\''`).replaceAll('\n', `'"$PAWL_NEWLINE"'`)}'`;
  });
  // With `command`, a name that the shell keeps for itself does not end the job.
  return words.length > 0 ? `command export ${words.join(' ')}\n` : '\n';
}

/** Runs a job, and keeps a bounded part of its output. It throws if the sandbox does, or on an abort. */
export async function supervise(
  run: Runner,
  { signal, input = '', secrets = [], outputLength = CALL_LIMITS.outputLength }: Supervision,
): Promise<Ending> {
  signal.throwIfAborted();
  const redact = redactor(secrets);
  const stop = new AbortController();
  const listener = addAbortListener(signal, () => stop.abort(signal.reason));
  const stdout = keepStart(outputLength, secrets, () => stop.abort());
  const stderr = keepEnd(TAIL_LENGTH, secrets);
  let exit: SandboxExit | undefined;
  try {
    exit = await run({ input, signal: stop.signal, onStdout: stdout.write, onStderr: stderr.write });
  } catch (error) {
    // A sandbox may answer an abort by throwing, as `spawn` and `fetch` do.
    if (!stop.signal.aborted) throw toFailure(error, redact(messageOf(error)));
  } finally {
    listener[Symbol.dispose]();
  }
  const [out, err] = [stdout.read(), stderr.read()];
  if (signal.aborted) throw withLastWords(signal.reason, err.text.trim());
  return {
    code: stop.signal.aborted ? undefined : codeOf(exit),
    stdout: out.text,
    isCut: out.isCut,
    stderr: `${err.isCut ? '…' : ''}${err.text.trim()}`,
    refusal: exit?.refusal ? redact(String(exit.refusal)).slice(0, TAIL_LENGTH) : undefined,
  };
}

/** Only a `NoEffectError` keeps its meaning. The error is not kept as a cause, because it may quote the job's input. */
function toFailure(error: unknown, message: string): Error {
  return error instanceof NoEffectError
    ? new NoEffectError(message, error)
    : new Error(`The sandbox failed: ${message}`);
}

function codeOf(exit: SandboxExit | undefined): number {
  if (exit?.code === null) return 128 + constants.signals.SIGKILL;
  if (exit && Number.isInteger(exit.code)) return exit.code;
  throw new Error('The sandbox failed: its "run" must give { code }, with a whole number or null.');
}

function withLastWords(reason: unknown, stderr: string): unknown {
  return stderr ? new Error(`${messageOf(reason)} (its stderr ends: ${stderr})`, { cause: reason }) : reason;
}

/** Runs a job as `supervise` does, with a time limit in place of a signal. */
export function superviseFor(timeoutMs: number, run: Runner, options?: Omit<Supervision, 'signal'>): Promise<Ending> {
  const late = `it did not finish within ${timeoutMs} ms`;
  const limit = new AbortController();
  // Unlike that of `AbortSignal.timeout`, this timer keeps the process alive.
  const timer = setTimeout(() => limit.abort(new Error(late)), timeoutMs);
  return withinTime(() => supervise(run, { ...options, signal: limit.signal }), {
    timeoutMs: timeoutMs + STOP_GRACE_MS,
    timeoutError: () => new Error(`${late}, and its sandbox did not stop it when "signal" aborted`),
  }).finally(() => clearTimeout(timer));
}

/** A job that cannot start is a fault of the worker's own, so it is not waited out as an outage is. */
export function throwUnstarted(cause: unknown): never {
  throw new NoEffectError(`The program could not be started: ${messageOf(cause)}`, { isOutage: false });
}
