/** An activity that went to a worker which lacks something, and so did nothing, is handed out again. */
import { ActivityFailure, ApplicationFailure } from '@temporalio/workflow';
import { isNoKeysComplaint } from '../core/encryption.js';
import { type ActivityName, NOT_HERE } from '../core/protocol.js';

/** With one worker of three on the right build, a call misses this often, and then its attempts, once in 200 times. */
export const MAX_MISSES = 10;
const MISS_WAIT_MS = 250;
const MAX_KEY_WAIT_MS = 10 * 60_000;

/** These read history or the store, and run no code of the user's that could fail in the same way. */
const READERS: readonly ActivityName[] = [
  'pawl.callModel',
  'pawl.compact',
  'pawl.extend',
  'pawl.archive',
  'pawl.collect',
];

/** How long to wait before the next handout, if the failure was the wrong worker's. `misses` came before this one. */
export function findWait(
  name: ActivityName,
  error: unknown,
  misses: number,
): { ms: number; summary: string } | undefined {
  const cause = error instanceof ActivityFailure ? error.cause : undefined;
  if (!(cause instanceof ApplicationFailure)) return undefined;
  if (cause.type === NOT_HERE && misses < MAX_MISSES)
    return { ms: MISS_WAIT_MS, summary: 'Looking for a worker with the tool' };
  if (!lacksKey(name, cause)) return undefined;
  return { ms: Math.min(1_000 * 2 ** misses, MAX_KEY_WAIT_MS), summary: 'Waiting for a worker with the run’s keys' };
}

function lacksKey(name: ActivityName, cause: ApplicationFailure): boolean {
  if (cause.type === 'cannot_decrypt') return READERS.includes(name);
  // Only the SDK says this, before it calls the activity.
  if (!/^Failed to parse (activity args|heartbeat details) for activity /.test(cause.message)) return false;
  return cause.type === 'PawlError' || (cause.type === 'ValueError' && isNoKeysComplaint(cause.message));
}
