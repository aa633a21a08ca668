import type { Need } from '../auth/need.js';
import { messageOf } from '../core/errors.js';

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

  constructor(message = 'The service did not accept the token.', { scopes }: Pick<Need, 'scopes'> = {}) {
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

  constructor(readonly need: Need) {
    super(`The user has not signed in to "${need.provider}".`);
  }
}

/** Thrown by a connector when another attempt may do better. */
export class TransientError extends Error {
  override readonly name: string = 'TransientError';

  constructor(
    message: string,
    /** `isUnsent` vouches that the call never reached the tool, so that even an `atMostOnce` one may be tried again. */
    readonly details: { isUnsent?: boolean; retryAfterMs?: number } = {},
  ) {
    super(message);
  }
}

/** The error for a call that never reached its tool. */
export function unsent(message: string): TransientError {
  return new TransientError(message, { isUnsent: true });
}

/** Runs code of the user's that a request needs. If it throws, nothing was sent. `subject` opens the message. */
export async function beforeSending<T>(subject: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw isToolError(error) ? error : unsent(`${subject} failed: ${messageOf(error)}`);
  }
}
