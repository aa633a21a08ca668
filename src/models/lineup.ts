import { FallbackChain } from './fallback.js';
import type { Model } from './model.js';

/** The former name of `FallbackChain`. */
export type Lineup = FallbackChain;
export const Lineup = {
  of: (models: readonly [Model & { agent?: string }, ...Model[]]): Lineup =>
    FallbackChain.of(models[0].agent ?? '', models),
};
