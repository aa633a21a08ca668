import { setTimeout as sleep } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import type { RunEvent } from '../core/events.js';
import type { LiveText } from '../protocol/activities.js';
import { type Position, parseCursor, type TextMark, toCursor } from './cursor.js';
import type { DatedFact } from './facts.js';
import type { HistorySource } from './source.js';

const NOTHING: TextMark = [0, 0, 0, 0, 0];

type Stamp = Pick<RunEvent, 'at' | 'turn'>;

/**
 * Puts text events between one reader's recorded ones. Whatever beats it catches or misses, the deltas since the last
 * reply or reset add up to the next reply's text. All that it knows is in the cursor of its latest event.
 */
export class TextReader {
  constructor(
    private position: Position,
    private mark: TextMark = NOTHING,
  ) {}

  /** What a heartbeat of the activity adds. If there is a gap before its text, the rest must wait for the reply. */
  fromBeat(activityId: string, { attempt, offset, text }: LiveText, stamp: Stamp): RunEvent[] {
    const isSameAttempt = this.mark[0] === Number(activityId) && this.mark[1] === attempt;
    const resets = isSameAttempt ? [] : this.reset(stamp);
    const [, , length, checksum, turn] = this.mark;
    this.mark = [Number(activityId), attempt, length, checksum, turn];
    return offset > length ? resets : [...resets, ...this.add(text.slice(length - offset), stamp)];
  }

  /** A recorded event, after whatever must come before it. */
  upTo(event: RunEvent): RunEvent[] {
    if (this.isAside(event)) {
      this.position = parseCursor(event.cursor).position;
      return [{ ...event, cursor: toCursor(this.position, this.mark) }];
    }
    const stamp = { at: event.at, ...(event.turn !== undefined && { turn: event.turn }) };
    const isReply = event.type === 'model_reply';
    const before = isReply && event.streamed ? this.complete(event.text, stamp) : this.reset(stamp);
    this.position = parseCursor(event.cursor).position;
    this.mark = NOTHING;
    return [...before, event];
  }

  /** A turn that was waiting can be cancelled in the middle of another's reply, whose text still stands. */
  private isAside(event: RunEvent): boolean {
    const [, , length, , turn] = this.mark;
    return event.type === 'finished' && length > 0 && checksumOf(event.turn) !== turn;
  }

  private complete(text: string, stamp: Stamp): RunEvent[] {
    const [, , length, checksum] = this.mark;
    const resets = length <= text.length && checksumOf(text.slice(0, length)) === checksum ? [] : this.reset(stamp);
    return [...resets, ...this.add(text.slice(this.mark[2]), stamp)];
  }

  private add(text: string, stamp: Stamp): RunEvent[] {
    if (text === '') return [];
    const [activityId, attempt, length, checksum] = this.mark;
    this.mark = [activityId, attempt, length + text.length, checksumOf(text, checksum), checksumOf(stamp.turn)];
    return [{ cursor: toCursor(this.position, this.mark), ...stamp, type: 'text_delta', text }];
  }

  private reset(stamp: Stamp): RunEvent[] {
    if (this.mark[2] === 0) return [];
    this.mark = NOTHING;
    return [{ cursor: toCursor(this.position, NOTHING), ...stamp, type: 'text_reset' }];
  }
}

function checksumOf(text = '', before = 0): number {
  return text === '' ? before : crc32(Buffer.from(text, 'utf16le'), before % 2 ** 32);
}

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

/** Reads one heartbeat, and gives nothing if that fails. The wait for history meets any lasting fault, and reports it. */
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
