/** What is done to the processes. The seed fixes the order and the lengths; where each one lands is up to the host. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Fleet } from './fleet.js';
import { readLedger } from './ledger.js';
import type { ToolName } from './plan.js';
import { seeded } from './random.js';
import type { Server } from './server.js';

/** A long freeze outlasts the heartbeat timeout of ten seconds, by enough for other attempts to finish meanwhile. */
const DOWN_MS = {
  kill: [0, 0],
  shortFreeze: [1_000, 5_000],
  longFreeze: [14_000, 17_000],
  serverStop: [0, 2_000],
  serverKill: [0, 2_000],
} as const;

export type FaultKind = keyof typeof DOWN_MS;

export interface Fault {
  kind: FaultKind;
  downMs: number;
  /** The fault waits for a call of this tool to begin. Whatever else is running is hit by chance. */
  aim: ToolName;
}

interface Targets {
  fleet: Fleet;
  server: Server;
  ledgerFile: string;
  signal: AbortSignal;
}

const AIMS: ToolName[] = ['wire', 'post', 'work'];
const AIM_TIMEOUT_MS = 20_000;
/** The quickest tool takes twice this long, so a call that is this fresh is still running. */
const FRESH_MS = 200;

export function scheduleFaults(seed: string, counts: Partial<Record<FaultKind, number>>): Fault[] {
  const random = seeded(seed, 'faults');
  const kinds = Object.entries(counts).flatMap(([kind, count]) => Array<FaultKind>(count).fill(kind as FaultKind));
  const faults = kinds.map((kind, index) => {
    const [min, max] = DOWN_MS[kind];
    return { kind, downMs: random.between(min, max), aim: AIMS[index % AIMS.length] };
  });
  return random.shuffle(faults);
}

/** Resolves once the damage is repaired. The sleeps are the faults themselves. */
export async function inflict({ kind, downMs, aim }: Fault, targets: Targets): Promise<void> {
  const { fleet, server, signal } = targets;
  const pid = await findVictim(aim, targets);
  switch (kind) {
    case 'kill':
      return fleet.replace(pid);
    case 'shortFreeze':
    case 'longFreeze':
      fleet.signal(pid, 'SIGSTOP');
      await sleep(downMs, undefined, { signal });
      return fleet.signal(pid, 'SIGCONT');
    case 'serverStop':
    case 'serverKill':
      await (kind === 'serverKill' ? server.kill() : server.stop());
      await sleep(downMs, undefined, { signal });
      return server.startAgain();
  }
}

/** If no such call comes, any worker will do: the tally shows whether the faults still bit. */
async function findVictim(aim: ToolName, { fleet, ledgerFile, signal }: Targets): Promise<number> {
  for (const deadline = Date.now() + AIM_TIMEOUT_MS; Date.now() < deadline; await sleep(100, undefined, { signal })) {
    const call = readLedger(ledgerFile).findLast(
      ({ type, tool, pid }) => type === 'began' && tool === aim && fleet.pids.includes(pid),
    );
    if (call && Date.now() - call.atMs < FRESH_MS) return call.pid;
  }
  return fleet.pids[0];
}
