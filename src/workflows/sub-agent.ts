import { CancellationScope, condition, isCancellation, TemporalFailure, workflowInfo } from '@temporalio/workflow';
import { type DoneMove, failure } from '../core/calls.js';
import { tenantOf, toWorkflowId } from '../core/ids.js';
import type { Budget } from '../core/limits.js';
import type { ResultInput } from '../core/protocol.js';
import type { Relayed } from '../core/relay.js';
import { countUsage, type RunResult } from '../core/result.js';
import type { RunStart } from '../core/start.js';
import { spanOfCall } from '../core/telemetry.js';
import { collect } from './activities.js';
import { runChild } from './child.js';
import { publish } from './records.js';
import { send } from './relay.js';
import type { RunState } from './state.js';

/** Each is listed in the memo, which holds 2 MB. Others wait for their turn. */
const MAX_OPEN_PAUSES = 500;
/** A run cannot roll over while a sub-agent works, and Temporal ends it at 51,200 events or 50 MB. */
const FULL = { events: 35_000, bytes: 35_000_000 };

/** Runs a call as a child workflow, and counts what it used. `input.call` has the arguments as checked. */
export async function delegate(run: RunState, agent: string, input: ResultInput, share: Budget): Promise<DoneMove> {
  const { call, idempotencyKey, approval } = input;
  const { context, user, lineage: own } = run.progress.scope;
  const parentId = workflowInfo().workflowId;
  const runId = `${agent.slice(0, 64)}-${idempotencyKey}`;
  const workflowId = toWorkflowId(tenantOf(parentId), runId);
  const span = run.progress.trace ? spanOfCall(run.progress.trace, idempotencyKey) : undefined;
  const lineage = { rootId: own?.rootId ?? parentId, ownId: workflowId, depth: (own?.depth ?? 0) + 1, span };
  const start = {
    agent,
    input: String(call.input.input),
    context,
    user,
    unattended: run.plan?.unattended,
    lineage,
    share,
  };

  publish({ type: 'delegated', callId: call.id, idempotencyKey, approval, runId });
  const startedAtMs = Date.now();
  const result = await new SubAgent(run, workflowId).run(start);
  // What the sub-agent did is recorded even if the turn has been cancelled.
  const { move, usage } = await CancellationScope.nonCancellable(() =>
    collect({ ...input, workflowId, result, startedAtMs }),
  );
  run.progress.summary = countUsage(run.progress.summary, usage);
  return move;
}

/** A child workflow, whose pauses its parent holds as its own. */
class SubAgent {
  private readonly scope = new CancellationScope();
  private readonly held = new Map<string, CancellationScope>();

  constructor(
    private readonly parent: RunState,
    private readonly workflowId: string,
  ) {}

  /** Gives nothing if the result must be read from the child's history. */
  async run(start: RunStart): Promise<RunResult | undefined> {
    const { workflowId, parent } = this;
    const released = new Promise<undefined>((release) => {
      parent.relay.listeners.set(workflowId, (message) => {
        if (message.type === 'finished') release(undefined);
        else if (message.type === 'withdraw') this.held.get(message.pauseId)?.cancel();
        else if (isFull()) this.scope.cancel();
        else if (!this.held.has(message.pause.id)) void this.hold(message);
      });
    });
    try {
      const result = await Promise.race([this.scope.run(() => runChild(start, { workflowId })), released]);
      return result && 'summary' in result ? result : undefined;
    } catch (error) {
      // After an operator's reset, the work has been done before.
      if (error instanceof TemporalFailure && error.name === 'WorkflowExecutionAlreadyStartedError') return undefined;
      throw error;
    } finally {
      parent.relay.listeners.delete(workflowId);
      for (const scope of this.held.values()) scope.cancel();
      await CancellationScope.nonCancellable(() => condition(() => this.held.size === 0));
    }
  }

  /** While any of its pauses is held, the call does not count as running. */
  private async hold({ pause, call }: Relayed & { type: 'ask' }): Promise<void> {
    const { held, parent } = this;
    const scope = new CancellationScope({ parent: this.scope, cancellable: true });
    if (held.set(pause.id, scope).size === 1) parent.runningCalls--;
    try {
      const verdict = await scope.run(async () => {
        const hasRoom = (): boolean => parent.pauses.openCount < MAX_OPEN_PAUSES;
        while (!hasRoom()) await condition(hasRoom);
        return parent.pauses.wait(pause, call);
      });
      await send(this.workflowId, { type: 'verdict', verdict });
    } catch (error) {
      if (!isCancellation(error)) throw error;
      const reason = 'The sub-agent stopped before this was answered.';
      const ids = { pauseId: pause.id, callId: pause.callId, at: new Date().toJSON() };
      const lapse = { resolution: { outcome: 'expired', reason }, move: failure(reason) } as const;
      publish({ type: 'judged', verdict: { ...ids, accepted: true, ...lapse } });
    } finally {
      held.delete(pause.id);
      if (held.size === 0) parent.runningCalls++;
    }
  }
}

function isFull(): boolean {
  const { historyLength, historySize } = workflowInfo();
  return historyLength >= FULL.events || historySize >= FULL.bytes;
}
