import { jsonBytes } from './json.js';
import type { WindowMessage } from './messages.js';
import { type Cut, isSummary } from './window.js';

export interface CutLimits {
  /** The bytes of messages that would fill the window. */
  capacity: number;
  /** The most bytes to remove at once, as one request must summarise them. At least one step goes regardless. */
  readable: number;
}

/** A place where a cut may fall, with the bytes that it would keep after it and remove before it. */
interface Boundary {
  keepFrom: number;
  kept: number;
  removed: number;
}

/**
 * Chooses what a compaction removes, or gives `undefined` if nothing should go. It never parts a call from its result
 * or its reasoning. What the model has yet to see goes only if that alone does not fit, and the user's last words never.
 */
export function chooseCut(messages: readonly WindowMessage[], { capacity, readable }: CutLimits): Cut | undefined {
  const sizes = messages.map(jsonBytes);
  const request = messages.findLastIndex((message) => message.role === 'user' && message.origin === undefined);
  const requestBytes = sizes[request] ?? 0;
  const boundaries = boundariesOf(messages, sizes, request);
  const cutAt = ({ keepFrom }: Boundary): Cut => ({
    keepFrom,
    pinned: request >= 0 && request < keepFrom ? request : undefined,
  });
  const unanswered = messages.findLastIndex((message) => message.role !== 'user' || isSummary(message)) + 1;
  // Steering that follows results belongs to their step, as the model has seen neither.
  const endsInStep =
    unanswered === messages.length || (request < unanswered && messages[unanswered - 1]?.role === 'tool');
  const first = boundaries[0];
  const latest = boundaries.findLast(({ keepFrom }) => keepFrom <= unanswered - Number(endsInStep));
  const end =
    boundaries.find(({ keepFrom, kept, removed }) => keepFrom >= unanswered && removed > 0 && kept <= capacity) ??
    boundaries.at(-1);
  if (!first || !end || !latest) return undefined;

  // The older steps go first, until those that are left fill a quarter of the room beside the request.
  const ideal =
    boundaries.find((boundary) => boundary === latest || boundary.kept <= (capacity - requestBytes) / 4) ?? latest;
  const useful = boundaries.filter(({ keepFrom, removed }) => removed > 0 && keepFrom <= ideal.keepFrom);
  const chosen = useful.findLast(({ removed }) => removed <= readable) ?? useful[0];
  if (chosen) return cutAt(chosen);
  if (first.kept <= capacity) return undefined;

  // What is left is the request, and results that the model has not seen. They do not fit, so the larger goes.
  if (latest.removed > 0) return cutAt(latest);
  const isAnswered = request >= 0 && request < latest.keepFrom;
  if (isAnswered && requestBytes > end.removed)
    return { keepFrom: (isSummary(messages.at(-1)) ? end : latest).keepFrom };
  return end.removed > 0 ? cutAt(end) : undefined;
}

function boundariesOf(messages: readonly WindowMessage[], sizes: number[], request: number): Boundary[] {
  const boundaries: Boundary[] = [];
  let kept = sizes.reduce((sum, size) => sum + size, 0);
  let removed = 0;
  for (const [index, message] of messages.entries()) {
    if (message.role !== 'tool') boundaries.push({ keepFrom: index, kept, removed });
    kept -= sizes[index] ?? 0;
    // Replacing a summary with another gains nothing.
    if (index !== request && !isSummary(message)) removed += sizes[index] ?? 0;
  }
  const last = messages.at(-1);
  const awaitsAnswer = last?.role === 'user' && !isSummary(last);
  return awaitsAnswer ? boundaries : [...boundaries, { keepFrom: messages.length, kept, removed }];
}
