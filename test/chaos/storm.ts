/** Puts runs through faults, and gathers all that is known of them afterwards. It judges nothing. */
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { connect, type Pawl, type RunEvent } from '../../src/client/index.js';
import { directoryStore } from '../../src/index.js';
import { drive } from './driver.js';
import { type FaultKind, inflict, scheduleFaults } from './faults.js';
import { Fleet } from './fleet.js';
import { readHistory } from './history.js';
import { readLedger } from './ledger.js';
import { type Plan, planOf } from './plan.js';
import { startFaultyProvider } from './provider.js';
import { startServer } from './server.js';

export interface StormOptions {
  seed: string;
  runs: number;
  faults: Partial<Record<FaultKind, number>>;
  /** Runs that have not ended by then count as stuck. */
  timeoutMs: number;
}

export type Aftermath = Awaited<ReturnType<typeof gather>>;
export type RunRecord = Awaited<ReturnType<typeof readBack>>;
type Stage = Awaited<ReturnType<typeof setUp>>;
type Cleanup = () => unknown;

/** A new wave waits while more runs than this are open, so that a slow host is not buried. */
const MAX_OPEN_RUNS = 50;
const START_INTERVAL_MS = 400;
/** A worker that was just woken may still hold a stale task. The ledger is final once it is this long unchanged. */
const QUIET_MS = 2_000;

export async function storm(options: StormOptions): Promise<Aftermath> {
  const plans = Array.from({ length: options.runs }, (_, number) => planOf(options.seed, number));
  const cleanups: Cleanup[] = [];
  try {
    const stage = await setUp(options, plans, cleanups);
    return await gather(stage, await rage(stage, options, plans));
  } finally {
    // One that fails must not keep the rest from ending their processes.
    for (const cleanup of cleanups.reverse()) await Promise.resolve().then(cleanup).catch(console.error);
  }
}

async function setUp({ seed, timeoutMs }: StormOptions, plans: Plan[], cleanups: Cleanup[]) {
  const signal = AbortSignal.timeout(timeoutMs);
  const dir = await mkdtemp(join(tmpdir(), 'pawl-chaos-'));
  cleanups.push(() => rm(dir, { recursive: true, force: true }));
  const [ledgerFile, storePath] = [join(dir, 'ledger'), join(dir, 'store')];
  await writeFile(ledgerFile, '');
  const provider = await startFaultyProvider(seed, plans);
  cleanups.push(() => provider.close());
  const server = await startServer(join(dir, 'temporal.db'));
  cleanups.push(() => server.stop());
  const { address } = server;
  const fleet = new Fleet({
    TEMPORAL_ADDRESS: address,
    PAWL_STORE: storePath,
    PROVIDER_URL: provider.url,
    LEDGER: ledgerFile,
  });
  cleanups.push(() => fleet.close());
  await fleet.start();
  const pawl = await connect({ address, store: directoryStore(storePath) });
  const temporal = new Client({ connection: Connection.lazy({ address }) });
  cleanups.push(
    () => pawl.close(),
    () => temporal.connection.close(),
  );
  return { signal, ledgerFile, provider, server, fleet, pawl, temporal };
}

/** Each fault has a wave of runs to itself, so faults fall throughout however fast the host is. */
async function rage(stage: Stage, { seed, faults }: StormOptions, plans: Plan[]) {
  const { pawl, ledgerFile, signal } = stage;
  const runs = plans.map((plan) => ({ plan, live: [] as RunEvent[], result: undefined, error: undefined }));
  const schedule = scheduleFaults(seed, faults);
  const inflicted: FaultKind[] = [];
  let open = 0;
  const untilOpen = async (count: number) => {
    while (open > count) await sleep(100, undefined, { signal });
  };
  async function startWave(index: number) {
    for (const run of runs.filter((_, number) => Math.floor((number * schedule.length) / runs.length) === index)) {
      open++;
      void drive(pawl, run.plan, ledgerFile, run.live)
        .then(
          (result) => Object.assign(run, { result }),
          (error) => Object.assign(run, { error }),
        )
        .finally(() => open--);
      await sleep(START_INTERVAL_MS);
    }
  }
  try {
    for (const [index, fault] of schedule.entries()) {
      await untilOpen(MAX_OPEN_RUNS);
      await Promise.all([startWave(index), inflict(fault, stage)]);
      inflicted.push(fault.kind);
    }
    await untilOpen(0);
    while (Date.now() - readLedger(ledgerFile).at(-1)?.atMs < QUIET_MS) await sleep(100, undefined, { signal });
  } catch (error) {
    // Which runs are stuck, and where, says more than the timeout does.
    if (!signal.aborted) throw error;
  }
  return { runs, inflicted };
}

async function gather(stage: Stage, { runs, inflicted }: Awaited<ReturnType<typeof rage>>) {
  const { pawl, temporal, provider, fleet, ledgerFile } = stage;
  const unfinished = runs
    .filter(({ result }) => !result)
    .map(
      ({ plan, live, error }) => `${plan.id}: ${error ?? 'stuck'}, after ${JSON.stringify(live.at(-1))?.slice(0, 300)}`,
    );
  const records: RunRecord[] = [];
  // After a timeout the server may be down, and each read would wait for it.
  const finished = stage.signal.aborted ? [] : runs.filter(({ result }) => result);
  for (const run of finished) records.push(await readBack(pawl, temporal, run));
  const { rejections, faults: providerFaults } = provider;
  const ledger = readLedger(ledgerFile);
  return {
    records,
    unfinished,
    ledger,
    inflicted,
    providerFaults,
    rejections,
    crashes: fleet.crashes,
    abortedOnWaking: fleet.abortedOnWaking,
  };
}

async function readBack(
  pawl: Pawl,
  temporal: Client,
  { plan, live, result }: { plan: Plan; live: RunEvent[]; result },
) {
  const run = pawl.get(plan.id);
  const [transcript, history] = await Promise.all([run.transcript(), readHistory(temporal, plan.id)]);
  const events: RunEvent[] = [];
  for await (const event of run.events()) events.push(event);
  return { plan, live, result, transcript, events, ...history };
}
