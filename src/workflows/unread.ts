import { ActivityFailure, ApplicationFailure } from '@temporalio/workflow';
import { isNoKeysComplaint } from '../core/encryption.js';
import type { ActivityName } from '../core/protocol.js';

/** These read history or the store, and run no code of the user's that could fail in the same way. */
const READERS: readonly ActivityName[] = [
  'pawl.callModel',
  'pawl.compact',
  'pawl.extend',
  'pawl.archive',
  'pawl.collect',
];

/** Whether an activity's last attempt went to a worker that lacks a key, and so did nothing. */
export function wasUnread(name: ActivityName, error: unknown): boolean {
  const cause = error instanceof ActivityFailure ? error.cause : undefined;
  if (!(cause instanceof ApplicationFailure)) return false;
  if (cause.type === 'cannot_decrypt') return READERS.includes(name);
  // Only the SDK says this, before it calls the activity.
  if (!/^Failed to parse (activity args|heartbeat details) for activity /.test(cause.message)) return false;
  return cause.type === 'PawlError' || (cause.type === 'ValueError' && isNoKeysComplaint(cause.message));
}
