import { WorkflowNotFoundError } from '@temporalio/client';
import type { RunEvent } from '../core/events.js';
import type { JsonObject } from '../core/json.js';
import type { Message } from '../core/messages.js';
import type { Pause } from '../core/pause.js';
import type { RunResult } from '../core/result.js';
import { readEvents, readTranscript } from '../history/segments.js';
import { Timeline } from '../history/timeline.js';
import { type AnswerOutcome, sendAnswer } from './answer.js';
import type { Link } from './link.js';

/** A handle on a run. It holds no state: all that it reports is read from Temporal's history, with no worker. */
export interface Run {
  /** The workflow id. */
  readonly id: string;
  /** Whether the call that gave this handle made the run. */
  readonly created: boolean;
  /** Waits for the run to end, and resolves however it does. It warns on standard error if the run is stuck. */
  result(): Promise<RunResult>;
  /** Everything that has happened, and then what happens next, up to `finished`. Leaving early does not cancel. */
  events(options?: { after?: string }): AsyncIterable<RunEvent>;
  /** The conversation so far. Once the run has ended, every call in it has its result. */
  transcript(): Promise<Message[]>;
  /** The pauses that are waiting for an answer. */
  pending(): Promise<Pause[]>;
  /** Lets a call run, with `input` in place of its arguments if that is given. An unknown id throws. */
  approve(id: string, options?: { input?: JsonObject; remember?: boolean; by?: string }): Promise<AnswerOutcome>;
  /** Refuses a call. The model is told the reason. An unknown id throws. */
  deny(id: string, options?: { reason?: string; remember?: boolean; by?: string }): Promise<AnswerOutcome>;
  /** Gives a paused call its result, or its error. An unknown id throws. */
  submit(id: string, outcome: ({ result: unknown } | { error: string }) & { by?: string }): Promise<AnswerOutcome>;
  /** Asks the run to stop; `result()` tells when it has. It does nothing to a run that has ended. */
  cancel(): Promise<void>;
}

export function runHandle(link: Link, id: string, created: boolean): Run {
  const explaining = <T>(operation: () => Promise<T>): Promise<T> => link.explaining(id, operation);
  return {
    id,
    created,
    result: () =>
      explaining(async () => {
        if (!created) await link.describe(id);
        return awaitResult(link, id);
      }),
    events: ({ after } = {}) => followEvents(link, id, after),
    transcript: () => explaining(() => readTranscript(link.history(id))),
    pending: () => explaining(async () => (await Timeline.read(link.history(id))).pending),
    approve: (pauseId, options) =>
      explaining(() => sendAnswer(link, id, 'approval', { ...options, id: pauseId, approved: true })),
    deny: (pauseId, options) =>
      explaining(() => sendAnswer(link, id, 'approval', { ...options, id: pauseId, approved: false })),
    submit: (pauseId, outcome) =>
      explaining(() => sendAnswer(link, id, 'submit', { ...withResult(outcome), id: pauseId })),
    cancel: () => explaining(() => cancel(link, id)),
  };
}

/** A function that returns nothing has still given its result. */
function withResult(outcome: object): object {
  const { result, error } = { result: null, error: undefined, ...outcome };
  return result === undefined && error === undefined ? { ...outcome, result: null } : outcome;
}

async function awaitResult(link: Link, id: string): Promise<RunResult> {
  for (;;) {
    const done = new AbortController();
    const history = link.history(id, done.signal);
    try {
      // Waiting for the close costs the server least. The watchdog sees a run that only a failing hook keeps open.
      const closed = await Promise.race([history.closeEvent(), link.watchdog.untilFinished(id, done.signal)]);
      if (closed?.workflowExecutionContinuedAsNewEventAttributes) continue;
      const completed = closed?.workflowExecutionCompletedEventAttributes;
      const result = completed
        ? await history.decode<RunResult>(completed.result?.payloads)
        : (await Timeline.read(history)).result;
      // There is none if an operator has reset the workflow, so that a new execution has taken its place.
      if (result) return result;
    } finally {
      done.abort();
    }
  }
}

async function* followEvents(link: Link, id: string, after?: string): AsyncGenerator<RunEvent> {
  const done = new AbortController();
  void link.watchdog.untilFinished(id, done.signal);
  try {
    yield* readEvents(link.history(id), after);
  } catch (error) {
    throw link.explain(id, error);
  } finally {
    done.abort();
  }
}

async function cancel(link: Link, id: string): Promise<void> {
  await link.describe(id);
  try {
    await link.client.workflow.getHandle(id).cancel();
  } catch (error) {
    // The run exists, so this means that it has ended.
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  }
}
