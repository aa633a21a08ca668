import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { duration, ratioAtMost } from '../report/table.js';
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

/** In plain Node, where `pawl` is the build. Node's own start-up is left out, as it would flatter the ratio. */
async function timeImport(specifier: string): Promise<number> {
  const code = `const start = performance.now(); await import('${specifier}'); console.log(performance.now() - start);`;
  const options = { cwd: new URL('../..', import.meta.url), timeout: 60_000 };
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', code], options);
  return Number.parseFloat(stdout);
}
