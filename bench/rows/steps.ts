import assert from 'node:assert/strict';
import { duration, MB, megabytes, ratioAtMost } from '../report/table.js';
import { startAiSdk, startFloor, startPawl } from '../rig/contenders.js';
import { executionBytes, growth } from '../rig/history.js';
import { compare, median, medianMs } from '../rig/measure.js';
import { withRig } from '../rig/rig.js';
import type { Row } from './row.js';

/** The headline: history and time of one run on one worker, for all three contenders. */
export const steps: Row = ({ steps, closeRounds: rounds }) =>
  withRig({}, async (rig) => {
    const contenders = { pawl: await startPawl(rig), floor: await startFloor(rig), aiSdk: await startAiSdk(rig) };
    const trials = await compare(rig, contenders, { steps, calls: 1, rounds });

    async function sumUp(name: keyof typeof contenders) {
      const ids = trials[name].map(({ job }) => job.workflowId);
      const sizes = await Promise.all(ids.map((id) => executionBytes(rig.client, id)));
      const totals = sizes.map((each) => each.reduce((sum, bytes) => sum + bytes));
      const curve = await growth(rig.client, ids[0] ?? '', contenders[name].toolActivity);
      assert.equal(curve.length, steps + 1, `The history of ${name} does not show every step.`);
      return { ms: medianMs(trials[name]), bytes: median(totals), curve };
    }
    const [pawl, floor, aiSdk] = [await sumUp('pawl'), await sumUp('floor'), await sumUp('aiSdk')];

    const time = { workload: `${steps} steps, time`, pawl: duration(pawl.ms) };
    return {
      curves: { pawl: pawl.curve, floor: floor.curve, aiSdk: aiSdk.curve },
      lines: [
        {
          workload: `${steps} steps, history`,
          pawl: megabytes(pawl.bytes),
          floor: megabytes(floor.bytes),
          aiSdk: megabytes(aiSdk.bytes),
          ratio: `${(pawl.bytes / aiSdk.bytes).toPrecision(2)}× ai-sdk`,
          target: { text: '≤ 1.3 MB', isMet: pawl.bytes <= 1.3 * MB },
        },
        { ...time, floor: duration(floor.ms), ...ratioAtMost(1.3, pawl.ms / floor.ms, 'floor') },
        { ...time, aiSdk: duration(aiSdk.ms), ...ratioAtMost(0.5, pawl.ms / aiSdk.ms, 'ai-sdk') },
      ],
    };
  });
