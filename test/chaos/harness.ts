import { expect, test, vi } from 'vitest';
import { findBreaches } from './checks.js';
import { type StormOptions, storm } from './storm.js';
import { describeTally, type Tally, tally } from './tally.js';

const seed = process.env.PAWL_CHAOS_SEED || '1';
/** For reading the runs back and ending the processes, which Vitest's own timeout would skip. */
const WIND_UP_MS = 120_000;

/** Declares a test that puts runs through a storm. `atLeast` says how hard the storm must have bitten. */
export function chaosTest({ atLeast, ...options }: Omit<StormOptions, 'seed'> & { atLeast: Partial<Tally> }): void {
  const name = `${options.runs} runs end right through kills, freezes, server restarts and provider faults`;
  test(name, { timeout: options.timeoutMs + WIND_UP_MS }, async () => {
    process.stdout.write(`Chaos with PAWL_CHAOS_SEED=${seed}\n`);
    // The client warns of every run that is retrying, which would bury the tally.
    vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const aftermath = await storm({ seed, ...options });
    const counts = tally(aftermath);
    process.stdout.write(`${describeTally(counts)}\n`);
    for (const output of aftermath.abortedOnWaking)
      process.stdout.write(`Node aborted a worker as it woke:\n${output}\n`);

    expect.soft(findBreaches(aftermath)).toEqual([]);
    expect.soft(counts.completed).toBe(options.runs);
    for (const [what, least] of Object.entries(atLeast)) expect.soft(counts[what], what).toBeGreaterThanOrEqual(least);
  });
}
