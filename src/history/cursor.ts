import { PawlError } from '../core/errors.js';

/** An event's place in its run: the execution, the event of Temporal's that it came from, and its place among those. */
export type Position = readonly [segment: number, eventId: number, index: number];

export function toCursor(position: Position): string {
  return position.join('.');
}

export function parseCursor(cursor: unknown): Position {
  const match = typeof cursor === 'string' ? /^(\d{1,15})\.(\d{1,15})\.(\d{1,15})$/.exec(cursor) : null;
  if (match) return [Number(match[1]), Number(match[2]), Number(match[3])];
  throw new PawlError('invalid_argument', '"after" must be the cursor of one of this run’s events.');
}

export function isAfter(cursor: string, other: Position): boolean {
  const [a, b] = [parseCursor(cursor), other];
  return (a[0] - b[0] || a[1] - b[1] || a[2] - b[2]) > 0;
}
