import type { AuthRequirement } from './options.js';

const BRAND = Symbol.for('pawl.ToolError');

/** Makes `instanceof` hold for the errors of another copy of Pawl too, such as one that a package of tools brings. */
function brand(base: { prototype: Error }, mark: symbol): void {
  Object.defineProperty(base.prototype, mark, { value: true });
  Object.defineProperty(base, Symbol.hasInstance, {
    value(this: unknown, error: unknown): boolean {
      if (this !== base) return Function.prototype[Symbol.hasInstance].call(this, error);
      return typeof error === 'object' && error !== null && mark in error;
    },
  });
}

/**
 * Throw this from a tool to give the model the message at once, with no retry. From an `atMostOnce` tool it also
 * vouches that the call had no effect, unless `mayHaveRun` is given.
 */
export class ToolError extends Error {
  override readonly name: string = 'ToolError';

  /** The call may have taken effect, as when an API answers a `POST` with 500. It is listed in `unknownOutcomes`. */
  readonly mayHaveRun?: boolean;

  constructor(message?: string, options?: ErrorOptions & { mayHaveRun?: boolean }) {
    super(message, options);
    if (options?.mayHaveRun) this.mayHaveRun = true;
  }

  static {
    brand(ToolError, BRAND);
  }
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
  return error instanceof ToolError && error.name === 'TokenError';
}

/** Ends whatever needed a token that the user has yet to give. */
export class SignInNeeded extends Error {
  override readonly name: string = 'SignInNeeded';

  constructor(readonly requirement: AuthRequirement) {
    super(`The user has not signed in to "${requirement.provider}".`);
  }
}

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

  /** `false` for a fault that waiting will not mend, such as a missing program. The call then has its usual attempts. */
  readonly isOutage: boolean;

  constructor(message: string, { retryAfterMs, isOutage = true }: { retryAfterMs?: number; isOutage?: boolean } = {}) {
    super(message);
    this.retryAfterMs = toWait(retryAfterMs);
    this.isOutage = isOutage;
  }

  static {
    brand(NoEffectError, NO_EFFECT);
  }
}

/** Throw this in place of a plain error when the call may have run, and the service has said how long to wait. */
export class TransientError extends Error {
  override readonly name: string = 'TransientError';

  /** How long to wait before the next attempt, if the tool has one left. The most is an hour. */
  readonly retryAfterMs?: number;

  constructor(message: string, { retryAfterMs }: { retryAfterMs?: number } = {}) {
    super(message);
    this.retryAfterMs = toWait(retryAfterMs);
  }
}

/** The wait that an error asks for. This holds when the tool was loaded with another copy of Pawl. */
export function retryAfterOf(error: unknown): number | undefined {
  const asks = error instanceof NoEffectError || (error instanceof Error && error.name === 'TransientError');
  return asks ? toWait((error as TransientError).retryAfterMs) : undefined;
}

function toWait(ms = 0): number | undefined {
  return ms > 0 ? Math.ceil(Math.min(ms, MAX_RETRY_AFTER_MS)) : undefined;
}
