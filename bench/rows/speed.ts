/** The rows that set Pawl's time against the floor's. */
import { count, digits, duration, type Line, ratioAtMost, times } from '../report/table.js';
import { startAiSdk, startFloor, startPawl } from '../rig/contenders.js';
import { compare, medianMs, type Trial } from '../rig/measure.js';
import { withRig } from '../rig/rig.js';
import type { Row } from './row.js';

const NO_EAGER_DISPATCH = { 'system.enableActivityEagerExecution': false };
/** The server's own defaults for the two settings that `startDevServer` tunes. */
const STOCK = { ...NO_EAGER_DISPATCH, 'history.transferProcessorMaxPollRPS': 20 };

/** With no eager dispatch, a step's activities land on any worker, which must then fetch what it has missed. */
export const workers: Row = ({ steps, rounds }) =>
  withRig(NO_EAGER_DISPATCH, async (rig) => {
    const contenders = { pawl: await startPawl(rig, { workers: 3 }), floor: await startFloor(rig, { workers: 3 }) };
    const trials = await compare(rig, contenders, { steps, calls: 1, rounds });
    return { lines: [againstFloor(`${steps} steps on three workers, eager dispatch off`, trials, 1.4)] };
  });

export const parallel: Row = ({ parallel: shape, closeRounds: rounds }) =>
  withRig({}, async (rig) => {
    const contenders = { pawl: await startPawl(rig), floor: await startFloor(rig) };
    const trials = await compare(rig, contenders, { ...shape, rounds });
    return { lines: [againstFloor(`${shape.steps} steps of ${shape.calls} parallel calls`, trials, 1.3)] };
  });

export const throughput: Row = ({ crowd: { runs, steps }, rounds }) =>
  withRig({}, async (rig) => {
    const contenders = { pawl: await startPawl(rig), floor: await startFloor(rig) };
    const trials = await compare(rig, contenders, { steps, calls: 1, runs, rounds });
    const rate = (each: Trial[]): number => (runs * steps * 1000) / medianMs(each);
    const [pawl, floor] = [rate(trials.pawl), rate(trials.floor)];
    const line = {
      workload: `${count(runs)} runs of ${steps} steps at once`,
      pawl: `${digits(pawl)} steps/s`,
      floor: `${digits(floor)} steps/s`,
      ratio: times(pawl / floor, 'floor'),
      target: { text: '≥ 0.8×', isMet: pawl / floor >= 0.8 },
    };
    return { lines: [line] };
  });

export const stock: Row = ({ stockSteps: steps, rounds }) =>
  withRig(STOCK, async (rig) => {
    const contenders = { pawl: await startPawl(rig), floor: await startFloor(rig), aiSdk: await startAiSdk(rig) };
    const trials = await compare(rig, contenders, { steps, calls: 1, rounds });
    const line = againstFloor(`${steps} steps on the stock server`, trials);
    return { lines: [{ ...line, aiSdk: duration(medianMs(trials.aiSdk)) }] };
  });

function againstFloor(workload: string, trials: Record<'pawl' | 'floor', Trial[]>, limit?: number): Line {
  const [pawl, floor] = [medianMs(trials.pawl), medianMs(trials.floor)];
  const verdict = limit ? ratioAtMost(limit, pawl / floor, 'floor') : { ratio: times(pawl / floor, 'floor') };
  return { workload, pawl: duration(pawl), floor: duration(floor), ...verdict };
}
