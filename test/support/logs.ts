import { DefaultLogger, makeTelemetryFilterString, Runtime } from '@temporalio/worker';

/** What this file's workers have logged. Many tests provoke failures, so it is not printed. */
export const logs: unknown[] = [];
Runtime.install({
  logger: new DefaultLogger('INFO', (entry) => logs.push(entry)),
  telemetryOptions: { logging: { forward: {}, filter: makeTelemetryFilterString({ core: 'ERROR' }) } },
});
