import { workflowInfo } from '@temporalio/workflow';
import type { Json } from '../core/json.js';
import { type Carried, carriedIn, type Progress, type WorkflowInput } from '../core/protocol.js';
import { EMPTY_SUMMARY } from '../core/result.js';
import { type RunStart, titleOf } from '../core/start.js';
import { Hooks } from './hooks.js';
import { Pauses } from './pauses.js';
import { Window } from './window.js';

/** What a run holds between steps. `progress` is plain data, and goes through a rollover as it is. */
export class RunState {
  readonly progress: Progress;
  readonly window: Window;
  readonly hooks: Hooks;
  readonly pauses: Pauses;
  /** The state that calls have changed, by tool name. */
  readonly states: Map<string, Json>;
  /** The tools that have succeeded. */
  readonly succeeded: Set<string>;
  /** The step after which this execution began. */
  readonly openingStep: number;
  runningCalls = 0;

  constructor(input: WorkflowInput) {
    const carried: Carried | undefined = carriedIn(input);
    this.progress = carried?.progress ?? firstProgress(input as RunStart);
    this.openingStep = this.progress.step;
    this.window = new Window(carried);
    this.hooks = new Hooks(this.progress.scope, carried?.plan.hooks);
    this.pauses = new Pauses(this.hooks, this.progress, carried?.remembered);
    this.states = new Map(carried?.states);
    this.succeeded = new Set(carried?.succeeded);
  }

  /** Whether nothing can happen until a person answers. */
  get isWaiting(): boolean {
    return this.pauses.anyOpen && this.runningCalls === 0;
  }
}

function firstProgress(start: RunStart): Progress {
  return {
    scope: { agent: start.agent, context: start.context, user: start.user, execute: start.execute },
    title: titleOf(start),
    segment: 0,
    archivedFrom: 0,
    step: 0,
    startedAtMs: workflowInfo().startTime.getTime(),
    waitedMs: 0,
    text: '',
    summary: EMPTY_SUMMARY,
  };
}
