import { jsonBytes } from './json.js';
import type { WindowMessage } from './messages.js';
import type { Cut } from './window.js';

export interface CutLimits {
  /** The bytes of messages that would fill the window. */
  capacity: number;
  /** The most bytes to remove at once, as one request must summarise them. At least one step goes regardless. */
  readable: number;
}

/**
 * Chooses what a compaction removes, or gives `undefined` if nothing is worth removing. It never parts a call from
 * its result or its reasoning, and never removes a message of the user's that the model has yet to answer.
 */
export function chooseCut(messages: readonly WindowMessage[], { capacity, readable }: CutLimits): Cut | undefined {
  const sizes = messages.map(jsonBytes);
  const request = messages.findLastIndex((message) => message.role === 'user' && message.origin === undefined);
  const pinned = request >= 0 && (sizes[request] ?? 0) <= capacity / 2 ? request : undefined;
  const room = capacity - (sizes[pinned ?? -1] ?? 0);

  const boundaries = boundariesOf(messages, sizes, pinned);
  const latestStep = boundaries.findLast(({ keepFrom }) => keepFrom < messages.length);
  // A quarter of the room stays as it is. The latest step may take half, since the model has not seen its results.
  const ideal =
    boundaries.find((boundary) => boundary.kept <= (boundary === latestStep ? room / 2 : room / 4)) ??
    boundaries.at(-1);
  const useful = boundaries.filter(({ keepFrom, removed }) => removed > 0 && keepFrom <= (ideal?.keepFrom ?? 0));
  const chosen = useful.findLast(({ removed }) => removed <= readable) ?? useful[0];
  if (!chosen) return undefined;
  return { keepFrom: chosen.keepFrom, pinned: pinned !== undefined && pinned < chosen.keepFrom ? pinned : undefined };
}

/** The places where a cut may fall, each with the bytes that it would keep after it and remove before it. */
function boundariesOf(
  messages: readonly WindowMessage[],
  sizes: number[],
  pinned: number | undefined,
): { keepFrom: number; kept: number; removed: number }[] {
  const boundaries = [];
  let kept = sizes.reduce((sum, size) => sum + size, 0);
  let removed = 0;
  for (const [index, message] of messages.entries()) {
    if (message.role !== 'tool') boundaries.push({ keepFrom: index, kept, removed });
    kept -= sizes[index] ?? 0;
    // Replacing a summary with another gains nothing.
    if (index !== pinned && !isSummary(message)) removed += sizes[index] ?? 0;
  }
  const last = messages.at(-1);
  const awaitsAnswer = last?.role === 'user' && !isSummary(last);
  return awaitsAnswer ? boundaries : [...boundaries, { keepFrom: messages.length, kept, removed }];
}

export function isSummary(message: WindowMessage | undefined): boolean {
  return message?.role === 'user' && message.origin === 'summary';
}
