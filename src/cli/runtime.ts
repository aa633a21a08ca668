/** Sets up what a worker's process reports: the SDK's log and its metrics. */
import { isIP } from 'node:net';
import { inspect } from 'node:util';
import { IllegalStateError } from '@temporalio/common';
import type { LogEntry } from '@temporalio/worker';
import { DefaultLogger, type LogLevel, Runtime, type TelemetryOptions } from '@temporalio/worker';
import { stringify } from 'safe-stable-stringify';
import { messageOf, PawlError } from '../errors/errors.js';
import { isWorkflowFailureLog } from '../errors/temporal.js';
import { isObject } from '../json/values.js';
import { UsageError } from './exit.js';
import { exact, tell } from './terminal.js';

export interface RuntimeFlags {
  logLevel?: Lowercase<LogLevel>;
  logFormat?: 'json' | 'text';
  metrics?: string;
}

const SECOND = 1_000;
const WORK_BUCKETS = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320].map((each) => each * SECOND);
const WAIT_BUCKETS = [0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3_600, 14_400, 86_400, 604_800].map(
  (each) => each * SECOND,
);

/** The SDK's own buckets end at ten seconds. */
const BUCKETS = {
  pawl_model_duration_ms: WORK_BUCKETS,
  pawl_tool_duration_ms: WORK_BUCKETS,
  pawl_turn_duration_ms: WAIT_BUCKETS,
  pawl_pause_duration_ms: WAIT_BUCKETS,
};

/** Sets up the SDK's logger and meter. Its own logger prints a tool's error as it is, control characters and all. */
export function installRuntime(format: LogFormat, { logLevel, logFormat, metrics }: RuntimeFlags = {}): void {
  const level = (logLevel?.toUpperCase() ?? 'INFO') as LogLevel;
  const logger = new DefaultLogger(level, (entry) => void tell(format(entry)));
  const telemetryOptions: TelemetryOptions = {
    logging: { forward: {}, filter: { core: 'WARN', other: 'ERROR' } },
    metrics: metrics === undefined ? undefined : prometheusOn(metrics),
  };
  try {
    Runtime.install({ logger, telemetryOptions });
  } catch (cause) {
    if (cause instanceof IllegalStateError) {
      // A config that has set the runtime up keeps its own.
      if ((logLevel ?? logFormat ?? metrics) === undefined) return;
      throw new UsageError(
        'The config has set up Temporal’s Runtime, so the flags for metrics and logs would do nothing. Set them there.',
      );
    }
    if (metrics === undefined) throw cause;
    const message = `Cannot serve metrics on ${metrics} (${messageOf(cause)}). Choose another port or host.`;
    throw new PawlError('invalid_argument', message, { cause });
  }
}

function prometheusOn(bindAddress: string): TelemetryOptions['metrics'] {
  // The SDK does not say which port it was given for 0.
  const [, host = ''] = /^\[?(.*?)\]?:[1-9]\d*$/.exec(bindAddress) ?? [];
  if (!isIP(host)) throw new UsageError('--metrics must be an IP address and a port, such as 0.0.0.0:9464.');
  return { prometheus: { bindAddress, countersTotalSuffix: true, histogramBucketOverrides: BUCKETS } };
}

type LogFormat = (entry: LogEntry) => string;

/** The text format is for a person who is developing, so it holds errors whole. */
export const asText: LogFormat = (entry) => {
  const { level, message, meta } = entry;
  return `${timeOf(entry)} [${level}] ${message}${meta ? ` ${inspect(meta)}` : ''}`;
};

/** The JSON format is for a log collector. Whoever holds a task's token can complete the task, so that is left out. */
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
