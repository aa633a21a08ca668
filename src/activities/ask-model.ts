import { ApplicationFailure, activityInfo, cancellationSignal } from '@temporalio/activity';
import { withCost } from '../core/usage.js';
import { ModelError } from '../models/errors.js';
import type { Model, ModelReply, ModelRequest, OnText } from '../models/model.js';
import { confirmIfOld } from './still-wanted.js';
import { throwIfInterrupted } from './user-code.js';

const RETRY_WINDOW_MS = 30 * 60_000;
/** The window may have passed while no worker ran, so it alone does not end the retries. */
const MIN_ATTEMPTS = 5;

/** Makes one request, and tells Temporal whether and when to try again if it fails. */
export async function askModel(model: Model, request: ModelRequest, onText?: OnText): Promise<ModelReply> {
  try {
    await confirmIfOld();
    const reply = await model.reply(request, { signal: cancellationSignal(), onText });
    return { ...reply, usage: withCost(reply.usage, model.prices) };
  } catch (error) {
    throwIfInterrupted();
    if (!(error instanceof ModelError)) throw error;
    throw ApplicationFailure.create({
      message: error.message,
      type: error.code,
      nonRetryable: !error.retryable || isOutOfTime(error.retryAfterMs ?? 0),
      nextRetryDelay: error.retryAfterMs || undefined,
    });
  }
}

/** Slow failures and a provider's own delays would otherwise stretch the retries far past the window. */
function isOutOfTime(delayMs: number): boolean {
  const { attempt, scheduledTimestampMs } = activityInfo();
  const spentMs = attempt < MIN_ATTEMPTS ? 0 : Date.now() - scheduledTimestampMs;
  return spentMs + delayMs > RETRY_WINDOW_MS;
}
