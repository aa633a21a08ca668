import { median } from '../rig/measure.js';
import { duration, type Line } from './table.js';

/** A line for delays of which the slowest is judged. */
export function delayLine(workload: string, delaysMs: number[], maxSeconds: number): Line {
  const slowestMs = Math.max(...delaysMs);
  return {
    workload,
    pawl: `${duration(median(delaysMs))}, slowest ${duration(slowestMs)}`,
    target: { text: `≤ ${maxSeconds} s`, isMet: slowestMs <= maxSeconds * 1000 },
  };
}
