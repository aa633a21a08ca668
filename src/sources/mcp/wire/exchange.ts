import { AsyncLocalStorage } from 'node:async_hooks';
import { addAbortListener } from 'node:events';

/** One request and its answer. The SDK does not tell `fetch` which request it is serving, so `exchanges` does. */
export interface Exchange {
  /** Whether the request has been answered or given up. */
  isOver: boolean;
  /** Whether the latest stream has named an event, from which the SDK will resume it. */
  canResume: boolean;
  /** Aborts when the exchange's HTTP requests are of no more use. */
  streams: AbortSignal;
  /** Fails the request, unless it is over. */
  fail(reason: Error): void;
}

interface RequestOptions {
  signal: AbortSignal;
  onresumptiontoken(): void;
}

/** A stream that its server ends in this time leaves its socket fit for the next request. */
const LINGER_MS = 1_000;

export const exchanges = new AsyncLocalStorage<Exchange>();

/** Makes a request. If `signal` aborts before the answer, the server is told to stop. */
export async function exchange<T>(
  { signal, isStateless }: { signal: AbortSignal; isStateless: boolean },
  send: (options: RequestOptions) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const request = new AbortController();
  const streams = new AbortController();
  let failure: unknown;
  function fail(reason: unknown): void {
    if (current.isOver) return;
    current.isOver = true;
    failure = reason;
    request.abort('The client is no longer waiting.');
    // The stateless revision has no message that cancels a request over HTTP. Closing its stream does.
    if (isStateless) streams.abort();
  }
  function onresumptiontoken(): void {
    current.canResume = true;
  }
  const current: Exchange = { isOver: false, canResume: false, streams: streams.signal, fail };
  const listener = addAbortListener(signal, () => fail(signal.reason));
  try {
    return await exchanges.run(current, () => send({ signal: request.signal, onresumptiontoken }));
  } catch (error) {
    throw failure ?? error;
  } finally {
    current.isOver = true;
    listener[Symbol.dispose]();
    setTimeout(() => streams.abort(), LINGER_MS).unref();
  }
}
