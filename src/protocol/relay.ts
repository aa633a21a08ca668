/**
 * What a sub-agent's run and its parent say to each other.
 * Recorded histories hold these names and shapes, so changing one is a migration.
 */
import type { Acceptance } from '../core/calls.js';
import type { Pause } from '../core/pause.js';
import { isObject } from '../json/values.js';
import type { Waiter } from './activities.js';

/** The signal by which a sub-agent's pause travels up to the root, and its verdict back down. */
export const RELAY_SIGNAL = 'relay';

export type Relayed =
  | { type: 'ask'; from: string; pause: Pause; call: Waiter }
  | { type: 'withdraw'; from: string; pauseId: string }
  | { type: 'verdict'; verdict: Acceptance }
  /** The sub-agent's history has its result, and its workflow stays open only for a hook. */
  | { type: 'finished'; from: string };

/** Anyone can send the signal, so its readers look at what they go by. */
export function asRelayed(payload: unknown): Relayed | undefined {
  if (!isObject(payload)) return undefined;
  const { type, pause, call, verdict } = payload;
  const isAsk = type === 'ask' && isObject(pause) && isObject(pause.via) && isObject(pause.input) && isObject(call);
  const { resolution, callId, move } = isObject(verdict) ? verdict : {};
  const isVerdict = type === 'verdict' && isObject(resolution) && (isObject(move) || (!callId && !move));
  return isAsk || isVerdict || type === 'withdraw' || type === 'finished' ? (payload as Relayed) : undefined;
}
