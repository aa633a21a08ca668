import { setTimeout as sleep } from 'node:timers/promises';
import { cancellationDetails, log } from '@temporalio/activity';
import { MAX_STORED_RESULT_LENGTH, STORE_PATIENCE_MS } from '../core/bounds.js';
import type { DoneMove } from '../core/calls.js';
import { messageOf } from '../errors/errors.js';
import type { ResultInput } from '../protocol/activities.js';
import { NAMES } from '../storage/run-store.js';
import { withinTime } from '../system/within-time.js';
import { fits, fitText } from '../text/fit.js';
import type { Outcome } from '../tools/invoke.js';
import { toResultText } from '../tools/result-text.js';
import { Excerpt, resultId } from '../tools/stored-results.js';
import { workflowIdOf } from './context.js';
import type { Host } from './host.js';

const WRITE_TIMEOUT_MS = 20_000;
const WRITE_INTERVAL_MS = 1_000;

/**
 * Makes a call's outcome into a result that fits its room. What does not fit is stored for the model to read by
 * range, or failing that, cut. It never throws, as that would run a finished tool again. `isAnswer` says that an
 * error is the call's real outcome, and not a reason why it did not run.
 */
export async function keepResult(
  host: Host,
  input: ResultInput,
  outcome: Outcome,
  { isAnswer }: { isAnswer: boolean },
): Promise<DoneMove> {
  const { call, room } = input;
  const isError = 'error' in outcome;
  const value = isError ? outcome.error || 'The tool failed.' : outcome.result;
  const effect = !isError || !isAnswer ? undefined : outcome.isUncertain ? 'unknown' : 'known';
  const { state, isUncounted } = outcome;
  const done = (content: string): DoneMove => ({ kind: 'done', content, isError, state, effect, isUncounted });
  if (value instanceof Excerpt) return done(value.toText(room.bytes));

  const text = noteOfEdit(input) + toResultText(value);
  if (!room.canStore || fits(text, room.bytes)) return done(fitText(text, room.bytes));
  const whole = text.length > MAX_STORED_RESULT_LENGTH ? fitText(text, MAX_STORED_RESULT_LENGTH) : text;
  const id = resultId(whole);
  try {
    await persist(host, () => host.storeOf(workflowIdOf(input.run)).write(NAMES.result(id), Buffer.from(whole)));
    return { ...done(new Excerpt(id, whole).toText(room.bytes)), storedId: id };
  } catch (error) {
    log.warn(`A result of "${call.name}" was cut, because it could not be stored. ${messageOf(error)}`);
    return done(fitText(text, room.bytes));
  }
}

/** Only this process has the result, so it rides out an outage itself, unless the run or the worker must stop at once. */
async function persist({ forced, store }: Host, write: () => Promise<void>): Promise<void> {
  const lastTryAtMs = Date.now() + STORE_PATIENCE_MS - WRITE_TIMEOUT_MS - WRITE_INTERVAL_MS;
  const limit = { timeoutMs: WRITE_TIMEOUT_MS, timeoutError: (): Error => new Error('The store did not answer.') };
  for (;;) {
    try {
      return await withinTime(write, limit);
    } catch (error) {
      const isUnwanted = forced.aborted || (cancellationDetails() && !cancellationDetails()?.workerShutdown);
      if (!store || isUnwanted || Date.now() > lastTryAtMs) throw error;
    }
    await sleep(WRITE_INTERVAL_MS);
  }
}

/** Without this, the model would report what it asked for, not what was done. */
function noteOfEdit({ approval, call, room }: ResultInput): string {
  if (!approval?.edited) return '';
  return `[The approver changed the arguments to ${fitText(JSON.stringify(call.input), Math.floor(room.bytes / 4))}]\n`;
}
