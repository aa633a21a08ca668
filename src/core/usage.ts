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
  /** The cost in US dollars. It is absent if any of the tokens were those of a model with no `prices`. */
  costUsd?: number;
  /** Some of the counts are Pawl's estimates, because a server did not report them. */
  isEstimated?: true;
}

/** US dollars for a million tokens. */
export interface Prices {
  input: number;
  output: number;
  /** By default, the price of `input`. */
  cacheRead?: number;
  /** By default, 1.25 times the price of `input`, or more for a long-lived cache. */
  cacheWrite?: number;
}

/** What Anthropic and OpenAI charge for a write to their shortest-lived cache, as a multiple of the price of input. */
const CACHE_WRITE_MARKUP = 1.25;

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  const isPriced = (a.costUsd ?? b.costUsd) !== undefined && !isUnpriced(a) && !isUnpriced(b);
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
    cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
    ...(isPriced && { costUsd: rounded((a.costUsd ?? 0) + (b.costUsd ?? 0)) }),
    ...((a.isEstimated || b.isEstimated) && { isEstimated: true }),
  };
}

/** What has been used since `part`, which `whole` includes. */
export function usageSince(whole: Usage, part: Usage = NO_USAGE): Usage {
  return {
    inputTokens: whole.inputTokens - part.inputTokens,
    outputTokens: whole.outputTokens - part.outputTokens,
    cacheReadTokens: whole.cacheReadTokens - part.cacheReadTokens,
    cacheWriteTokens: whole.cacheWriteTokens - part.cacheWriteTokens,
    ...(whole.costUsd !== undefined && { costUsd: rounded(whole.costUsd - (part.costUsd ?? 0)) }),
    ...(whole.isEstimated && { isEstimated: true }),
  };
}

function isUnpriced({ costUsd, inputTokens, outputTokens }: Usage): boolean {
  return costUsd === undefined && inputTokens + outputTokens > 0;
}

export function withCost(usage: Usage, prices: Prices | undefined): Usage {
  if (!prices) return usage;
  const { input, output, cacheRead = input, cacheWrite = input * CACHE_WRITE_MARKUP } = prices;
  const { inputTokens, outputTokens, cacheReadTokens: read, cacheWriteTokens: written } = usage;
  const uncached = Math.max(inputTokens - read - written, 0);
  const millionths = uncached * input + read * cacheRead + written * cacheWrite + outputTokens * output;
  return { ...usage, costUsd: rounded(millionths / 1e6) };
}

/** Keeps 0.1 + 0.2 at 0.3. */
function rounded(usd: number): number {
  return Math.round(usd * 1e10) / 1e10;
}
