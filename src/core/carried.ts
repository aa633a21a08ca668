/**
 * What one execution of a run hands on to the next.
 * Recorded histories hold these names and shapes, so changing one is a migration.
 */
import type { CarriedBacklog } from './backlog.js';
import { isObject, type Json } from './json.js';
import type { CarriedWindow, Choice, RunScope, TurnPlan } from './protocol.js';
import type { RunSummary } from './result.js';
import type { RunStart } from './start.js';
import type { SpanRef } from './telemetry.js';

/** How full the window is, in tokens. */
export interface Gauge {
  /** From its length. */
  estimated: number;
  /** How many more the provider last counted. */
  surplus: number;
  /** The two together, when it was last compacted. */
  floor: number;
  /** Those of the preamble and the request, which compaction leaves. */
  fixed: number;
  preamble: { hash?: string; tokens: number };
  /** What has been added since the model last replied. */
  unanswered?: { messages: number; tokens: number };
}

/** The workflow's argument: a start, or what the execution before handed on. */
export type WorkflowInput = RunStart | { carried: Carried };

export function carriedIn(input: WorkflowInput): Carried | undefined {
  return isObject(input) && 'carried' in input ? (input.carried as Carried) : undefined;
}

/** All that a run needs to go on in a new execution, once the earlier ones are deleted. */
export interface Carried {
  progress: Progress;
  /** The latest turn's. A conversation has none if no turn could be prepared. */
  plan?: RunningPlan;
  window: CarriedWindow;
  gauge: Gauge;
  backlog: CarriedBacklog;
  /** The remembered choices, by tool name. */
  remembered: [string, Choice][];
  /** The state that calls have changed, by tool name. */
  states: [string, Json][];
  /** The tools that have succeeded. */
  succeeded: string[];
}

export type RunningPlan = Omit<TurnPlan, 'preamble' | 'preambleHash' | 'context' | 'faults' | 'trace'>;

export interface Progress {
  scope: RunScope;
  title: string;
  /** The start of what the latest turn was asked. */
  request: string;
  /** The turn that a conversation has under way. */
  turn?: string;
  /** How many executions came before this one. */
  segment: number;
  /** Every earlier execution from this one on is archived. */
  archivedFrom: number;
  /** The number of the latest step. It never resets, as call ids are made from it. */
  step: number;
  /** When the run began, and when its latest turn did. */
  openedAtMs: number;
  startedAtMs: number;
  /** The time that the turn has spent only waiting for people. */
  waitedMs: number;
  /** How many times the turn's answer has been sent back, as it did not fit. */
  repairs?: number;
  /** Once the turn is prepared, its span, or `null` if it has none. */
  trace?: SpanRef | null;
  /** The turn's result so far. */
  text: string;
  summary: RunSummary;
}
