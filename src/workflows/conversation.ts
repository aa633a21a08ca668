import { condition, isCancellation, log, setCurrentDetails, TemporalFailure } from '@temporalio/workflow';
import type { Ending, RecordedError } from '../core/result.js';
import { findStartFault, type RunStart, type TurnRequest } from '../core/start.js';
import { BETWEEN_TURNS } from './details.js';
import { describeFailure, isCancelled } from './failures.js';
import { announceTurn } from './records.js';
import { isDueBetweenTurns, rollOver } from './rollover.js';
import type { RunState } from './state.js';
import { type Opening, takeTurn } from './turn.js';

/** Runs turns in the order of their messages, until the conversation is closed or Temporal cancels it. */
export async function converse(run: RunState, first: Opening): Promise<Ending> {
  const { mailbox, progress } = run;
  // A rollover can fall within a turn or between two.
  if (progress.turn !== undefined) await mailbox.cancellable(() => takeTurn(run, first));
  for (;;) {
    await waitForTurn(run);
    if (isCancelled()) {
      for (const { turn } of mailbox.backlog.turns) mailbox.drop(turn, { status: 'cancelled' });
      return { status: 'cancelled' };
    }
    const [queued] = mailbox.backlog.turns;
    if (!queued && mailbox.backlog.isClosed) return { status: 'completed' };
    // The turn that ended the wait may have been cancelled in the instant since.
    if (!queued) continue;
    const start = queued.request && toStart(run, queued.turn, queued.request);
    const error = start && findRefusal(run, start);
    if (error) {
      mailbox.drop(queued.turn, { status: 'failed', error });
      continue;
    }
    mailbox.backlog.take(queued.key);
    if (start) run.startTurn(start);
    else progress.turn = queued.turn;
    announceTurn(queued.key, progress);
    await mailbox.cancellable(() => takeTurn(run, { start, resume: queued.resume }));
  }
}

/** Waits, with no timer, until there is a turn to take or nothing more to wait for. */
async function waitForTurn(run: RunState): Promise<void> {
  const { backlog } = run.mailbox;
  const isWanted = (): boolean => backlog.turns.length > 0 || backlog.isClosed;
  setCurrentDetails(BETWEEN_TURNS);
  try {
    await condition(() => isWanted() || isDueBetweenTurns(run));
    if (isDueBetweenTurns(run) && !isCancelled()) await rollOver(run).catch(putOff);
    await condition(isWanted);
  } catch (error) {
    if (!isCancellation(error)) throw error;
  }
}

/** A conversation outlives a rollover that fails. It is tried again after the next turn. */
function putOff(error: unknown): void {
  if (!(error instanceof TemporalFailure)) throw error;
  log.warn('Could not roll over', { errorType: describeFailure(error).code });
}

/** The user and the context hold until a message gives them. Other options are for one turn. */
function toStart({ progress: { scope } }: RunState, turn: string, request: TurnRequest): RunStart {
  return { user: scope.user, context: scope.context, ...request, agent: scope.agent, turn };
}

/** The client checks both before it sends, but anyone can send a signal. */
function findRefusal({ progress }: RunState, start: RunStart): RecordedError | undefined {
  if (start.user !== progress.scope.user) return { code: 'wrong_user', message: 'The conversation is another user’s.' };
  const fault = findStartFault(start);
  return fault === undefined ? undefined : { code: 'invalid_argument', message: `Cannot take the message: ${fault}.` };
}
