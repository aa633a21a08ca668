import { ActivityFailure, CancellationScope, log } from '@temporalio/workflow';
import type { HookName } from '../core/events.js';
import type { RunScope } from '../core/protocol.js';
import { describeFailure, notify } from './activities.js';

/** Delivers events to the agent's `onEvent` hooks, beside the run. A hook can neither delay nor fail it. */
export class Hooks {
  /** The last delivery under way for each pause, and for the run's end. */
  private readonly underWay = new Map<string | undefined, Promise<void>>();

  constructor(
    private readonly run: RunScope,
    /** The agent's hooks. Until `prepare` has named them, any may exist. */
    public wanted?: HookName[],
  ) {}

  get isIdle(): boolean {
    return this.underWay.size === 0;
  }

  /** A pause's `resumed` waits for its `paused`, so that a service never hears of them in the wrong order. */
  send(hook: HookName, pauseId?: string): void {
    if (this.wanted && !this.wanted.includes(hook)) return;
    const earlier = this.underWay.get(pauseId);
    const delivery = CancellationScope.nonCancellable(async () => {
      await earlier;
      await this.deliver(hook, pauseId);
      if (this.underWay.get(pauseId) === delivery) this.underWay.delete(pauseId);
    });
    this.underWay.set(pauseId, delivery);
  }

  async allDone(): Promise<void> {
    await Promise.all(this.underWay.values());
  }

  private async deliver(hook: HookName, pauseId?: string): Promise<void> {
    try {
      await notify({ run: this.run, hook, pauseId, isPrepared: this.wanted !== undefined });
    } catch (error) {
      if (!(error instanceof ActivityFailure)) throw error;
      log.warn(`Gave up on onEvent.${hook}: ${describeFailure(error).message}`, { pauseId });
    }
  }
}
