import { CancellationScope, condition, isCancellation, TemporalFailure } from '@temporalio/workflow';
import type { Ending } from '../core/result.js';
import { isCancelled } from './failures.js';
import type { RunState } from './state.js';

/** Runs the steps of a turn, and cancels them once the turn has been at work for `timeMs`. */
export async function withDeadline(
  timeMs: number | undefined,
  run: RunState,
  steps: () => Promise<Ending>,
): Promise<Ending> {
  if (timeMs === undefined) return steps();
  const scope = new CancellationScope();
  try {
    return await scope.run(() => {
      spend(timeMs, run).then(() => scope.cancel(), ignoreCancellation);
      return steps();
    });
  } catch (error) {
    const ranOut = error instanceof TemporalFailure && scope.consideredCancelled && !isCancelled();
    if (ranOut) return { status: 'deadline_exceeded' };
    throw error;
  } finally {
    // This stops the clock's timer.
    scope.cancel();
  }
}

/** Resolves when the time is used up. The clock stands still while the run only waits for people. */
async function spend(timeMs: number, run: RunState): Promise<void> {
  const { progress } = run;
  const leftMs = (): number => progress.startedAtMs + progress.waitedMs + timeMs - Date.now();
  while (leftMs() > 0 && (await condition(() => run.isWaiting, leftMs(), { summary: 'Time limit' }))) {
    const waitingSince = Date.now();
    await condition(() => !run.isWaiting);
    progress.waitedMs += Date.now() - waitingSince;
  }
}

function ignoreCancellation(error: unknown): void {
  if (!isCancellation(error)) throw error;
}
