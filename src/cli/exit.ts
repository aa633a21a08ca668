import type { RunResult } from '../core/result.js';
import { isPawlError, PawlError } from '../errors/errors.js';

/** Scripts depend on these, and docs/cli.md lists them. */
export const EXIT = {
  ok: 0,
  error: 1,
  usage: 2,
  notCompleted: 3,
  waiting: 4,
  notAccepted: 5,
  unreachable: 6,
  interrupted: 130,
  closedPipe: 141,
} as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** The command line itself is wrong. */
export class UsageError extends PawlError {
  constructor(message: string, options?: ErrorOptions) {
    super('invalid_argument', message, options);
  }
}

export function exitCodeOfResult({ status }: RunResult): ExitCode {
  return status === 'completed' ? EXIT.ok : EXIT.notCompleted;
}

export function exitCodeOfError(error: unknown): ExitCode {
  if (error instanceof UsageError) return EXIT.usage;
  if (!isPawlError(error)) return EXIT.error;
  if (error.code === 'unknown_pause') return EXIT.notAccepted;
  return error.code === 'temporal_unreachable' || error.code === 'temporal_busy' ? EXIT.unreachable : EXIT.error;
}
