import { setTimeout as sleep } from 'node:timers/promises';
import type { LiveText } from '../protocol/activities.js';
import type { DatedFact } from './facts.js';
import type { HistorySource } from './source.js';

export type Beat = { type: 'beat'; activityId: string; live: LiveText };

const MIN_POLL_MS = 60;
/** However many streams a process reads, it asks the server some 200 times a second at most. */
const POLL_MS_PER_READER = 5;
/** A model can think, or wait to be tried again, for minutes. */
const QUIET = { afterMs: 5_000, pollMs: 500 };

let readers = 0;

/** Passes on facts. While the next is awaited and `writer` names an activity, it gives that activity's heartbeats too. */
export async function* withBeats(
  facts: AsyncIterator<DatedFact>,
  source: HistorySource,
  writer: () => string | undefined,
): AsyncGenerator<DatedFact | Beat> {
  for (;;) {
    const next = facts.next();
    const activityId = writer();
    if (activityId !== undefined) yield* beatsUntil(next, source, activityId);
    const { done, value } = await next;
    if (done) return;
    yield value;
  }
}

async function* beatsUntil(next: Promise<unknown>, source: HistorySource, activityId: string): AsyncGenerator<Beat> {
  const arrival = new AbortController();
  const arrive = (): void => arrival.abort();
  // This also keeps a failure from going unhandled if the reader leaves.
  next.then(arrive, arrive);
  const { signal } = arrival;
  let latest = { length: 0, atMs: Date.now() };
  while (!signal.aborted) {
    const isQuiet = Date.now() - latest.atMs > QUIET.afterMs;
    const live = await poll(source, activityId, isQuiet ? QUIET.pollMs : MIN_POLL_MS, signal);
    if (!live || signal.aborted) continue;
    const length = live.offset + live.text.length;
    if (length !== latest.length) latest = { length, atMs: Date.now() };
    yield { type: 'beat', activityId, live };
  }
}

/** It gives nothing if it fails. The wait for history meets any lasting fault, and reports it. */
async function poll(
  source: HistorySource,
  activityId: string,
  waitMs: number,
  signal: AbortSignal,
): Promise<LiveText | undefined> {
  readers++;
  try {
    await sleep(Math.max(waitMs, readers * POLL_MS_PER_READER), undefined, { signal });
    return await source.until(signal).heartbeatOf<LiveText>(activityId);
  } catch {
    return undefined;
  } finally {
    readers--;
  }
}
