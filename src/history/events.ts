import { PawlError } from '../core/errors.js';
import type { RunEvent } from '../core/events.js';
import { type Beat, withBeats } from './beats.js';
import { BEGINNING, isAfter, parseCursor } from './cursor.js';
import { describeClose, readFacts } from './facts.js';
import { TextReader } from './live-text.js';
import { earlierSegments } from './segments.js';
import { type HistorySource, timeOf } from './source.js';
import { Timeline } from './timeline.js';

export interface EventQuery {
  after?: string;
  /** Keeps to one turn of a conversation. */
  turn?: string;
  /** Whether to wait for new events, up to the last. */
  follow: boolean;
  /** Whether to poll for the text of a reply that is being written. */
  isLive: boolean;
}

/** A run's events after a cursor, with live text among them. */
export async function* readEvents(latest: HistorySource, query: EventQuery): AsyncGenerator<RunEvent> {
  const { position, mark } = query.after === undefined ? { position: BEGINNING } : parseCursor(query.after);
  const text = new TextReader(position, mark);
  for await (const item of readRecorded(latest, query)) {
    if (item.type !== 'beat') yield* text.upTo(item);
    else yield* text.fromBeat(item.activityId, item.live, { at: new Date().toJSON(), ...item.stamp });
  }
}

async function* readRecorded(
  latest: HistorySource,
  { after: cursor, turn, follow, isLive }: EventQuery,
): AsyncGenerator<RunEvent | (Beat & { stamp: { turn?: string } })> {
  let after = cursor === undefined ? BEGINNING : parseCursor(cursor).position;
  let notBefore = '';
  let hasEnded = false;
  const isWanted = (about: { turn?: string }): boolean => turn === undefined || about.turn === turn;
  function unseen(events: RunEvent[]): RunEvent[] {
    const wanted = events.filter(isWanted);
    hasEnded ||= turn !== undefined && wanted.at(-1)?.type === 'finished';
    return wanted.filter((event) => isAfter(event.cursor, after) && event.at >= notBefore);
  }

  // Each round reads the latest execution, not the next, which a slow reader may find deleted.
  for (let goesOn = true; goesOn; ) {
    goesOn = false;
    const timeline = new Timeline();
    const writer = (): string | undefined => (isLive && isWanted(timeline) ? timeline.writer : undefined);
    for await (const fact of withBeats(readFacts(latest, { follow }), latest, writer)) {
      if (fact.type === 'beat') {
        yield { ...fact, stamp: timeline.turn === undefined ? {} : { turn: timeline.turn } };
        continue;
      }
      if (fact.type === 'closed' && (await hasSuccessor(latest, fact.at))) {
        [after, notBefore, goesOn] = [BEGINNING, fact.at, true];
        break;
      }
      const events = timeline.apply(fact);
      if (fact.type === 'continued') {
        const from = turn === undefined ? 0 : (timeline.backlog.segmentOf(turn) ?? timeline.segment);
        for await (const earlier of earlierSegments(latest, timeline, Math.max(from, after[0]))) {
          yield* unseen(earlier.events);
          if (hasEnded) return;
        }
        if (turn !== undefined && from < timeline.segment && !timeline.isUnfinished(turn)) throw gone(latest, turn);
      }
      yield* unseen(events);
      if (hasEnded || timeline.isOver) return;
      if (fact.type !== 'rolledOver') continue;
      goesOn = true;
      if (after[0] <= timeline.segment) after = [timeline.segment + 1, 0, 0];
    }
  }
}

/** An operator's reset terminates an execution and puts another in its place, with a copy of its early history. */
async function hasSuccessor(latest: HistorySource, closedAt: string): Promise<boolean> {
  for await (const event of latest.backward()) return timeOf(event) !== closedAt || !describeClose(event);
  return false;
}

function gone({ execution }: HistorySource, turn: string): PawlError {
  return new PawlError(
    'unknown_run',
    `Turn "${turn}" of "${execution.workflowId}" has ended, and Temporal has since deleted its record. ` +
      'To keep old turns, give the workers a store.',
  );
}
