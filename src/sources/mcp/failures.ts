/** Sorts a failure by what it proves about the call: that it was refused, that it was never sent, or nothing. */
import { MAX_DEPTH } from '../../core/bounds.js';
import { messageOf } from '../../errors/errors.js';
import { writeJson } from '../../json/number-marks.js';
import { isObject, nestsDeeperThan } from '../../json/values.js';
import { preview } from '../../text/fit.js';
import { isNoEffectError, NoEffectError, SetUpError, ToolError, TransientError } from '../../tools/tool-error.js';
import { causeIn, toTokenError } from '../challenge.js';

export type Redact = (text: string) => string;

const MAX_MESSAGE_LENGTH = 1_500;
/** A message that cannot be parsed, a bad request, method or arguments, and a demand that a person visit a URL. */
const REFUSAL_CODES: unknown[] = [-32700, -32600, -32601, -32602, -32042];
/** The official SDK's servers give this with the code for bad arguments, although the tool has run. */
const BAD_RESULT = 'Invalid tools/call result';
const BUSY_STATUSES = [425, 429];

/** An HTTP response with an error status. */
export class StatusError extends Error {
  constructor(
    readonly status: number,
    body: string,
    readonly details: { hadSession: boolean; retryAfterMs?: number; challenge?: string },
  ) {
    const advice = status === 401 ? ' It needs a valid key in "headers", or a sign-in by "auth".' : '';
    const cause = [causeIn(details.challenge), body].filter(Boolean).join(' ');
    super(`The MCP server answered with HTTP status ${status}.${advice} ${cause}`.trim());
  }
}

/** The protocol asks for 404 when a session is unknown, but the SDK's own example servers give 400. */
export function isExpiry(error: unknown): boolean {
  return error instanceof StatusError && error.details.hadSession && [400, 404].includes(error.status);
}

/** The result has no `cause`, as that could carry a secret. */
export function toCallError(error: unknown, redact: Redact): Error {
  const message = describe(error, redact);
  if (error instanceof SetUpError) return new SetUpError(message);
  if (isNoEffectError(error)) return new NoEffectError(message, error);
  if (error instanceof StatusError) {
    const rejection = toTokenError(message, error.status, error.details.challenge);
    if (rejection) return rejection;
    if (BUSY_STATUSES.includes(error.status)) return new NoEffectError(message, error.details);
    // A proxy can answer with any status from 500 up after it has passed the call on.
    // Frameworks answer 408 when a handler that has begun takes too long.
    if (error.status < 500 && error.status !== 408) return new ToolError(message);
    return new TransientError(message, error.details.retryAfterMs);
  }
  const isRefusal = isObject(error) && REFUSAL_CODES.includes(error.code) && !message.includes(BAD_RESULT);
  return isRefusal ? new ToolError(message) : new Error(message);
}

export function toConnectError(error: unknown, redact: Redact): Error {
  const message = `Could not connect. ${describe(error, redact)}`;
  if (error instanceof StatusError && [401, 403].includes(error.status)) {
    return toTokenError(message, error.status, error.details.challenge) ?? new ToolError(message);
  }
  if (error instanceof SetUpError) return new SetUpError(message);
  return new NoEffectError(message, error instanceof StatusError ? error.details : isNoEffectError(error) ? error : {});
}

/** Secrets go first, because one that was cut in two would no longer be found. */
function describe(error: unknown, redact: Redact): string {
  // Many servers say only "Invalid params" or "Internal error", and give the cause as the error's data.
  const data = isObject(error) && !nestsDeeperThan(error.data, MAX_DEPTH) ? error.data : undefined;
  return preview(redact(data ? `${messageOf(error)} ${writeJson(data)}` : messageOf(error)), MAX_MESSAGE_LENGTH);
}
