import { signInBeforeTurn } from '../core/pause.js';
import type { PrepareInput } from '../protocol/activities.js';
import type { RunningPlan, TurnOptions, TurnPlan } from '../protocol/carried.js';
import { prepare } from './activities.js';
import { introduce, publish } from './records.js';
import type { RunState } from './state.js';

/** Fixes what a turn takes from its agent's definition. Its request must be in the window. */
export async function prepareTurn(run: RunState, options: TurnOptions): Promise<RunningPlan> {
  const { window, progress } = run;
  run.unprepared = options;
  await introduce(progress);
  const prepared = await planTurn(run, { ...options, preambleHash: window.gauge.preamble.hash });
  const { preamble, preambleHash, context, faults, trace = null, ...plan } = prepared;
  progress.trace = trace;
  if (faults) publish({ type: 'unavailable', faults });
  window.setPreamble(preamble, preambleHash);
  progress.scope = { ...progress.scope, context, execute: options.execute };
  run.unprepared = undefined;
  run.plan = plan;
  return plan;
}

/** If a server will not even list its tools to a stranger, the user is first asked to sign in. */
async function planTurn(run: RunState, request: PrepareInput): Promise<TurnPlan> {
  const { progress, pauses } = run;
  const asked = [...pauses.choices.refusedSignIns];
  for (;;) {
    const prepared = await prepare({ ...request, asked: asked.length > 0 ? asked : undefined });
    if (!('signIns' in prepared)) return prepared;
    const waitingSince = Date.now();
    const waits = prepared.signIns.map(({ connector, link }) =>
      pauses.wait(signInBeforeTurn(connector, link), { run: progress.scope }),
    );
    // Every wait must have ended before a cancelled turn does.
    const outcomes = await Promise.allSettled(waits);
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    progress.waitedMs += Date.now() - waitingSince;
    asked.push(...prepared.signIns.map(({ connector }) => connector));
  }
}
