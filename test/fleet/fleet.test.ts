import { expect, onTestFinished, test } from 'vitest';
import { lacksPostgres } from '../support/postgres.js';
import { findBreaches } from './checks.js';
import { rollOut } from './rollout.js';
import { setUp } from './stage.js';
import { describeTally, type Tally, tally } from './tally.js';

const STUCK_MS = 300_000;
/** For reading the runs back and ending the processes. */
const WIND_UP_MS = 120_000;

/** What the plan makes certain, however fast the host is. */
const AT_LEAST: Partial<Tally> = {
  completed: 30,
  restarts: 5,
  busyWorkers: 6,
  onBothBuilds: 6,
  rollovers: 12,
  heldPauses: 9,
  refreshes: 3,
  removedErrors: 9,
  added: 4,
  drained: 3,
  interrupted: 3,
  resumedStreams: 6,
  storedMb: 100,
};

test.skipIf(lacksPostgres())(
  'runs finish through a rolling restart of three workers and two servers, onto a build with other tools',
  { timeout: STUCK_MS + WIND_UP_MS },
  async () => {
    const signal = AbortSignal.timeout(STUCK_MS);
    const cleanups = [];
    onTestFinished(async () => {
      // One that fails must not keep the rest from ending their processes.
      for (const cleanup of cleanups.reverse()) await Promise.resolve().then(cleanup).catch(console.error);
    }, WIND_UP_MS);

    const aftermath = await rollOut(await setUp(cleanups), { placedRuns: 3, lanes: 4, runsPerRestart: 4, signal });

    const counts = tally(aftermath);
    process.stdout.write(`${describeTally(counts)}\n`);
    expect(findBreaches(aftermath)).toEqual([]);
    for (const [what, least] of Object.entries(AT_LEAST)) expect.soft(counts[what], what).toBeGreaterThanOrEqual(least);
  },
);
