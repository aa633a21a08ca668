import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Shape } from '../workload.js';
import { type Contender, type Job, newJob } from './contenders.js';
import { countActivities } from './history.js';
import type { Rig } from './rig.js';

/** The server goes on working for a moment after a run closes, and that must not fall in the next one's time. */
const SETTLE_MS = 300;

export interface Trial {
  ms: number;
  /** The first of the runs. */
  job: Job;
}

/** Times runs that start together, from the first start call to the last result, and then checks each. */
export async function timeRuns(contender: Contender, shape: Shape, runs = 1): Promise<Trial> {
  const job = newJob(shape);
  const jobs = [job, ...Array.from({ length: runs - 1 }, () => newJob(shape))];
  await sleep(SETTLE_MS);
  const startMs = performance.now();
  const checks = await Promise.all(jobs.map((each) => contender.run(each)));
  const ms = performance.now() - startMs;
  for (const check of checks) await check();
  return { ms, job };
}

/** Gives each entrant a warm-up and then one turn a round. The order rotates, so that none always goes first. */
export async function interleave<Name extends string, Entrant, Result>(
  entrants: Record<Name, Entrant>,
  rounds: number,
  turn: (entrant: Entrant) => Promise<Result>,
): Promise<Record<Name, Result[]>> {
  const names = Object.keys(entrants) as Name[];
  const results = Object.fromEntries(names.map((name) => [name, [] as Result[]])) as Record<Name, Result[]>;
  for (const name of names) await turn(entrants[name]);
  for (let round = 0; round < rounds; round++) {
    const first = round % names.length;
    for (const name of [...names.slice(first), ...names.slice(0, first)])
      results[name].push(await turn(entrants[name]));
  }
  return results;
}

/** Interleaves the contenders on one workload, and makes sure that the floor has as many activities as Pawl. */
export async function compare<Other extends string = never>(
  rig: Rig,
  contenders: Record<'pawl' | 'floor' | Other, Contender>,
  { rounds, runs, ...shape }: Shape & { rounds: number; runs?: number },
): Promise<Record<'pawl' | 'floor' | Other, Trial[]>> {
  const trials = await interleave(contenders, rounds, (contender) => timeRuns(contender, shape, runs));
  const count = (each: Trial[]) => Promise.all(each.map(({ job }) => countActivities(rig.client, job.workflowId)));
  assert.deepEqual(await count(trials.floor), await count(trials.pawl), 'The floor and Pawl differ in activities.');
  return trials;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const [low, high] = [sorted[(sorted.length - 1) >> 1], sorted[sorted.length >> 1]];
  assert(low !== undefined && high !== undefined, 'Nothing was measured.');
  return (low + high) / 2;
}

export function medianMs(trials: Trial[]): number {
  return median(trials.map(({ ms }) => ms));
}
