/** Follows one execution's history by long poll, and by plain requests while the server has no room for long polls. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isBusy, isOutage } from './grpc.js';
import { firstSightings, type HistoryEvent, mayBeUnrecorded } from './long-poll.js';

/** New events, oldest first. */
interface EventBatch {
  events: HistoryEvent[];
  isLast: boolean;
}

export interface Polls {
  /** Waits for the page that follows those it has given, and may repeat events. */
  long(): Promise<EventBatch>;
  /** Gives at once what has come after an event. */
  plain(afterId: number): Promise<EventBatch>;
}

/** The gap before a long poll that was refused is tried again. */
const REFUSAL_GAP_MS = { first: 1_000, max: 10_000 };
/** The gap between plain polls, which grows while nothing happens. */
const PLAIN_GAP_MS = { first: 100, max: 2_000 };
/** However many quiet runs a process waits for, it looks at some 200 a second at most. */
const GAP_MS_PER_POLLER = 5;
/** A user's own connection retries a refusal for 40 seconds before it tells of it, so plain polls go on for longer. */
const PLAIN_POLLING_MS = 60_000;

let plainPollers = 0;

type Outcome = { from: keyof Polls } & ({ news: EventBatch } | { error: unknown });

/** Gives each event once. The caller aborts `signal` when it leaves, which ends the polls that are under way. */
export async function* tail(polls: Polls, signal: AbortSignal): AsyncGenerator<HistoryEvent> {
  const isNew = firstSightings();
  const underWay: { [From in keyof Polls]?: Promise<Outcome> } = {};
  let [recordedUpTo, refusals, quietPolls, plainUntilMs] = [0, 0, 0, 0];

  async function pollLong(): Promise<EventBatch> {
    if (refusals > 0) await backOff(REFUSAL_GAP_MS, refusals - 1, signal);
    return polls.long();
  }

  async function pollPlain(): Promise<EventBatch> {
    const max = Math.max(PLAIN_GAP_MS.max, ++plainPollers * GAP_MS_PER_POLLER);
    try {
      await backOff({ ...PLAIN_GAP_MS, max }, quietPolls++, signal);
      return await polls.plain(recordedUpTo);
    } finally {
      plainPollers--;
    }
  }

  for (;;) {
    underWay.long ??= settle('long', pollLong());
    if (Date.now() < plainUntilMs) underWay.plain ??= settle('plain', pollPlain());
    const outcome = await Promise.race(Object.values(underWay));
    delete underWay[outcome.from];
    signal.throwIfAborted();
    if ('error' in outcome) {
      const { from, error } = outcome;
      // The long poll meets an outage too, and decides how long to bear it.
      if (!isBusy(error) && !(from === 'plain' && isOutage(error))) throw error;
      if (from === 'long') [refusals, plainUntilMs] = [refusals + 1, Date.now() + PLAIN_POLLING_MS];
      continue;
    }
    if (outcome.from === 'long') refusals = 0;
    for (const event of outcome.news.events.filter(isNew)) {
      quietPolls = 0;
      if (!mayBeUnrecorded(event)) recordedUpTo = Number(event.eventId);
      yield event;
    }
    if (outcome.news.isLast) return;
  }
}

/** A poll can fail while the reader is busy with an event, or has left, so its failure is kept as a value. */
function settle(from: keyof Polls, poll: Promise<EventBatch>): Promise<Outcome> {
  return poll.then(
    (news) => ({ from, news }),
    (error: unknown) => ({ from, error }),
  );
}

/** The jitter keeps waits that were refused together from coming back together. */
function backOff({ first, max }: { first: number; max: number }, times: number, signal: AbortSignal): Promise<void> {
  return sleep(Math.min(first * 1.5 ** times, max) * (0.75 + Math.random() / 2), undefined, { signal });
}
