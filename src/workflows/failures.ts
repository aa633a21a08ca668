/** Why work stopped short. */
import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  TimeoutFailure,
} from '@temporalio/workflow';
import { MAX_ERROR_BYTES } from '../core/bounds.js';
import type { RecordedError } from '../core/result.js';
import { messageOf } from '../errors/errors.js';
import { explainMissingStore, isStorageFailureType } from '../errors/temporal.js';
import { fitText } from '../text/fit.js';

/** Asks the scope, not the error: an activity that is being cancelled can also end by failing or timing out. */
export function isCancelled(): boolean {
  return CancellationScope.current().consideredCancelled;
}

export function throwIfCancelled(): void {
  if (isCancelled()) throw new CancelledFailure('The turn was cancelled.');
}

/** Why an activity failed for good. */
export function describeFailure(error: unknown): RecordedError {
  const { code, message } = readFailure(error);
  // The message may be published in the memo, which has little room.
  return { code, message: fitText(message, 2 * MAX_ERROR_BYTES) };
}

/** Whether time may mend what an activity failed for. */
export function isTransient({ cause }: ActivityFailure): boolean {
  return !(cause instanceof ApplicationFailure && cause.nonRetryable);
}

function readFailure(error: unknown): RecordedError {
  const cause = error instanceof ActivityFailure ? error.cause : error;
  const missingStore = explainMissingStore(messageOf(cause));
  if (missingStore) return { code: 'store_required', message: missingStore };
  // The SDK wraps a store's failure in one that does not say what went wrong.
  if (cause instanceof ApplicationFailure && isStorageFailureType(cause.type) && cause.cause) {
    return { code: 'store_failed', message: cause.cause.message };
  }
  if (cause instanceof ApplicationFailure) return { code: cause.type ?? 'error', message: cause.message };
  if (cause instanceof TimeoutFailure && cause.timeoutType === 'HEARTBEAT') {
    return {
      code: 'worker_lost',
      message: 'The worker died, or for too long it was blocked or could not reach Temporal.',
    };
  }
  if (cause instanceof TimeoutFailure) return { code: 'timeout', message: 'It did not finish in time.' };
  return { code: 'interrupted', message: 'It was interrupted.' };
}
