import type { SignInPause } from '../core/pause.js';
import type { PrepareInput, SignInsFirst, TurnPlan } from '../core/protocol.js';
import { prepare } from './activities.js';
import type { RunState } from './state.js';

/** No tool's name has a space, so this can share the remembered choices with them. */
const REFUSED = 'sign-in ';

/** Prepares a turn. If a server will not even list its tools to a stranger, the user is first asked to sign in. */
export async function planTurn(run: RunState, request: PrepareInput): Promise<TurnPlan> {
  const { progress, pauses } = run;
  const asked = [...pauses.remembered.keys()].flatMap((key) =>
    key.startsWith(REFUSED) ? key.slice(REFUSED.length) : [],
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
  const { move: next } = await pauses.wait(pause, {
    run: progress.scope,
    call,
    idempotencyKey: '',
    room: { bytes: 0, canStore: false },
  });
  if (next.kind === 'done') pauses.remembered.set(REFUSED + connector, { approved: false, at: new Date().toJSON() });
}
