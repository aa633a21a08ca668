import { useEffect, useState } from 'preact/hooks';

/** One round of work. It gives the milliseconds until the next, or nothing if there is to be none. */
type Round = (signal: AbortSignal) => Promise<number | undefined>;

const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 8000;

/**
 * Repeats a round while the tab is visible, and starts over when `round` changes. A round that fails is tried again,
 * and its error is given until one succeeds.
 */
export function usePolling(round: Round): unknown {
  const [error, setError] = useState<unknown>();
  const isVisible = useIsVisible();

  useEffect(() => {
    const stop = new AbortController();
    let timer: number | undefined;
    async function run(retryMs: number): Promise<void> {
      try {
        const waitMs = await round(stop.signal);
        if (stop.signal.aborted) return;
        setError(undefined);
        if (waitMs !== undefined) timer = window.setTimeout(() => run(FIRST_RETRY_MS), waitMs);
      } catch (failure) {
        if (stop.signal.aborted) return;
        setError(failure);
        timer = window.setTimeout(() => run(Math.min(retryMs * 2, LAST_RETRY_MS)), retryMs);
      }
    }
    if (isVisible) void run(FIRST_RETRY_MS);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [round, isVisible]);

  return error;
}

function useIsVisible(): boolean {
  const [isVisible, setIsVisible] = useState(!document.hidden);
  useEffect(() => {
    const follow = (): void => setIsVisible(!document.hidden);
    document.addEventListener('visibilitychange', follow);
    return () => document.removeEventListener('visibilitychange', follow);
  }, []);
  return isVisible;
}
