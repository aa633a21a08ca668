import assert from 'node:assert/strict';
import { count, digits, duration, type Line, MB, times } from '../report/table.js';
import { type Contender, startFloor, startPawl } from '../rig/contenders.js';
import { executionBytes } from '../rig/history.js';
import { timeRuns } from '../rig/measure.js';
import { withRig } from '../rig/rig.js';
import type { Row } from './row.js';

/** A run too long for one execution, with a store and without. */
export const long: Row = ({ longSteps: steps, rollover }) =>
  withRig(rollover, async (rig) => {
    async function measure(contender: Contender) {
      await timeRuns(contender, { steps: Math.ceil(steps / 20), calls: 1 });
      const { ms, job } = await timeRuns(contender, { steps, calls: 1 });
      const sizes = await executionBytes(rig.client, job.workflowId);
      assert(sizes.length > 1, 'The run never rolled over.');
      return { ms, sizes, text: `${sizes.map((bytes) => digits(bytes / MB)).join(', ')} MB in ${duration(ms)}` };
    }

    const floor = await measure(await startFloor(rig));
    const lines: Line[] = [];
    for (const withStore of [true, false]) {
      const pawl = await measure(await startPawl(rig, { withStore }));
      lines.push({
        workload: `${count(steps)} steps ${withStore ? 'with a' : 'with no'} store, each execution’s history\\*`,
        pawl: pawl.text,
        floor: floor.text,
        ratio: times(pawl.ms / floor.ms, 'floor’s time'),
        target: { text: 'each ≤ 10 MB', isMet: Math.max(...pawl.sizes) <= 10 * MB },
      });
    }
    return { lines };
  });
