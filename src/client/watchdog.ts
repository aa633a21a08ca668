import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowExecutionDescription } from '@temporalio/client';
import type { ProtoFailure } from '@temporalio/common';
import { cannotDecrypt } from '../errors/decryption.js';
import { PawlError } from '../errors/errors.js';
import { explainMissingStore, isNoKeysComplaint, isStorageFailureType } from '../errors/temporal.js';
import { requirePawlRun } from '../history/facts.js';
import { HistorySource } from '../history/source.js';
import { Timeline } from '../history/timeline.js';
import type { ActivityName } from '../protocol/activities.js';
import { MEMO, type RunRecord } from '../protocol/memo.js';
import { preview } from '../text/fit.js';
import type { Backend } from './backend.js';
import { findUnserved, isKeyLacking, type Unserved } from './pollers.js';

const FIRST_LOOK_MS = 2_000;
const MAX_LOOK_INTERVAL_MS = 15_000;
const MIN_LOOK_GAP_MS = 200;
const WARNING_INTERVAL_MS = 5 * 60_000;

const OTHER_KEYS =
  'A worker lacks a key that the run needs. Give every worker and client the same "encryptionKeys", or set PAWL_ENCRYPTION_KEYS.';

const RETRIED_FOR_LONG = new Map<unknown, string>([
  ['pawl.callModel', 'a model call'],
  ['pawl.compact', 'a model call'],
  ['pawl.archive', 'a rollover'],
] satisfies [ActivityName, string][]);

/**
 * Looks at runs now and then while someone waits for them, and says so if one is stuck. A client has one, so that a
 * thousand waits add little load to a busy server, and one cause does not give a thousand warnings.
 */
export class Watchdog {
  private readonly warnedAtMs = new Map<string, number>();
  private lookedAtMs = 0;

  constructor(
    private readonly backend: Backend,
    /** Aborts when the client is closed. */
    private readonly closing: AbortSignal,
  ) {}

  /** Resolves if it sees that the run has published its result. It never rejects, and never settles once stopped. */
  async untilFinished(id: string, stop: AbortSignal): Promise<undefined> {
    const signal = AbortSignal.any([this.closing, stop]);
    for (let waitMs = FIRST_LOOK_MS; !signal.aborted; waitMs = Math.min(waitMs * 1.5, MAX_LOOK_INTERVAL_MS)) {
      try {
        await sleep(waitMs, undefined, { signal, ref: false });
        // A look is not booked ahead, as most runs would have ended before their time came.
        while (Date.now() < this.lookedAtMs + MIN_LOOK_GAP_MS)
          await sleep(Math.random() * waitMs, undefined, { signal, ref: false });
        this.lookedAtMs = Date.now();
        if (await this.look(id)) return undefined;
      } catch {
        // The wait that this runs beside meets the same fault, and reports it.
      }
    }
    return new Promise(() => {});
  }

  warnUnreadable(id: string, reason: string): void {
    this.warn(id, 'PAWL_RUN_UNREADABLE', `cannot be read, so "pending" and filtered lists leave it out. ${reason}`);
  }

  private async look(id: string): Promise<boolean> {
    const run = await this.backend.client.workflow.getHandle(id).describe();
    requirePawlRun(id, run.type);
    const { [MEMO.record]: record, [MEMO.turn]: turn } = run.memo ?? {};
    if (turn === undefined && (record as RunRecord | undefined)?.type === 'finished') return true;
    for (const { activityType, lastFailure } of run.raw.pendingActivities ?? []) {
      const what = RETRIED_FOR_LONG.get(activityType?.name);
      if (!what || !lastFailure) continue;
      const { words, needsOperator } = await this.diagnose(id, lastFailure);
      const isStuck = needsOperator || activityType?.name === 'pawl.archive';
      this.warn(id, isStuck ? 'PAWL_RUN_STUCK' : 'PAWL_MODEL_RETRYING', `is retrying ${what}. ${words}`);
    }
    const cause = await this.explainFailedTask(id, run);
    if (cause !== undefined) this.warn(id, 'PAWL_RUN_STUCK', `cannot go on until this is put right: ${cause}`);
    const unserved = await findUnserved(this.backend, run);
    if (unserved) this.warnUnserved(id, unserved);
    return false;
  }

