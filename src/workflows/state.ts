import type { RunScope } from '../core/protocol.js';
import { EMPTY_SUMMARY, type RunSummary } from '../core/result.js';
import type { RunStart } from '../core/start.js';
import { Hooks } from './hooks.js';
import { Pauses } from './pauses.js';
import { Window } from './window.js';

/** What a run holds between steps. */
export class RunState {
  readonly scope: RunScope;
  readonly window = new Window();
  readonly hooks: Hooks;
  readonly pauses: Pauses;
  /** The number of the latest step. It never resets, as call ids are made from it. */
  step = 0;
  runningCalls = 0;
  /** The turn's result so far. */
  text = '';
  summary: RunSummary = EMPTY_SUMMARY;

  constructor(readonly start: RunStart) {
    this.scope = { agent: start.agent, context: start.context, user: start.user };
    this.hooks = new Hooks(this.scope);
    this.pauses = new Pauses(this.hooks);
  }

  /** Whether nothing can happen until a person answers. */
  get isWaiting(): boolean {
    return this.pauses.anyOpen && this.runningCalls === 0;
  }
}
