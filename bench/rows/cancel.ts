import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { delayLine } from '../report/delays.js';
import { newJob, type PawlContender, startPawl } from '../rig/contenders.js';
import { withRig } from '../rig/rig.js';
import type { Row } from './row.js';

/** A cancel comes back with a heartbeat, so the cancels are spread over a span that holds at least one. */
const SPAN_MS = 2000;

/** The time from a call of `cancel()` until a running tool's signal aborts. */
export const cancel: Row = ({ rounds }) =>
  withRig({}, async (rig) => {
    const pawl = await startPawl(rig, { agent: 'stalling' });
    const runs = rounds * 4;
    const delays: number[] = [];
    for (let n = 0; n < runs; n++) delays.push(await cancelMidCall(pawl, (SPAN_MS * n) / runs));
    return { lines: [delayLine('Run cancelled mid-call, until the tool is told', delays, 2)] };
  });

async function cancelMidCall({ client, worker }: PawlContender, afterMs: number): Promise<number> {
  const { workflowId: id, prompt: input } = newJob({ steps: 1, calls: 1 });
  const [run] = await Promise.all([client.start('stalling', { id, input }), worker.next('stalled')]);
  await sleep(afterMs);
  const cancelledAtMs = performance.now();
  const [abortedAtMs] = await Promise.all([worker.next('aborted').then(() => performance.now()), run.cancel()]);
  assert.equal((await run.result()).status, 'cancelled');
  return abortedAtMs - cancelledAtMs;
}
