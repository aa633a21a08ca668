import { ApplicationFailure, condition, makeContinueAsNewFunc, workflowInfo } from '@temporalio/workflow';
import { MAX_CARRIED_TEXT_BYTES } from '../core/bounds.js';
import { jsonBytes } from '../core/json.js';
import { type Carried, type CarriedWindow, MEMO, type RunningPlan } from '../core/protocol.js';
import { fitText } from '../core/text.js';
import { archive, throwIfCancelled } from './activities.js';
import { compactWindow } from './compaction.js';
import type { RunState } from './state.js';

/** Past either of these a rollover is not put off, whatever the server suggests. Temporal ends a run at eight times. */
const OVERDUE = { bytes: 6_000_000, events: 6_400 };

/** Goes on in a new execution if this one's history is long. It is called between steps, when no call is open. */
export async function rollOverIfDue(run: RunState, plan: RunningPlan): Promise<void> {
  const { continueAsNewSuggested, historySize, historyLength } = workflowInfo();
  const isOverdue = historySize >= OVERDUE.bytes || historyLength >= OVERDUE.events;
  // A hook that is under way would be lost, and waiting for one that keeps failing would hold the run up.
  const isDue = isOverdue || (continueAsNewSuggested && run.hooks.isIdle);
  if (!isDue || run.progress.step === run.openingStep) return;

  await condition(() => run.hooks.isIdle);
  const window = await carryWindow(run, plan);
  // A request to cancel does not pass to the next execution.
  throwIfCancelled();
  await continueWith(run, plan, window);
}

async function carryWindow(run: RunState, plan: RunningPlan): Promise<CarriedWindow> {
  const request = {
    firstRunId: workflowInfo().firstExecutionRunId,
    segment: run.progress.segment,
    stateBytes: jsonBytes([...run.states]),
  };
  for (;;) {
    const archived = await archive({ ...request, delta: run.window.delta });
    if (archived.kind === 'ready') return archived.window;
    run.window.markSent(archived.hash);
    if (!(await compactWindow(run, plan, { reason: 'rollover', capacity: archived.capacity }))) {
      const message =
        'The conversation and the tools’ state cannot be made small enough to roll over. Give the workers a store.';
      throw ApplicationFailure.nonRetryable(message, 'store_required');
    }
  }
}

/** The state is read here with no `await` before the call, so that nothing can change it in between. */
function continueWith(
  { progress, pauses, states, succeeded, window: { gauge } }: RunState,
  plan: RunningPlan,
  window: CarriedWindow,
): Promise<never> {
  const segment = progress.segment + 1;
  const carried: Carried = {
    progress: {
      ...progress,
      segment,
      archivedFrom: window.content ? segment : progress.archivedFrom,
      text: fitText(progress.text, MAX_CARRIED_TEXT_BYTES),
    },
    plan,
    window,
    gauge,
    remembered: [...pauses.remembered],
    states: [...states],
    succeeded: [...succeeded],
  };
  return makeContinueAsNewFunc({
    memo: { [MEMO.agent]: progress.scope.agent, [MEMO.startedAt]: new Date(progress.startedAtMs).toJSON() },
    typedSearchAttributes: workflowInfo().typedSearchAttributes,
  })({ carried });
}
