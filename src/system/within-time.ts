import { addAbortListener } from 'node:events';

/** A longer delay makes Node's timers fire at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

interface Limits {
  timeoutMs?: number;
  timeoutError?(): Error;
  signal?: AbortSignal;
  /** How long the work has to finish once `signal` has aborted. */
  graceMs?: number;
}

/**
 * Races work against a time limit and a signal. Once either stops the work, it rejects with the reason, whether or not
 * the work heeds the signal that it is given.
 */
export async function withinTime<T>(
  work: (signal: AbortSignal) => Promise<T>,
  { timeoutMs, timeoutError = (): Error => tooSlow(timeoutMs), signal, graceMs }: Limits,
): Promise<T> {
  signal?.throwIfAborted();
  const stop = new AbortController();
  const timers: NodeJS.Timeout[] = [];
  const abandoned = new Promise<never>((_, reject) =>
    addAbortListener(stop.signal, () => {
      if (graceMs === undefined) reject(stop.signal.reason);
      else timers.push(setTimeout(reject, signal?.aborted ? graceMs : 0));
    }),
  );
  if (timeoutMs !== undefined)
    timers.push(setTimeout(() => stop.abort(timeoutError()), Math.min(timeoutMs, MAX_TIMER_MS)));
  const listener = signal && addAbortListener(signal, () => stop.abort(signal.reason));
  try {
    return await Promise.race([abandoned, work(stop.signal)]);
  } catch (error) {
    throw stop.signal.aborted ? stop.signal.reason : error;
  } finally {
    timers.forEach(clearTimeout);
    listener?.[Symbol.dispose]();
  }
}

export function tooSlow(timeoutMs: number | undefined): Error {
  return new DOMException(`It did not finish within ${timeoutMs} ms.`, 'TimeoutError');
}
