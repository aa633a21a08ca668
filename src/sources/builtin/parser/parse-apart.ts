import { fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { preview } from '../../../text/fit.js';
import { ToolError } from '../../../tools/public.js';
import { MB } from '../bounds.js';
import type { Job, Parsed, Report } from './job.js';

/** The built file, which needs no TypeScript loader. The path is the same from `src` and from `dist`. */
const PARSER_PATH = fileURLToPath(
  new URL('../../../../dist/sources/builtin/parser/parser-process.js', import.meta.url),
);

/**
 * Turns a document into text in a child process, and settles only once that process has gone. A thread would keep the
 * event loop free too, but its limits leave out buffers, so one small PDF could take all of the worker's memory.
 */
export async function parseApart(
  source: string,
  job: Job,
  { timeoutMs, signal }: { timeoutMs: number; signal: AbortSignal },
): Promise<Parsed> {
  signal.throwIfAborted();
  const child = fork(PARSER_PATH, {
    // The worker's own flags and preloads, such as a loader or an inspector, are not for the parser.
    execArgv: [],
    env: { ...process.env, NODE_OPTIONS: '' },
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  let report: Report | undefined;
  const stop = (outcome?: Report): void => {
    report ??= outcome;
    child.kill('SIGKILL');
  };
  const abort = (): void => stop();
  const tooSlow = `turning it into text takes more than ${timeoutMs / 1000} seconds. Split it into smaller files.`;
  const timer = setTimeout(stop, timeoutMs, { kind: 'refused', reason: tooSlow });
  signal.addEventListener('abort', abort);
  child.once('message', (message) => stop(message as Report));
  // A child that dies before it has taken the job is reported by its exit.
  child.once('spawn', () => child.send(job, () => {}));

  const ending = await new Promise<string>((resolve) => {
    child.on('error', (error: NodeJS.ErrnoException) => resolve(String(error.code)));
    child.once('exit', (code, name) => resolve(name ?? `exit code ${code}`));
  });
  clearTimeout(timer);
  signal.removeEventListener('abort', abort);
  signal.throwIfAborted();

  // V8 aborts the whole process when a single allocation is far past the heap's limit.
  report ??= ending === 'SIGABRT' ? { kind: 'out_of_memory' } : { kind: 'failed', message: ending };
  switch (report.kind) {
    case 'parsed':
      return report.parsed;
    case 'refused':
      throw cannotRead(source, report.reason);
    case 'out_of_memory': {
      const limit = `${job.maxMemoryBytes / MB} MB`;
      throw cannotRead(source, `turning it into text takes more than ${limit} of memory. Split it into smaller files.`);
    }
    case 'failed':
      throw new Error(
        `The parser process failed (${report.message}). Check Pawl's installation and the worker's memory.`,
      );
  }
}

/** The error for a document that cannot be read. `reason` names the cause and the fix. `source` is what the model asked for, never what that resolved to. */
export function cannotRead(source: string, reason: string): ToolError {
  return new ToolError(`Cannot read "${preview(source, 300)}": ${reason}`);
}
