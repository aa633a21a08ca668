import { activityInfo, heartbeat, log } from '@temporalio/activity';
import type { LiveText } from '../core/protocol.js';
import { fits } from '../core/text.js';

const IDLE_BEAT_MS = 1_000;
const LATE_BEAT_MS = 5_000;
/** Each beat is a write to Temporal's database. */
const MIN_GAP_MS = 200;
const MAX_TAIL_LENGTH = 16_000;
const MAX_TAIL_BYTES = 60_000;

/** One activity's heartbeats. They are how a dead worker is noticed, a cancel arrives and live text travels. */
export class Pulse {
  private readonly idle = setInterval(() => this.beat(), IDLE_BEAT_MS);
  private due?: NodeJS.Timeout;
  private beatAtMs?: number;
  private readonly startedAtMs = performance.now();
  private text?: string;

  /** Sends the reply so far with the next beat, and brings that forward. */
  show(text: string): void {
    this.text = text;
    const waitMs = this.beatAtMs === undefined ? 0 : this.beatAtMs + MIN_GAP_MS - performance.now();
    this.due ??= setTimeout(() => this.beat(), Math.max(0, waitMs));
  }

  stop(): void {
    clearInterval(this.idle);
    clearTimeout(this.due);
  }

  private beat(): void {
    const gapMs = Math.round(performance.now() - (this.beatAtMs ?? this.startedAtMs));
    if (gapMs > LATE_BEAT_MS)
      log.warn(`The event loop was blocked for ${gapMs} ms. At ten seconds, Temporal takes the worker for dead.`);
    this.beatAtMs = performance.now();
    this.idle.refresh();
    clearTimeout(this.due);
    this.due = undefined;
    heartbeat(this.text === undefined ? undefined : toLiveText(this.text));
  }
}

function toLiveText(whole: string): LiveText {
  // Half of a character waits for the other.
  const end = whole.length - Number(/[\ud800-\udbff]/.test(whole.slice(-1)));
  let offset = Math.max(0, end - MAX_TAIL_LENGTH);
  while (!fits(whole.slice(offset, end), MAX_TAIL_BYTES)) offset = Math.ceil((offset + end) / 2);
  return { attempt: activityInfo().attempt, offset, text: whole.slice(offset, end) };
}
