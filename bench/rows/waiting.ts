import assert from 'node:assert/strict';
import type { Run } from 'pawl/client';
import { count, duration, MB, megabytes, ratioAtMost } from '../report/table.js';
import { newJob, type PawlContender, startPawl } from '../rig/contenders.js';
import { interleave, medianMs, timeRuns } from '../rig/measure.js';
import { withRig } from '../rig/rig.js';
import type { Row } from './row.js';

export const BATCH = 50;

/** Two workers on task queues of their own, so that the one with waiting runs and the idle one can take turns. */
export const waiting: Row = ({ waiting: { runs, steps }, rounds }) =>
  withRig({}, async (rig) => {
    const pawls = { busy: await startPawl(rig), idle: await startPawl(rig) };
    const paused: Run[] = [];
    while (paused.length < runs) {
      const size = Math.min(BATCH, runs - paused.length);
      paused.push(...(await Promise.all(Array.from({ length: size }, () => startPaused(pawls.busy)))));
      // The idle worker sees as many runs, which finish at once. Otherwise it would lose by having colder code.
      await timeRuns(pawls.idle, { steps: 0, calls: 1 }, size);
    }

    const trials = await interleave(pawls, rounds, (pawl) => timeRuns(pawl, { steps, calls: 1 }));
    const { rssBytes, peakRssBytes } = await pawls.busy.worker.memory();
    const idleMemory = await pawls.idle.worker.memory();
    await checkWaiting(paused);

    const [busyMs, idleMs] = [medianMs(trials.busy), medianMs(trials.idle)];
    const title = `${count(runs)} runs waiting for approval`;
    return {
      lines: [
        {
          workload: `${title}, worker’s RSS\\*`,
          pawl: `${megabytes(rssBytes)}, peak ${megabytes(peakRssBytes)}; idle ${megabytes(idleMemory.rssBytes)}`,
          target: { text: 'peak < 1 GB', isMet: peakRssBytes < 1000 * MB },
        },
        {
          workload: `${title}, a new run of ${steps} steps\\*`,
          pawl: `${duration(busyMs)}; idle ${duration(idleMs)}`,
          ...ratioAtMost(1.2, busyMs / idleMs, 'idle'),
        },
      ],
    };
  });

export async function startPaused({ client }: PawlContender): Promise<Run> {
  const { workflowId, prompt } = newJob({ steps: 1, calls: 1 });
  const run = await client.start('guarded', { id: workflowId, input: prompt });
  for await (const event of run.events()) if (event.type === 'paused') return run;
  return assert.fail(`Run ${workflowId} ended without waiting.`);
}

/** Every run must still be waiting, and the one that has waited longest must finish once it is approved. */
async function checkWaiting(runs: Run[]): Promise<void> {
  for (const run of runs.toReversed()) {
    const [pause] = await run.pending();
    assert(pause, `Run ${run.id} is no longer waiting.`);
    if (run !== runs[0]) continue;
    await run.approve(pause.id);
    assert.equal((await run.result()).status, 'completed');
  }
}
