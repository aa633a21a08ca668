import { log } from '@temporalio/activity';
import { MAX_STORED_RESULT_LENGTH } from '../core/bounds.js';
import type { DoneMove } from '../core/calls.js';
import { messageOf } from '../core/errors.js';
import type { ResultInput } from '../core/protocol.js';
import { fits, fitText } from '../core/text.js';
import { NAMES } from '../storage/run-store.js';
import type { Outcome } from '../tools/invoke.js';
import { toResultText } from '../tools/result-text.js';
import { Excerpt, resultId } from '../tools/stored-results.js';
import { withinTime } from '../tools/within-time.js';
import { workflowIdOf } from './context.js';
import type { Host } from './host.js';

/** This is within the slack that Temporal's timeout leaves after the tool's own. */
const STORE_TIMEOUT_MS = 10_000;

/**
 * Makes a call's outcome into a result that fits its room. What does not fit is stored for the model to read by
 * range, or failing that, cut. It never throws, as that would run a finished tool again.
 */
export async function keepResult(host: Host, input: ResultInput, outcome: Outcome): Promise<DoneMove> {
  const { call, room } = input;
  const isError = 'error' in outcome;
  const value = isError ? outcome.error || 'The tool failed.' : outcome.result;
  const done = (content: string): DoneMove => ({ kind: 'done', content, isError, state: outcome.state });
  if (value instanceof Excerpt) return done(value.toText(room.bytes));

  const text = noteOfEdit(input) + toResultText(value);
  if (!room.canStore || fits(text, room.bytes)) return done(fitText(text, room.bytes));
  const whole = text.length > MAX_STORED_RESULT_LENGTH ? fitText(text, MAX_STORED_RESULT_LENGTH) : text;
  const id = resultId(whole);
  try {
    await withinTime(() => host.storeOf(workflowIdOf(input.run)).write(NAMES.result(id), Buffer.from(whole)), {
      timeoutMs: STORE_TIMEOUT_MS,
      timeoutError: () => new Error('The store did not answer.'),
    });
    return done(new Excerpt(id, whole).toText(room.bytes));
  } catch (error) {
    log.warn(`A result of "${call.name}" was cut, because it could not be stored. ${messageOf(error)}`);
    return done(fitText(text, room.bytes));
  }
}

/** Without this, the model would report what it asked for, not what was done. */
function noteOfEdit({ approval, call, room }: ResultInput): string {
  if (!approval?.edited) return '';
  return `[The approver changed the arguments to ${fitText(JSON.stringify(call.input), Math.floor(room.bytes / 4))}]\n`;
}
