/** A run across its rollovers. Each execution is one segment, read from the store's archive or from Temporal. */
import type { Message } from '../core/messages.js';
import type { CarriedWindow } from '../core/protocol.js';
import type { ModelWindow } from '../core/window.js';
import { NAMES } from '../storage/run-store.js';
import type { Continuation } from './facts.js';
import type { HistorySource } from './source.js';
import { type PauseState, Timeline } from './timeline.js';

/** What the store keeps of a segment. Stored runs hold this shape, so changing it is a migration. */
export type Archive = Pick<Timeline, 'events' | 'transcript' | 'standIn'>;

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
export async function* earlierSegments(
  source: HistorySource,
  timeline: Timeline,
  from: number,
): AsyncGenerator<Archive> {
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
