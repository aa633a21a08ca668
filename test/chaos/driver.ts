/** Plays the service that starts a run, follows it and answers for it. */
import type { Pause, Pawl, Run, RunEvent } from '../../src/client/index.js';
import { outcomeIn } from './ledger.js';
import { DENIAL, type Plan } from './plan.js';

const MAX_TRIES = 10;

/** Adds each event to `live` as it comes. `events()` and `result()` get no second try: they must ride outages out. */
export async function drive(pawl: Pawl, plan: Plan, ledgerFile: string, live: RunEvent[]) {
  const run = await persist(() => pawl.start(plan.format, { input: plan.id, id: plan.id }));
  async function follow() {
    for await (const event of run.events()) {
      live.push(event);
      if (event.type === 'paused') await persist(() => answer(run, plan, event.pause, ledgerFile));
    }
  }
  const [result] = await Promise.all([run.result(), follow()]);
  return result;
}

/** Gives nothing if the answer must be sent again. One that is queued is not: Temporal has to keep it. */
async function answer(run: Run, plan: Plan, pause: Pause, ledgerFile: string) {
  const { isDenied } = plan.steps.flat().find(({ label }) => label === pause.input.label);
  const send = () => {
    if (pause.kind === 'unknown_outcome') return run.submit(pause.id, outcomeIn(ledgerFile, pause.idempotencyKey));
    return isDenied ? run.deny(pause.id, { reason: DENIAL }) : run.approve(pause.id);
  };
  const { outcome } = await send();
  return outcome === 'rejected' ? undefined : outcome;
}

/** Starting and answering are safe to repeat, and give up on a server that is away for 20 seconds. */
async function persist<T>(operation: () => Promise<T | undefined>): Promise<T> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const value = await operation().catch((error) => {
      if (error.code !== 'temporal_unreachable') throw error;
    });
    if (value) return value;
  }
  throw new Error(`Starting or answering did not succeed in ${MAX_TRIES} tries.`);
}
