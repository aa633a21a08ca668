/** Tells whether Temporal answers the server. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pawl } from '../client/index.js';
import { isPawlError } from '../errors/errors.js';
import { type HealthChecks, healthChecks } from '../telemetry/health.js';
import { temporalUnreachable } from './errors.js';

export function serverHealth(pawl: Pawl, closing: AbortSignal): HealthChecks {
  return healthChecks({ isServing: () => !closing.aborted, askTemporal: () => askTemporal(pawl) });
}

/** Asks Temporal something quick, and resolves if it answers. */
async function askTemporal(pawl: Pawl): Promise<void> {
  try {
    await pawl.get('pawl-probe').info();
  } catch (error) {
    // Hearing that there is no such run is an answer.
    if (!(isPawlError(error) && error.code === 'unknown_run')) throw error;
  }
}

const PROBE_INTERVAL_MS = 1_000;

/**
 * Tells an outage from a slow request. The SDK retries a dead server for 20 seconds, and a request can rightly take
 * minutes, so no deadline on the request would do. While any is slow, this asks Temporal something quick instead.
 */
export class OutageWatch {
  private probe?: Promise<boolean>;

  constructor(
    private readonly pawl: Pawl,
    private readonly patienceMs: number,
  ) {}

  /** Settles as `work` does, or rejects if Temporal falls silent first. */
  async during(work: Promise<void>): Promise<void> {
    const done = new AbortController();
    try {
      await Promise.race([work, this.untilOutage(done.signal)]);
    } finally {
      done.abort();
    }
  }

  private async untilOutage(signal: AbortSignal): Promise<never> {
    do await sleep(PROBE_INTERVAL_MS, undefined, { signal });
    while (await this.isAnswering());
    throw temporalUnreachable();
  }

  /** All requests share one probe a second. */
  private isAnswering(): Promise<boolean> {
    this.probe ??= Promise.race([this.ask(), sleep(this.patienceMs, false, { ref: false })]).finally(() => {
      setTimeout(() => (this.probe = undefined), PROBE_INTERVAL_MS).unref();
    });
    return this.probe;
  }

  /** Only silence is an outage. A request that meets any other failure reports it itself. */
  private async ask(): Promise<boolean> {
    try {
      await askTemporal(this.pawl);
      return true;
    } catch (error) {
      return !(isPawlError(error) && error.code === 'temporal_unreachable');
    }
  }
}
