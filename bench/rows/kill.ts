import { delayLine } from '../report/delays.js';
import type { Child } from '../rig/child.js';
import { type PawlContender, startPawl } from '../rig/contenders.js';
import { timeRuns } from '../rig/measure.js';
import { withRig } from '../rig/rig.js';
import type { Row } from './row.js';

/** The time from a SIGKILL until the interrupted call begins again on a worker that was already polling. */
export const kill: Row = ({ rounds }) =>
  withRig({}, async (rig) => {
    const pawl = await startPawl(rig, { agent: 'stalling' });
    const delays: number[] = [];
    let survivor = pawl.worker;
    for (let round = 0; round < rounds; round++) {
      const pair: Pair = [survivor, await pawl.addWorker()];
      await warmUp(pawl);
      const [outcome] = await Promise.all([killMidCall(pair), timeRuns(pawl, { steps: 5, calls: 1 })]);
      delays.push(outcome.ms);
      survivor = outcome.survivor;
    }
    return { lines: [delayLine('Worker killed mid-call, until another resumes', delays, 15)] };
  });

type Pair = [Child, Child];

/** A run with no steps has no call to stall in. */
function warmUp(pawl: PawlContender): Promise<unknown> {
  return timeRuns(pawl, { steps: 0, calls: 1 }, 10);
}

/** The kill comes as the call begins. That is the worst case, as the whole heartbeat timeout is still to run. */
async function killMidCall([first, second]: Pair): Promise<{ ms: number; survivor: Child }> {
  const [victim, survivor] = await Promise.race([
    first.next('stalled').then((): Pair => [first, second]),
    second.next('stalled').then((): Pair => [second, first]),
  ]);
  const killedAtMs = performance.now();
  victim.kill();
  await survivor.next('resumed');
  return { ms: performance.now() - killedAtMs, survivor };
}
