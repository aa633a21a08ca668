/** Tokens used, counted the same way for every provider. */
export interface Usage {
  /** All input, whether or not the provider's cache served it. */
  inputTokens: number;
  /** All output, reasoning included. */
  outputTokens: number;
  /** The part of `inputTokens` that was read from the provider's cache. */
  cacheReadTokens: number;
  /** The part of `inputTokens` that was written to the provider's cache. */
  cacheWriteTokens: number;
}

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
    cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
  };
}
