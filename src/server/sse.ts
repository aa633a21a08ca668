import type { Context } from 'hono';
import { type SSEMessage, streamSSE } from 'hono/streaming';
import type { Env } from './api.js';
import { type HttpError, toHttpError } from './errors.js';

/** Well within the minute after which proxies drop a silent connection. */
const KEEP_ALIVE_MS = 15_000;

interface Source {
  /** `signal` aborts when the reader leaves or the server closes. */
  messages(signal: AbortSignal): AsyncIterable<SSEMessage>;
  /** The last message after a failure, as the status has been sent by then. */
  failure(error: HttpError): SSEMessage | undefined;
}

export function respondWithEvents(c: Context<Env>, source: Source): Response {
  // Hono answers HEAD by dropping the body of a GET, and nothing would then end the source.
  if (c.req.method === 'HEAD') return c.body(null, 200, { 'Content-Type': 'text/event-stream' });
  c.header('X-Accel-Buffering', 'no');
  return streamSSE(c, async (stream) => {
    const left = new AbortController();
    const request = c.req.raw.signal;
    // A host tells of a reader's leaving either by cancelling the body or by aborting the request.
    stream.onAbort(() => left.abort());
    request.addEventListener('abort', () => stream.abort());
    if (request.aborted) return;

    const comment = (): Promise<unknown> => stream.write(': keep-alive\n\n');
    const keepAlive = setInterval(comment, KEEP_ALIVE_MS);
    try {
      await comment();
      const signal = AbortSignal.any([c.var.access.signal, left.signal]);
      for await (const message of source.messages(signal)) await stream.writeSSE(message);
    } catch (error) {
      const last = stream.aborted ? undefined : source.failure(toHttpError(error));
      if (last) await stream.writeSSE(last);
    } finally {
      clearInterval(keepAlive);
    }
  });
}
