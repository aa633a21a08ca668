import { inspect } from 'node:util';
import { IllegalStateError } from '@temporalio/common';
import { DefaultLogger, type LogEntry, Runtime } from '@temporalio/worker';
import { tell } from './terminal.js';

/** The SDK's own logger prints a tool's error as it is, control characters and all. */
export function guardWorkerLog(): void {
  try {
    Runtime.install({ logger: new DefaultLogger('INFO', (entry) => void tell(toLine(entry))) });
  } catch (error) {
    // A config that has set the runtime up keeps its own logger.
    if (!(error instanceof IllegalStateError)) throw error;
  }
}

function toLine({ timestampNanos, level, message, meta }: LogEntry): string {
  const time = new Date(Number(timestampNanos / 1_000_000n)).toISOString();
  return `${time} [${level}] ${message}${meta ? ` ${inspect(meta)}` : ''}`;
}
