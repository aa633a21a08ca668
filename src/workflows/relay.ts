import {
  ApplicationFailure,
  CancellationScope,
  condition,
  defineSignal,
  getExternalWorkflowHandle,
  log,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Acceptance } from '../core/calls.js';
import type { Pause } from '../core/pause.js';
import type { JsonObject } from '../json/values.js';
import type { Waiter } from '../protocol/activities.js';
import { asRelayed, RELAY_SIGNAL, type Relayed } from '../protocol/relay.js';

type Listener = (message: Exclude<Relayed, { type: 'verdict' }>) => void;

/** A run's line to its parent and its sub-agents. Pauses go up it one level at a time, and verdicts come down. */
export class Relay {
  /** A listener for each sub-agent that is running, by its workflow id. */
  readonly listeners = new Map<string, Listener>();
  /** The verdict, once it has come, on each pause that has been sent up, by the pause's id. */
  private readonly verdicts = new Map<string, Acceptance | undefined>();

  constructor() {
    setHandler(defineSignal<[unknown]>(RELAY_SIGNAL), (payload) => this.receive(asRelayed(payload)), {
      description: 'Pawl’s own, between a run and its sub-agents.',
    });
  }

  /** Has the parent hold a pause, and waits for its verdict. */
  async ask(pause: Pause, waiter: Waiter): Promise<Acceptance> {
    const { from, to } = wayUp();
    this.verdicts.set(pause.id, undefined);
    try {
      // The pause has the arguments already.
      await send(to, { type: 'ask', from, pause, call: withInput(waiter, {}) });
      await condition(() => this.verdicts.get(pause.id) !== undefined);
    } catch (error) {
      // A verdict that came with the cancellation stands, as it does for those who read history.
      if (!this.verdicts.get(pause.id)) {
        this.verdicts.delete(pause.id);
        void send(to, { type: 'withdraw', from, pauseId: pause.id });
        throw error;
      }
    }
    const verdict = this.verdicts.get(pause.id) as Acceptance;
    this.verdicts.delete(pause.id);
    return verdict;
  }

  /** Lets the parent go on before this workflow closes, as a hook that keeps failing holds it open for 18 minutes. */
  release(): Promise<void> {
    const { from, to } = wayUp();
    return send(to, { type: 'finished', from });
  }

  private receive(message: Relayed | undefined): void {
    if (message?.type !== 'verdict') {
      if (message) this.listeners.get(message.from)?.(message);
      return;
    }
    const { pauseId } = message.verdict;
    if (this.verdicts.has(pauseId)) this.verdicts.set(pauseId, this.verdicts.get(pauseId) ?? message.verdict);
  }
}

/** The same waiter, with these arguments if it is a call. */
export function withInput(waiter: Waiter, input: JsonObject): Waiter {
  return 'call' in waiter ? { ...waiter, call: { ...waiter.call, input } } : waiter;
}

function wayUp(): { from: string; to: string } {
  const { workflowId, parent } = workflowInfo();
  return { from: workflowId, to: parent?.workflowId ?? '' };
}

/** The other run may have ended. Temporal then tells a parent so, and cancels a child. */
export async function send(workflowId: string, message: Relayed): Promise<void> {
  try {
    await CancellationScope.nonCancellable(() => getExternalWorkflowHandle(workflowId).signal(RELAY_SIGNAL, message));
  } catch (error) {
    if (!(error instanceof ApplicationFailure)) throw error;
    log.info(`Could not reach "${workflowId}": ${error.message}`);
  }
}
