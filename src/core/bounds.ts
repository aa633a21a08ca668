/**
 * Sizes are bytes of JSON. They are chosen together so that every payload stays below Temporal's 2 MiB, past which
 * an activity runs again or a workflow stalls. The largest sums are input + preamble, reply + results, and a call's
 * arguments + an answer.
 */

export const MAX_INPUT_BYTES = 1_000_000;
export const MAX_CONTEXT_BYTES = 16 * 1024;
export const MAX_PREAMBLE_BYTES = 750_000;
export const MAX_REPLY_BYTES = 1_250_000;
export const MAX_ARGUMENT_BYTES = 1_000_000;
export const MAX_ANSWER_BYTES = 500_000;
export const MAX_ERROR_BYTES = 2_000;

export const MAX_TOOLS = 128;
export const MAX_CALLS_PER_REPLY = 128;
export const MAX_NAME_LENGTH = 128;
/** Far deeper JSON would overflow the stack of whatever serialised it next. */
export const MAX_DEPTH = 64;

const MAX_RESULT_BYTES = 100_000;
const MAX_RESULT_BYTES_PER_REPLY = 512_000;

/** The room for each result, when one reply makes this many calls. */
export function resultBytesFor(calls: number): number {
  return Math.min(MAX_RESULT_BYTES, Math.floor(MAX_RESULT_BYTES_PER_REPLY / Math.min(calls, MAX_CALLS_PER_REPLY)));
}

/** Ten years. Temporal's timers hold longer, but a larger number is a mistaken unit. */
export const MAX_WAIT_MS = 10 * 365 * 24 * 3_600_000;
