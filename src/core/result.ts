import type { ToolMessage } from './messages.js';
import { addUsage, NO_USAGE, type Usage } from './usage.js';

export type RunStatus =
  | 'completed'
  | 'refused'
  | 'truncated'
  | 'step_limit'
  | 'budget_exceeded'
  | 'deadline_exceeded'
  | 'cancelled'
  | 'failed';

export interface RunError {
  /** Stable, such as `unknown_agent` or `model_auth`. */
  code: string;
  /** What happened and what to do about it. */
  message: string;
}

export type Ending =
  { status: Exclude<RunStatus, 'failed'>; error?: undefined } | { status: 'failed'; error: RunError };

export interface RunSummary {
  /** Model calls that gave a reply. */
  steps: number;
  /** Calls by tool name, whether or not they ran. */
  toolCalls: Record<string, number>;
  /** Those of `toolCalls` whose result was an error, denials included. */
  toolErrors: Record<string, number>;
  usage: Usage;
}

export type RunResult = Ending & {
  /** The text of the model's last reply; empty if there was none. */
  text: string;
  summary: RunSummary;
};

export const EMPTY_SUMMARY: RunSummary = { steps: 0, toolCalls: {}, toolErrors: {}, usage: NO_USAGE };

export function countReply(summary: RunSummary, usage: Usage): RunSummary {
  return { ...summary, steps: summary.steps + 1, usage: addUsage(summary.usage, usage) };
}

export function countResult(summary: RunSummary, { name, isError }: ToolMessage): RunSummary {
  return {
    ...summary,
    toolCalls: increment(summary.toolCalls, name),
    toolErrors: isError ? increment(summary.toolErrors, name) : summary.toolErrors,
  };
}

/** The model chooses the name, which may be `constructor` or `__proto__`. */
function increment(counts: Record<string, number>, name: string): Record<string, number> {
  const count = Object.hasOwn(counts, name) ? counts[name] : undefined;
  return { ...counts, [name]: (count ?? 0) + 1 };
}
