import { messageOf } from '../errors/errors.js';
import { isObject } from '../json/values.js';
import { redactor } from '../text/secrets.js';
import type { Outcome } from './invoke.js';
import { toResultText } from './result-text.js';

/** Takes a call's token out of all that will be recorded of it. Services echo tokens, and errors quote requests. */
export function conceal(outcome: Outcome, token: string | undefined): Outcome {
  if (token === undefined) return outcome;
  const redact = redactor([token]);
  const state =
    outcome.state === undefined
      ? {}
      : { state: JSON.parse(JSON.stringify(outcome.state), (_, value) => concealIn(value, redact)) };
  if ('error' in outcome) return { ...outcome, error: redact(outcome.error), ...state };
  const text = toResultText(outcome.result);
  const clean = redact(text);
  return { ...outcome, result: clean === text ? outcome.result : clean, ...state };
}

function concealIn(value: unknown, redact: (text: string) => string): unknown {
  if (typeof value === 'string') return redact(value);
  return isObject(value) ? Object.fromEntries(Object.entries(value).map(([key, each]) => [redact(key), each])) : value;
}

/** The same for what a tool throws. The error keeps its class and fields, which say whether to try again. */
export function concealError(error: unknown, token: string | undefined): unknown {
  if (token === undefined) return error;
  const redact = redactor([token]);
  const message = redact(messageOf(error));
  if (!(error instanceof Error)) return new Error(message);
  const stack = error.stack && redact(error.stack);
  return Object.create(error, { name: { value: error.name }, message: { value: message }, stack: { value: stack } });
}
