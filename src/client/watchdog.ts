import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowExecutionDescription } from '@temporalio/client';
import type { ProtoFailure } from '@temporalio/common';
import { optionalTsToMs } from '@temporalio/common/time';
import { type ActivityName, MEMO, type RunRecord } from '../core/protocol.js';
import { preview } from '../core/text.js';
import type { Link } from './link.js';

const FIRST_LOOK_MS = 2_000;
const MAX_LOOK_INTERVAL_MS = 15_000;
/** Temporal lists a worker for minutes after it died, so a task that waits this long is reason enough to warn. */
const LONG_WAIT_MS = 8_000;
const SHORT_WAIT_MS = 1_000;
/** `SCHEDULED`, in both of Temporal's enums for the state of a pending task. */
const UNCLAIMED = 1;

const RETRY_WARNINGS = new Map<unknown, { code: string; what: string }>([
  ['pawl.callModel', { code: 'PAWL_MODEL_RETRYING', what: 'a model call' }],
  ['pawl.compact', { code: 'PAWL_MODEL_RETRYING', what: 'a model call' }],
  ['pawl.archive', { code: 'PAWL_RUN_STUCK', what: 'a rollover' }],
] satisfies [ActivityName, unknown][]);

/** Looks at a run now and then while someone waits for it, and says so if it is stuck. Each warning is given once. */
export class Watchdog {
  private readonly given = new Set<string>();

  constructor(
    private readonly link: Link,
    private readonly id: string,
  ) {}

  /** Resolves if it sees that the run has published its result. It never rejects, and never settles once stopped. */
  async untilFinished(stop: AbortSignal): Promise<undefined> {
    const signal = this.link.signal(stop);
    for (let waitMs = FIRST_LOOK_MS; !signal.aborted; waitMs = Math.min(waitMs * 1.5, MAX_LOOK_INTERVAL_MS)) {
      try {
        await sleep(waitMs, undefined, { signal, ref: false });
        if (await this.look()) return undefined;
      } catch {
        // The wait that this runs beside meets the same fault, and reports it.
      }
    }
    return new Promise(() => {});
  }

  private async look(): Promise<boolean> {
    const run = await this.link.describe(this.id);
    if ((run.memo?.[MEMO.record] as RunRecord | undefined)?.type === 'finished') return true;
    for (const { activityType, lastFailure } of run.raw.pendingActivities ?? []) {
      const warning = RETRY_WARNINGS.get(activityType?.name);
      if (warning && lastFailure) this.warn(warning.code, `is retrying ${warning.what}. ${wordsOf(lastFailure)}`);
    }
    if ((run.raw.pendingWorkflowTask?.attempt ?? 1) > 1) await this.explainFailedTask();
    if (await this.lacksWorker(run)) {
      this.warn(
        'PAWL_NO_WORKER',
        `is waiting, because no worker is taking tasks from the task queue "${run.taskQueue}" in the namespace ` +
          `"${this.link.settings.namespace}". Start one with startWorker() or "pawl worker", and the run will go on.`,
      );
    }
    return false;
  }

  /** Temporal retries a workflow task until its cause, such as a payload that the store has lost, is put right. */
  private async explainFailedTask(): Promise<void> {
    for await (const event of this.link.history(this.id).backward()) {
      const failure = event.workflowTaskFailedEventAttributes?.failure;
      if (failure) this.warn('PAWL_RUN_STUCK', `cannot go on until this is put right: ${wordsOf(failure)}`);
      if (failure || event.workflowTaskCompletedEventAttributes) return;
    }
  }

  private async lacksWorker({ raw, taskQueue }: WorkflowExecutionDescription): Promise<boolean> {
    const task = raw.pendingWorkflowTask;
    const dueTimes = [
      task?.state === UNCLAIMED ? task.scheduledTime : undefined,
      ...(raw.pendingActivities ?? []).map((activity) =>
        activity.state === UNCLAIMED ? activity.scheduledTime : undefined,
      ),
    ].flatMap((time) => optionalTsToMs(time) ?? []);
    const waitedMs = Date.now() - Math.min(...dueTimes);
    if (waitedMs < SHORT_WAIT_MS) return false;
    if (waitedMs >= LONG_WAIT_MS) return true;
    const { namespace } = this.link.settings;
    const { pollers } = await this.link.client.workflowService.describeTaskQueue({
      namespace,
      taskQueue: { name: taskQueue },
    });
    return pollers.length === 0;
  }

  private warn(code: string, message: string): void {
    if (!this.given.has(code)) process.emitWarning(`Run "${this.id}" ${message}`, { type: 'PawlWarning', code });
    this.given.add(code);
  }
}

/** The innermost failure says the most. */
function wordsOf(failure: ProtoFailure): string {
  const isOurs = failure.applicationFailureInfo?.type === 'PawlError';
  return failure.cause && !isOurs ? wordsOf(failure.cause) : preview(failure.message ?? '', 600);
}
