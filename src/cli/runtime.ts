import { isIP } from 'node:net';
import { IllegalStateError } from '@temporalio/common';
import { DefaultLogger, type LogLevel, Runtime, type TelemetryOptions } from '@temporalio/worker';
import { messageOf, PawlError } from '../errors/errors.js';
import { UsageError } from './exit.js';
import { tell } from './terminal.js';
import type { LogFormat } from './worker-log.js';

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
