import { MAX_WAIT_MS } from './bounds.js';
import { aCount, type Rule } from './options.js';

/** Limits on one turn. Each ends the turn with its own status. */
export interface Limits {
  /** Model calls that may use tools; 50 by default. One more call then asks for an answer: `step_limit`. */
  steps?: number;
  /** Input and output tokens together, checked after each step: `budget_exceeded`. */
  tokens?: number;
  /** Elapsed time, less the time spent only waiting for people. Running calls are cancelled: `deadline_exceeded`. */
  timeMs?: number;
}

export type TurnLimits = Limits & { steps: number };

export const LIMIT_RULES: Record<keyof Limits, Rule> = {
  steps: aCount(),
  tokens: aCount(),
  timeMs: aCount(MAX_WAIT_MS),
};

const DEFAULT_STEPS = 50;

/** Each limit that the run sets replaces the agent's. */
export function resolveLimits(agent: Limits = {}, run: Limits = {}): TurnLimits {
  return {
    steps: run.steps ?? agent.steps ?? DEFAULT_STEPS,
    tokens: run.tokens ?? agent.tokens,
    timeMs: run.timeMs ?? agent.timeMs,
  };
}
