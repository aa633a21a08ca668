import { inspect } from 'node:util';
import type { LogEntry } from '@temporalio/worker';
import { stringify } from 'safe-stable-stringify';
import { isWorkflowFailureLog } from '../errors/temporal.js';
import { isObject } from '../json/values.js';
import { exact } from './terminal.js';

export type LogFormat = (entry: LogEntry) => string;

/** For a person who is developing, so it holds errors whole. */
export const asText: LogFormat = (entry) => {
  const { level, message, meta } = entry;
  return `${timeOf(entry)} [${level}] ${message}${meta ? ` ${inspect(meta)}` : ''}`;
};

/** For a log collector. Whoever holds a task's token can complete the task, so that is left out. */
export const asJson: LogFormat = (entry) => {
  const { taskToken: _, ...meta } = entry.meta ?? {};
  // An activity or a run fails with the words of a tool or a provider, which can quote what they were given.
  const mayQuote = 'activityType' in meta || isWorkflowFailureLog(entry.message);
  const head = { time: timeOf(entry), level: entry.level, message: entry.message };
  const replace = (_key: string, value: unknown): unknown => (isError(value) ? describe(value, mayQuote) : value);
  // The head comes first, and no field can replace it.
  return exact(toJson({ ...head, ...meta, ...head }, replace) ?? '');
};

const toJson = stringify.configure({ deterministic: false, maximumDepth: 8 });

function timeOf({ timestampNanos }: LogEntry): string {
  return new Date(Number(timestampNanos / 1_000_000n)).toISOString();
}

/** An error from a workflow is of another realm's class. */
function isError(value: unknown): value is Error & { type?: string } {
  return value instanceof Error || (isObject(value) && typeof value.stack === 'string');
}

function describe({ name, type, message, stack = '' }: Error & { type?: string }, mayQuote: boolean): object {
  // A stack begins with the message, whose own lines can look like anything.
  const frames = stack.replace(message, '').match(/(?<=^ +at ).*:\d+:\d+\)?$/gm) ?? [];
  return { type: type ?? name, message: mayQuote ? undefined : message, stack: frames };
}
