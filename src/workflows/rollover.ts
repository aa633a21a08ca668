import { ApplicationFailure, condition, makeContinueAsNewFunc, workflowInfo } from '@temporalio/workflow';
import { MAX_CARRIED_TEXT_BYTES, MAX_CARRIED_WINDOW_BYTES } from '../core/bounds.js';
import type { Carried } from '../core/carried.js';
import { jsonBytes } from '../core/json.js';
import { MEMO, memoOf } from '../core/memo.js';
import type { CarriedWindow } from '../core/protocol.js';
import { fitText } from '../core/text.js';
import { archive } from './activities.js';
import { compactWindow } from './compaction.js';
import { throwIfCancelled } from './failures.js';
import type { RunState } from './state.js';

/** Past either of these a rollover is not put off, whatever the server suggests. Temporal ends a run at eight times. */
const OVERDUE = { bytes: 6_000_000, events: 6_400 };
/** Clients read a conversation's execution for each turn, and a worker replays it on waking, so it is kept short. */
const MAX_EVENTS_AT_REST = 300;
/** Messages that wait take the window's room in a payload, so it is better to take them first. */
const MAX_WAITING_BYTES = 250_000;
/** What may arrive while the window is being made to fit, without its being made to fit again. */
const SLACK_BYTES = 100_000;

/** Whether a turn should go on in a new execution. It is asked between steps, when no call is open. */
export function isDue(run: RunState): boolean {
  return run.progress.step > run.openingStep && isLong(run, workflowInfo().continueAsNewSuggested);
}

/** The same between a conversation's turns. A stream of messages cannot keep it rolling over and doing nothing else. */
export function isDueAtRest(run: RunState): boolean {
  const { continueAsNewSuggested, historyLength } = workflowInfo();
  const { turns, isClosed } = run.mailbox.backlog;
  const isWorthIt = turns.length > 0 ? run.hasEndedTurn : !isClosed;
  return isWorthIt && isLong(run, continueAsNewSuggested || historyLength >= MAX_EVENTS_AT_REST);
}

function isLong({ hooks, mailbox }: RunState, isSuggested: boolean): boolean {
  const { historySize, historyLength } = workflowInfo();
  if (historySize >= OVERDUE.bytes || historyLength >= OVERDUE.events) return true;
  // A hook that is under way would be lost, and waiting for one that keeps failing would hold the run up.
  return isSuggested && hooks.isIdle && jsonBytes(mailbox.backlog.letters) <= MAX_WAITING_BYTES;
}

/** Goes on in a new execution. It returns only by throwing. */
export async function rollOver(run: RunState): Promise<void> {
  await run.mailbox.holding(async () => {
    await condition(() => run.hooks.isIdle);
    await run.window.unload();
    let window = await carryWindow(run);
    // Messages may have come meanwhile.
    while (window.content && jsonBytes(window.content) + stateBytes(run) > MAX_CARRIED_WINDOW_BYTES + SLACK_BYTES)
      window = await carryWindow(run);
    // A request to cancel does not pass to the next execution.
    throwIfCancelled();
    await continueWith(run, window);
  });
}

function stateBytes({ states, mailbox }: RunState): number {
  return jsonBytes([[...states], mailbox.backlog.carry()]);
}

async function carryWindow(run: RunState): Promise<CarriedWindow> {
  const request = { firstRunId: workflowInfo().firstExecutionRunId, segment: run.progress.segment };
  for (;;) {
    const archived = await archive({ ...request, stateBytes: stateBytes(run), delta: run.window.delta });
    if (archived.kind === 'ready') return archived.window;
    run.window.markSent(archived.hash);
    if (!run.plan || !(await compactWindow(run, run.plan, { reason: 'rollover', capacity: archived.capacity }))) {
      const message =
        'The conversation and the tools’ state cannot be made small enough to roll over. Give the workers a store.';
      throw ApplicationFailure.nonRetryable(message, 'store_required');
    }
  }
}

/** The state is read here with no `await` before the call, so that nothing can change it in between. */
function continueWith(
  { progress, plan, pauses, mailbox: { backlog }, states, succeeded, window: { gauge } }: RunState,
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
    backlog: backlog.carry(),
    remembered: [...pauses.remembered],
    states: [...states],
    succeeded: [...succeeded],
  };
  const turn = backlog.isConversation ? (progress.turn ?? '') : undefined;
  return makeContinueAsNewFunc({
    memo: {
      ...memoOf({ ...progress.scope, request: progress.request, turn }),
      [MEMO.startedAt]: new Date(progress.openedAtMs).toJSON(),
    },
    typedSearchAttributes: workflowInfo().typedSearchAttributes,
  })({ carried });
}
