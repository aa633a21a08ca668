import { addAbortListener } from 'node:events';

/** A longer delay makes Node's timers fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/**
 * Races work against a time limit and a signal. It rejects as soon as either stops the work, whether or not the work
 * heeds the signal that it is given.
 */
export async function withinTime<T>(
  work: (signal: AbortSignal) => Promise<T>,
  { timeoutMs, timeoutError, signal }: { timeoutMs: number; timeoutError: () => Error; signal?: AbortSignal },
): Promise<T> {
  signal?.throwIfAborted();
  const stop = new AbortController();
  const stopped = new Promise<never>((_, reject) => addAbortListener(stop.signal, () => reject(stop.signal.reason)));
  const timer = setTimeout(() => stop.abort(timeoutError()), Math.min(timeoutMs, MAX_TIMER_MS));
  const listener = signal && addAbortListener(signal, () => stop.abort(signal.reason));
  try {
    return await Promise.race([stopped, work(stop.signal)]);
  } finally {
    clearTimeout(timer);
    listener?.[Symbol.dispose]();
  }
}
