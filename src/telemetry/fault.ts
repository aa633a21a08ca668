import { CancelledFailure, cancellationSignal, log } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { messageOf, PawlError } from '../errors/errors.js';
import { ModelError } from '../models/model.js';

export interface Fault {
  /** A code, or the name of an error's class. */
  type: string;
  /** The message can quote a request or a call's arguments, so it counts as content. */
  message?: string;
}

export function faultOf(error: unknown): Fault {
  return { type: typeOf(error), message: messageOf(error) };
}

function typeOf(error: unknown): string {
  if (error instanceof ModelError || error instanceof PawlError) return error.code;
  if (error instanceof ApplicationFailure) return error.type ?? 'error';
  return error instanceof CancelledFailure || cancellationSignal().aborted ? 'cancelled' : 'error';
}

/** A span processor or a meter that throws must not fail an activity, as that would run a finished tool again. */
export function safely<T>(report: () => T): T | undefined {
  try {
    return report();
  } catch (error) {
    log.warn('Telemetry could not be recorded. The run goes on.', { reason: messageOf(error) });
    return undefined;
  }
}
