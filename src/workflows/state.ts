import { workflowInfo } from '@temporalio/workflow';
import { Backlog } from '../core/backlog.js';
import { type Carried, carriedIn, type Progress, type RunningPlan, type WorkflowInput } from '../core/carried.js';
import type { Json } from '../core/json.js';
import { EMPTY_SUMMARY } from '../core/result.js';
import { type RunStart, requestOf, titleOf } from '../core/start.js';
import { Hooks } from './hooks.js';
import { Mailbox } from './mailbox.js';
import { Pauses } from './pauses.js';
import { Relay } from './relay.js';
import { Window } from './window.js';

/** What a run holds between steps. `progress` is plain data, and goes through a rollover as it is. */
export class RunState {
  readonly progress: Progress;
  /** The latest turn's, once one has been prepared. */
  plan?: RunningPlan;
  readonly window: Window;
  readonly hooks: Hooks;
  readonly relay = new Relay();
  readonly pauses: Pauses;
  readonly mailbox: Mailbox;
  /** The state that calls have changed, by tool name. */
  readonly states: Map<string, Json>;
  /** The tools that have succeeded. */
  readonly succeeded: Set<string>;
  /** The step after which this execution began. */
  readonly openingStep: number;
  /** The latest reply's. A turn that rolls over has another reply, so it is not carried. */
  output?: Json;
  hasEndedTurn = false;
  runningCalls = 0;

  constructor(input: WorkflowInput) {
    const carried: Carried | undefined = carriedIn(input);
    this.progress = carried?.progress ?? firstProgress(input as RunStart);
    this.plan = carried?.plan;
    this.openingStep = this.progress.step;
    this.window = new Window(carried);
    this.hooks = new Hooks(this);
    this.pauses = new Pauses(this.hooks, this.progress, this.relay, carried?.remembered);
    const { segment, turn } = this.progress;
    const backlog = carried ? new Backlog(segment, carried.backlog) : Backlog.open(turn);
    // This comes after the pauses, as it discards the signals that nothing has claimed.
    this.mailbox = new Mailbox(backlog, this.progress, this.hooks);
    this.states = new Map(carried?.states);
    this.succeeded = new Set(carried?.succeeded);
  }

  /** Whether nothing can happen until a person answers. */
  get isWaiting(): boolean {
    return this.pauses.openCount > 0 && this.runningCalls === 0;
  }

  /** For a conversation's later turns. */
  startTurn(start: RunStart): void {
    Object.assign(this.progress, turnProgress(start, Date.now()));
    this.output = undefined;
    this.pauses.show();
  }

  endTurn(): void {
    this.progress.turn = undefined;
    this.hasEndedTurn = true;
  }
}

function firstProgress(start: RunStart): Progress {
  const { agent, context, user, execute, lineage } = start;
  const openedAtMs = workflowInfo().startTime.getTime();
  return {
    scope: { agent, context, user, execute, lineage },
    segment: 0,
    archivedFrom: 0,
    step: 0,
    openedAtMs,
    ...turnProgress(start, openedAtMs),
  };
}

/** The part that begins again with each turn. */
function turnProgress(
  start: RunStart,
  startedAtMs: number,
): Omit<Progress, 'scope' | 'segment' | 'archivedFrom' | 'step' | 'openedAtMs'> {
  const about = { turn: start.turn, title: titleOf(start), request: requestOf(start) };
  return { ...about, startedAtMs, waitedMs: 0, repairs: undefined, text: '', summary: EMPTY_SUMMARY };
}
