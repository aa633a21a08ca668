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
