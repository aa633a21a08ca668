import { duration, ratioAtMost } from '../report/table.js';
import { timeInNode } from '../rig/evaluate.js';
import { interleave, median } from '../rig/measure.js';
import type { Row } from './row.js';

export const importing: Row = async ({ importRounds }) => {
  const trials = await interleave({ pawl: 'pawl/client', floor: '@temporalio/client' }, importRounds, timeImport);
  const [pawl, floor] = [median(trials.pawl), median(trials.floor)];
  const line = {
    workload: "`import 'pawl/client'`",
    pawl: duration(pawl),
    floor: duration(floor),
    ...ratioAtMost(1.3, pawl / floor, '`@temporalio/client`'),
  };
  return { lines: [line] };
};

async function timeImport(specifier: string): Promise<number> {
  return (await timeInNode(`await import('${specifier}')`)).ms;
}
