import { messageOf } from '../errors/errors.js';
import type { AuthRequirement } from './auth-requirement.js';

const BRAND = Symbol.for('pawl.ToolError');

/**
 * Throw this from a tool to give the model the message at once, with no retry. From an `atMostOnce` tool it also
 * vouches that the call had no effect.
 */
export class ToolError extends Error {
  override readonly name: string = 'ToolError';

  static {
    Object.defineProperty(ToolError.prototype, BRAND, { value: true });
  }
}

/** Unlike `instanceof`, this holds when the tool was loaded with another copy of Pawl. */
export function isToolError(error: unknown): error is ToolError {
  return typeof error === 'object' && error !== null && BRAND in error;
}

/**
 * Throw this from a tool whose `ctx.token` a service has turned away, as with status 401. It vouches that the call had
 * no effect. The token is refreshed, or the user signs in again, and the call runs once more.
 */
export class TokenError extends ToolError {
  override readonly name: string = 'TokenError';

  /** If given, the token is good, and the user is asked to grant these too. */
  readonly scopes?: readonly string[];

  constructor(message = 'The service did not accept the token.', { scopes }: Pick<AuthRequirement, 'scopes'> = {}) {
    super(message);
    this.scopes = scopes;
  }
}

export function isTokenError(error: unknown): error is TokenError {
  return isToolError(error) && error.name === 'TokenError';
}

/** Ends whatever needed a token that the user has yet to give. */
export class SignInNeeded extends Error {
  override readonly name: string = 'SignInNeeded';

  constructor(readonly need: AuthRequirement) {
    super(`The user has not signed in to "${need.provider}".`);
  }
}

/** A final error after which the call may still have taken effect, as when an API answers a `POST` with 500. Its message must say so. */
export class UncertainError extends ToolError {}

const NO_EFFECT = Symbol.for('pawl.NoEffectError');
const MAX_RETRY_AFTER_MS = 3_600_000;

/**
 * Throw this from a tool to vouch that this attempt did nothing, as when a service refuses the connection. Even an
 * `atMostOnce` call is then tried again, for about ten minutes unless its tool gives `attempts`.
 */
export class NoEffectError extends Error {
  override readonly name: string = 'NoEffectError';

  /** How long to wait before the next attempt, up to an hour. By default, each wait is twice the last. */
  readonly retryAfterMs?: number;

  constructor(message: string, { retryAfterMs = 0 }: { retryAfterMs?: number } = {}) {
    super(message);
    this.retryAfterMs = retryAfterMs > 0 ? Math.ceil(Math.min(retryAfterMs, MAX_RETRY_AFTER_MS)) : undefined;
  }

  static {
    Object.defineProperty(NoEffectError.prototype, NO_EFFECT, { value: true });
  }
}

/** Unlike `instanceof`, this holds when the tool was loaded with another copy of Pawl. */
export function isNoEffectError(error: unknown): error is NoEffectError {
  return typeof error === 'object' && error !== null && NO_EFFECT in error;
}

/** A call that never reached its tool, for a fault of the worker's own. Unlike an outage, it is not waited out. */
export class SetUpError extends NoEffectError {
  override readonly name: string = 'SetUpError';
}

/** Thrown by a connector when the call may have run, and the service has said how long to wait before another. */
export class TransientError extends Error {
  override readonly name: string = 'TransientError';

  constructor(
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

/** Runs code of the user's that a request needs. If it throws, nothing was sent. `subject` opens the message. */
export async function beforeSending<T>(subject: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw isToolError(error) || isNoEffectError(error)
      ? error
      : new SetUpError(`${subject} failed: ${messageOf(error)}`);
  }
}
