import { crc32 } from 'node:zlib';
import type { RunEvent } from '../core/events.js';
import type { LiveText } from '../protocol/activities.js';
import { type Position, parseCursor, type TextMark, toCursor } from './cursor.js';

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
