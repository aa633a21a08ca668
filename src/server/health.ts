import type { Pawl } from '../client/index.js';
import { PawlError } from '../errors/errors.js';
import { type HealthChecks, healthChecks } from '../telemetry/health.js';

export function serverHealth(pawl: Pawl, closing: AbortSignal): HealthChecks {
  return healthChecks({ isServing: () => !closing.aborted, askTemporal: () => askTemporal(pawl) });
}

/** Asks Temporal something quick, and resolves if it answers. */
export async function askTemporal(pawl: Pawl): Promise<void> {
  try {
    await pawl.get('pawl-probe').info();
  } catch (error) {
    // Hearing that there is no such run is an answer.
    if (!(error instanceof PawlError && error.code === 'unknown_run')) throw error;
  }
}
