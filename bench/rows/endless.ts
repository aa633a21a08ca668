import assert from 'node:assert/strict';
import { count, duration, type Line, megabytes, ratioAtMost, times } from '../report/table.js';
import { ledgerOf, startPawl } from '../rig/contenders.js';
import { executionBytes } from '../rig/history.js';
import { median, timeRuns } from '../rig/measure.js';
import { withRig } from '../rig/rig.js';
import type { Memory } from '../rig/serve.js';
import type { Row } from './row.js';

/** A step takes some 50 ms, so a tenth of the run gets about a hundred samples at full size. */
const sampleIntervalMs = (steps: number): number => Math.max(10, steps / 20);

/** Whether a run slows or swells as it goes: its last tenth against its second, by when the worker is warm. */
export const endless: Row = ({ endless: { steps, contextTokens }, rollover }) =>
  withRig(rollover, async (rig) => {
    const pawl = await startPawl(rig, { withStore: true, contextTokens });
    const samples: (Memory & { atMs: number })[] = [];
    const sample = async () => samples.push({ ...(await pawl.worker.memory()), atMs: Date.now() });
    const sampler = setInterval(sample, sampleIntervalMs(steps));
    rig.defer(async () => clearInterval(sampler));

    const { job } = await timeRuns(pawl, { steps, calls: 1 });
    const { askedAtMs, summaries } = await ledgerOf(rig, job);
    const executions = (await executionBytes(rig.client, job.workflowId)).length;
    assert(summaries > 0 && executions > 1, 'The run did not both compact and roll over.');

    const span = steps / 10;
    function measureFrom(step: number) {
      const [fromMs = Number.NaN, toMs = Number.NaN] = [askedAtMs[step], askedAtMs[step + span]];
      const within = samples.filter(({ atMs }) => atMs >= fromMs && atMs <= toMs);
      return {
        // The mean, since a median would hide the steps that compact or roll over.
        stepMs: (toMs - fromMs) / span,
        // Memory rises and falls with collections. Forcing one would disturb the times, so this takes many samples.
        rssBytes: median(within.map(({ rssBytes }) => rssBytes)),
        heapBytes: Math.min(...within.map(({ heapBytes }) => heapBytes)),
      };
    }
    const [early, late] = [measureFrom(span), measureFrom(steps - span)];

    const title = `${count(steps)} steps`;
    const second = `second ${count(span)}`;
    function line(what: string, key: keyof typeof late, format: (value: number) => string, limit?: number): Line {
      const ratio = late[key] / early[key];
      return {
        workload: `${title}, ${what} in the last ${count(span)}\\*`,
        pawl: `${format(late[key])}, from ${format(early[key])}`,
        ...(limit ? ratioAtMost(limit, ratio, second) : { ratio: times(ratio, second) }),
      };
    }
    return {
      lines: [
        { workload: `${title} with compaction\\*`, pawl: `${executions} executions, ${summaries} summaries` },
        line('time per step', 'stepMs', duration, 1.2),
        line('worker’s median RSS', 'rssBytes', megabytes, 1.2),
        line('worker’s lowest heap', 'heapBytes', megabytes),
      ],
    };
  });