  private warnUnserved(id: string, { taskQueue, hasWorker }: Unserved): void {
    const queue = `the task queue "${taskQueue}" in the namespace "${this.backend.client.options.namespace}"`;
    if (hasWorker) {
      this.warn(
        id,
        'PAWL_WORKERS_BUSY',
        `is waiting, because the workers of ${queue} have no free activity slot, or stopped in the last minute. ` +
          'Add a worker, or raise "maxConcurrentActivityTaskExecutions".',
      );
    } else {
      this.warn(
        id,
        'PAWL_NO_WORKER',
        `is waiting, because no worker is taking tasks from ${queue}. ` +
          'Start one with startWorker() or "pawl worker", and the run will go on.',
      );
    }
  }

  /** Temporal retries a workflow task until its cause, such as a payload that the store has lost, is put right. */
  private async explainFailedTask(id: string, run: WorkflowExecutionDescription): Promise<string | undefined> {
    const failures = (run.raw.pendingWorkflowTask?.attempt ?? 1) - 1;
    if (failures === 0) return undefined;
    const history = this.history(id);
    for await (const event of history.backward()) {
      const failure = event.workflowTaskFailedEventAttributes?.failure;
      if (failure) return (await this.diagnose(id, failure)).words;
      if (event.workflowTaskCompletedEventAttributes) break;
    }
    // Only a task's first attempt is recorded, and that may have timed out.
    const fault = await Timeline.read(history).catch((error: unknown) => error);
    if (fault instanceof PawlError && fault.code === 'store_failed') return preview(fault.message, 600);
    // A worker's death costs one attempt, and needs no putting right.
    if (failures === 1) return undefined;
    if (await isKeyLacking(this.backend, run)) return OTHER_KEYS;
    return `Its workflow task has failed or timed out ${failures} times in a row. Read the workers’ logs, and replace any that hangs.`;
  }

  private async diagnose(id: string, failure: ProtoFailure): Promise<Diagnosis> {
    try {
      return diagnose(await this.history(id).readFailure(failure));
    } catch (error) {
      // This client has read the run, so a failure that it cannot read is from a worker with other keys.
      if (cannotDecrypt(error)) return { words: OTHER_KEYS, needsOperator: true };
      throw error;
    }
  }

  private history(workflowId: string): HistorySource {
    return new HistorySource(this.backend, { workflowId }, this.closing);
  }

  private warn(id: string, code: string, message: string): void {
    if (Date.now() - (this.warnedAtMs.get(code) ?? 0) < WARNING_INTERVAL_MS) return;
    this.warnedAtMs.set(code, Date.now());
    process.emitWarning(`Run "${id}" ${message}`, { type: 'PawlWarning', code });
  }
}

interface Diagnosis {
  words: string;
  /** Whether the fault is in a worker's keys or store, which retries will not mend. */
  needsOperator: boolean;
}

function diagnose(failure: ProtoFailure): Diagnosis {
  const chain: { type: string; message: string }[] = [];
  for (let each: ProtoFailure | null | undefined = failure; each; each = each.cause)
    chain.push({ type: each.applicationFailureInfo?.type ?? '', message: each.message ?? '' });

  if (chain.some(({ message }) => isNoKeysComplaint(message))) return { words: OTHER_KEYS, needsOperator: true };
  const undecrypted = chain.find(({ type }) => type === 'cannot_decrypt');
  if (undecrypted) {
    const words = `A worker cannot decrypt what the run needs, and says: ${preview(undecrypted.message, 600)}`;
    return { words, needsOperator: true };
  }
  // The innermost failure says the most, unless Pawl has already explained it.
  const { message = '' } = chain.find(({ type }) => type === 'PawlError') ?? chain.at(-1) ?? {};
  const type = chain[0]?.type;
  return {
    words: explainMissingStore(message) ?? preview(message, 600),
    needsOperator: type === 'store_failed' || type === 'store_required' || isStorageFailureType(type),
  };
}
