import { toChoice } from '../core/calls.js';
import { REFUSED_SIGN_IN, type SignInPause } from '../core/pause.js';
import type { PrepareInput, SignInsFirst, TurnPlan } from '../protocol/activities.js';
import type { RunningPlan, TurnOptions } from '../protocol/carried.js';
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
  const asked = [...pauses.remembered.keys()].flatMap((key) =>
    key.startsWith(REFUSED_SIGN_IN) ? key.slice(REFUSED_SIGN_IN.length) : [],
  );
  for (;;) {
    const prepared = await prepare({ ...request, asked: asked.length > 0 ? asked : undefined });
    if (!('signIns' in prepared)) return prepared;
    const waitingSince = Date.now();
    // Every wait must have ended before a cancelled turn does.
    const outcomes = await Promise.allSettled(prepared.signIns.map((signIn) => askToSignIn(run, signIn)));
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    progress.waitedMs += Date.now() - waitingSince;
    asked.push(...prepared.signIns.map(({ connector }) => connector));
  }
}

/** A conversation remembers a refusal, or each of its turns would ask again. */
async function askToSignIn(
  { progress, pauses }: RunState,
  { connector, link }: SignInsFirst['signIns'][number],
): Promise<void> {
  const pause: SignInPause = { kind: 'sign_in', callId: '', tool: connector, input: {}, ...link };
  const call = { id: '', name: connector, input: {} };
  const verdict = await pauses.wait(pause, {
    run: progress.scope,
    call,
    idempotencyKey: '',
    room: { bytes: 0, canStore: false },
  });
  if (verdict.move.kind === 'done') pauses.remembered.set(REFUSED_SIGN_IN + connector, toChoice(verdict));
}
