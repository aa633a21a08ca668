import { MAX_COUNTED_NAMES } from './bounds.js';
import type { Json } from './json.js';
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

/** Takes the status of a run, which may still be under way. */
export function isOver(status: RunStatus | 'running' | 'waiting' | 'idle'): boolean {
  return status !== 'running' && status !== 'waiting' && status !== 'idle';
}

export interface RunError {
  /** Stable, such as `unknown_agent` or `model_auth`. */
  code: string;
  /** What happened and what to do about it. */
  message: string;
}

export type Ending =
  { status: Exclude<RunStatus, 'failed'>; error?: undefined } | { status: 'failed'; error: RunError };

export interface RunSummary {
  /** The model's replies. A summary for compaction counts only in `usage`. */
  steps: number;
  /** Calls by tool name, whether or not they ran. */
  toolCalls: Record<string, number>;
  /** Those of `toolCalls` whose result was an error, denials included. */
  toolErrors: Record<string, number>;
  usage: Usage;
}

/** `output` is the answer, if the agent has a schema for one. A run that meets its step limit may still give it. */
export type RunResult<Output = unknown> = {
  /** The text of the model's last reply; empty if there was none. */
  text: string;
  summary: RunSummary;
} & (
  | ({ status: 'completed'; error?: undefined } & (unknown extends Output ? { output?: Output } : { output: Output }))
  | { status: 'step_limit'; output?: Output; error?: undefined }
  | { status: Exclude<RunStatus, 'completed' | 'step_limit' | 'failed'>; output?: undefined; error?: undefined }
  | { status: 'failed'; output?: undefined; error: RunError }
);

/** What the workflow returns. If it is abridged, only history has the whole text and the output. */
export type WorkflowResult = RunResult & { isAbridged?: true };

/** `output` is that of the latest reply. */
export function toRunResult(
  ending: Ending,
  { text, output, summary }: { text: string; output?: Json; summary: RunSummary },
): RunResult {
  const isAnswered = ending.status === 'completed' || ending.status === 'step_limit';
  return { ...ending, text, ...(isAnswered && output !== undefined && { output }), summary } as RunResult;
}

export const EMPTY_SUMMARY: RunSummary = { steps: 0, toolCalls: {}, toolErrors: {}, usage: NO_USAGE };

export function countReply(summary: RunSummary, usage: Usage): RunSummary {
  return countUsage({ ...summary, steps: summary.steps + 1 }, usage);
}

export function countUsage(summary: RunSummary, usage: Usage): RunSummary {
  return { ...summary, usage: addUsage(summary.usage, usage) };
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
  const isKnown = (key: string): boolean => Object.hasOwn(counts, key);
  const key = isKnown(name) || Object.keys(counts).length < MAX_COUNTED_NAMES ? name : '(others)';
  return { ...counts, [key]: (isKnown(key) ? (counts[key] ?? 0) : 0) + 1 };
}
