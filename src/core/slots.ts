import type { CallPolicy, Move } from './calls.js';

export interface Contender {
  move: Pick<Move, 'kind'>;
  policy: Pick<CallPolicy, 'parallelSafe'>;
  running: boolean;
}

/**
 * Picks the call of a reply that may start now, if one may. Calls start in the model's order. A paused call holds no
 * slot, so its neighbours pass it, but nothing passes a call that is not parallel-safe, and that call passes nothing.
 */
export function nextToStart<Call extends Contender>(calls: readonly Call[], concurrency: number): Call | undefined {
  const open = calls.filter((call) => call.move.kind !== 'done');
  const running = open.filter((call) => call.running);
  if (running.length >= concurrency) return undefined;
  for (const [place, call] of open.entries()) {
    const isReady = call.move.kind === 'run' && !call.running;
    if (!call.policy.parallelSafe) return isReady && place === 0 && running.length === 0 ? call : undefined;
    if (isReady) return call;
  }
  return undefined;
}
