import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { PawlError } from '../core/errors.js';
import { type AnswerSignal, findAnswerFault, type Pause } from '../core/pause.js';
import { readFacts } from '../history/facts.js';
import { findEarlierPause } from '../history/segments.js';
import type { Execution } from '../history/source.js';
import { type PauseState, Timeline } from '../history/timeline.js';
import { signalIfOpen } from './deliver.js';
import type { Link } from './link.js';
import { isWorkflowUnserved } from './unserved.js';

export interface AnswerOutcome {
  /**
   * - `accepted`: this answer decided the pause.
   * - `already_answered`: another did, or the approval expired.
   * - `rejected`: the answer had no effect, for the `reason` given.
   * - `queued`: Temporal has kept the answer, and no worker has judged it yet.
   */
  outcome: 'accepted' | 'already_answered' | 'rejected' | 'queued';
  /** Who decided. */
  by?: string;
  reason?: string;
}

/** Long enough for a run to move to another worker, which takes two seconds. */
const MIN_WAIT_MS = 5_000;
const MAX_WAIT_MS = 30_000;
const LOOK_INTERVAL_MS = 1_000;

/**
 * Signals an answer, then reads its outcome from history. Looking first and then signalling would tell two people
 * who answer at once that both had won.
 */
export async function sendAnswer(
  link: Link,
  workflowId: string,
  signal: AnswerSignal,
  fields: { id: string; [field: string]: unknown },
): Promise<AnswerOutcome> {
  const answer = { ...fields, answerId: randomUUID() };
  const fault = findAnswerFault(signal, answer);
  if (fault !== undefined) throw new PawlError('invalid_argument', `Cannot send the answer: ${fault}.`);

  // A pause never spans a rollover, so one that is open now ends in this execution.
  const run = await link.describe(workflowId);
  const history = link.history(workflowId).of(run.runId);
  const timeline = await Timeline.read(history);
  const state = timeline.pauses.get(answer.id) ?? (await findEarlierPause(history, timeline, answer.id));
  if (!state) {
    const open = timeline.pending.map(({ id }) => id).join(', ') || 'none';
    throw new PawlError(
      'unknown_pause',
      `Run "${workflowId}" has no pause "${answer.id}". Its open pauses are: ${open}.`,
    );
  }
  if (!timeline.isOpen(state)) return tooLate(state);
  await signalIfOpen(link, run, signal, answer);
  return awaitOutcome(link, history.execution, state.pause, answer.answerId);
}

async function awaitOutcome(
  link: Link,
  { workflowId, runId = '' }: Execution,
  pause: Pause,
  answerId: string,
): Promise<AnswerOutcome> {
  const patience = new AbortController();
  const stopWaiting = (): void => patience.abort();
  const timer = setTimeout(stopWaiting, MAX_WAIT_MS);
  untilUnserved(link, workflowId, patience.signal).then(stopWaiting, stopWaiting);
  try {
    const timeline = new Timeline();
    for await (const fact of readFacts(link.history(workflowId, patience.signal).of(runId), { follow: true })) {
      timeline.apply(fact);
      if (fact.type === 'judged' && fact.verdict.answerId === answerId) {
        const { verdict } = fact;
        return verdict.accepted
          ? { outcome: 'accepted', ...who(verdict.resolution) }
          : { outcome: 'rejected', reason: verdict.reason };
      }
      const state = timeline.pauses.get(pause.id);
      if (state && !timeline.isOpen(state)) return tooLate(state);
    }
  } catch (error) {
    if (!patience.signal.aborted) throw error;
  } finally {
    clearTimeout(timer);
    stopWaiting();
  }
  return { outcome: 'queued' };
}

/** Resolves once the run is seen to have no worker. One that is only slow or busy is worth waiting for. */
async function untilUnserved(link: Link, workflowId: string, signal: AbortSignal): Promise<void> {
  for (let waitMs = MIN_WAIT_MS; ; waitMs = LOOK_INTERVAL_MS) {
    await sleep(waitMs, undefined, { signal });
    const look = link.describe(workflowId).then((run) => isWorkflowUnserved(link, run));
    if (await look.catch(() => false)) return;
  }
}

function tooLate({ resolution }: PauseState): AnswerOutcome {
  if (!resolution) return { outcome: 'rejected', reason: 'The run was stopped before this pause was answered.' };
  return { outcome: 'already_answered', ...who(resolution), ...(resolution.reason && { reason: resolution.reason }) };
}

function who({ by }: { by?: string }): { by?: string } {
  return by === undefined ? {} : { by };
}
