/** A run across its rollovers. Each execution is one segment, read from the store's archive or from Temporal. */
import type { RunEvent } from '../core/events.js';
import type { Message } from '../core/messages.js';
import type { CarriedWindow } from '../core/protocol.js';
import type { ModelWindow } from '../core/window.js';
import { NAMES } from '../storage/run-store.js';
import { isAfter, type Position, parseCursor } from './cursor.js';
import { type Continuation, describeAbruptEnd, readFacts } from './facts.js';
import { type HistorySource, timeOf } from './source.js';
import { type PauseState, Timeline } from './timeline.js';

/** What the store keeps of a segment. Stored runs hold this shape, so changing it is a migration. */
export type Archive = Pick<Timeline, 'events' | 'transcript' | 'standIn'>;

const BEGINNING: Position = [0, 0, 0];

/** A run's events after a cursor, and then new ones as they happen, up to `finished`. */
export async function* readEvents(latest: HistorySource, cursor?: string): AsyncGenerator<RunEvent> {
  let after = cursor === undefined ? BEGINNING : parseCursor(cursor);
  let notBefore = '';
  const isUnseen = (event: RunEvent): boolean => isAfter(event.cursor, after) && event.at >= notBefore;
  // Each round reads the latest execution, not the next, which a slow reader may find deleted.
  for (;;) {
    const timeline = new Timeline();
    for await (const fact of readFacts(latest, { follow: true })) {
      if (fact.type === 'closed' && (await hasSuccessor(latest, fact.at))) {
        [after, notBefore] = [BEGINNING, fact.at];
        break;
      }
      const events = timeline.apply(fact);
      if (fact.type === 'continued') {
        for await (const earlier of earlierSegments(latest, timeline, after[0])) yield* earlier.events.filter(isUnseen);
      }
      yield* events.filter(isUnseen);
      if (timeline.result) return;
      if (fact.type === 'rolledOver' && after[0] <= timeline.segment) after = [timeline.segment + 1, 0, 0];
    }
  }
}

/** An operator's reset terminates an execution and puts another in its place, with a copy of its early history. */
async function hasSuccessor(latest: HistorySource, closedAt: string): Promise<boolean> {
  for await (const event of latest.backward()) return timeOf(event) !== closedAt || !describeAbruptEnd(event);
  return false;
}

export async function readTranscript(latest: HistorySource): Promise<Message[]> {
  const timeline = await Timeline.read(latest);
  const parts: Message[][] = [];
  for await (const { transcript } of earlierSegments(latest, timeline, 0)) parts.push(transcript);
  return [...parts, timeline.transcript].flat();
}

/** How a pause of an earlier segment ended. */
export async function findEarlierPause(
  source: HistorySource,
  timeline: Timeline,
  id: string,
): Promise<PauseState | undefined> {
  for await (const { events } of earlierSegments(source, timeline, 0)) {
    const resumed = events.find((event) => event.type === 'resumed' && event.pause.id === id);
    if (resumed?.type === 'resumed') return { pause: resumed.pause, resolution: resumed };
  }
  return undefined;
}

export async function loadWindow(source: HistorySource, { hash, content }: CarriedWindow): Promise<ModelWindow> {
  return content ?? source.store.readJson(NAMES.window(hash));
}

/** The segments from number `from` up to the timeline's own, oldest first. */
async function* earlierSegments(source: HistorySource, timeline: Timeline, from: number): AsyncGenerator<Archive> {
  const { continuation, segment } = timeline;
  if (!continuation) return;
  const { archivedFrom } = continuation.carried.progress;
  // Temporal is asked for what was never archived, and for everything if this process has no store.
  const temporalUpTo = source.store.exists ? archivedFrom : segment;
  const retained = from < temporalUpTo ? await findRetained(source, continuation, from) : undefined;

  let isAfterGap = false;
  for (let index = from; index < segment; index++) {
    const execution = index < temporalUpTo ? retained?.get(index) : undefined;
    if (!execution && index < archivedFrom) {
      isAfterGap = true;
      continue;
    }
    const name = NAMES.archive(continuation.firstRunId, index);
    const earlier = await (execution ? Timeline.read(execution) : source.store.readJson<Archive>(name));
    if (isAfterGap && earlier.standIn) yield earlier.standIn;
    isAfterGap = false;
    yield earlier;
  }
  if (isAfterGap && timeline.standIn) yield timeline.standIn;
}

/** Follows each execution's link to the one before, back to segment `from` or to one that has been deleted. */
async function findRetained(
  source: HistorySource,
  opening: Continuation,
  from: number,
): Promise<Map<number, HistorySource>> {
  const retained = new Map<number, HistorySource>();
  let runId: string | null | undefined = opening.previousRunId;
  for (let index = opening.carried.progress.segment - 1; runId && index >= from; index--) {
    const execution = source.of(runId);
    const first = await execution.firstEvent();
    if (first) retained.set(index, execution);
    runId = first?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId;
  }
  return retained;
}
