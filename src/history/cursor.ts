import { PawlError } from '../errors/errors.js';

/**
 * An event's place in its run: the execution, the event of Temporal's that it came from, and its place among those. An
 * operator's reset uses the same places again, so what follows one also has its time, which counts first.
 */
export type Position = readonly [segment: number, eventId: number, index: number, resetAtMs: number];

/**
 * How much of a reply's text a reader has had. The checksum tells whether the finished reply begins with it, and `turn`
 * is that of its turn's id.
 */
export type TextMark = readonly [activityId: number, attempt: number, length: number, checksum: number, turn: number];

export const BEGINNING: Position = [0, 0, 0, 0];

/** Live text has the position of the last recorded event before it, and then its mark. */
export function toCursor(position: Position, mark?: TextMark): string {
  return [...(position[3] > 0 ? position : position.slice(0, 3)), ...(mark ?? [])].join('.');
}

export function parseCursor(cursor: unknown): { position: Position; mark?: TextMark } {
  if (typeof cursor !== 'string' || !/^\d{1,15}(\.\d{1,15}){2,3}((\.\d{1,15}){5})?$/.test(cursor))
    throw new PawlError('invalid_argument', '"after" must be the cursor of one of this run’s events.');
  const numbers = cursor.split('.').map(Number);
  const mark = numbers.length > BEGINNING.length ? numbers.splice(-5) : [];
  const [segment = 0, eventId = 0, index = 0, resetAtMs = 0] = numbers;
  return {
    position: [segment, eventId, index, resetAtMs],
    mark: mark.length > 0 ? (mark as readonly number[] as TextMark) : undefined,
  };
}

export function isAfter(cursor: string, other: Position): boolean {
  const [a, b] = [parseCursor(cursor).position, other];
  return (a[3] - b[3] || a[0] - b[0] || a[1] - b[1] || a[2] - b[2]) > 0;
}
