import { ActivityFailure, CancellationScope, log } from '@temporalio/workflow';
import type { Progress, RunningPlan } from '../core/carried.js';
import type { HookName } from '../core/events.js';
import type { NotifyInput } from '../core/protocol.js';
import { notify } from './activities.js';
import { describeFailure } from './failures.js';
import { reportPause } from './reports.js';

/** Delivers events to the agent's `onEvent` hooks, beside the run. A hook can neither delay nor fail it. */
export class Hooks {
  /** The last delivery under way for each pause, and for the ends of turns. */
  private readonly underWay = new Map<string | undefined, Promise<void>>();

  constructor(private readonly run: { progress: Progress; plan?: RunningPlan }) {}

  get isIdle(): boolean {
    return this.underWay.size === 0;
  }

  /** A pause's `resumed` waits for its `paused`, so that a service never hears of them in the wrong order. */
  send(hook: HookName, { pauseId, turn }: Pick<NotifyInput, 'pauseId' | 'turn'>): void {
    const { progress, plan } = this.run;
    if (hook === 'paused' && pauseId !== undefined) reportPause(progress, pauseId);
    // Until `prepare` has named the agent's hooks, any may exist.
    if (plan && !plan.hooks.includes(hook)) return;
    // The next turn may have begun by the time of the delivery, and a turn that was dropped has no trace.
    const trace = (turn ?? progress.turn) === progress.turn ? (progress.trace ?? undefined) : undefined;
    const input = { run: progress.scope, hook, pauseId, turn, isPrepared: plan !== undefined, trace };
    const earlier = this.underWay.get(pauseId);
    const delivery = CancellationScope.nonCancellable(async () => {
      await earlier;
      await deliver(input);
      if (this.underWay.get(pauseId) === delivery) this.underWay.delete(pauseId);
    });
    this.underWay.set(pauseId, delivery);
  }

  async allDone(): Promise<void> {
    await Promise.all(this.underWay.values());
  }
}

async function deliver(input: NotifyInput): Promise<void> {
  try {
    await notify(input);
  } catch (error) {
    if (!(error instanceof ActivityFailure)) throw error;
    log.warn(`Gave up on onEvent.${input.hook}`, { pauseId: input.pauseId, errorType: describeFailure(error).code });
  }
}
