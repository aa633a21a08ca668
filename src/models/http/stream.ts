import { isObject } from '../../core/json.js';
import { Failure, reportedFailure } from './failure.js';

/** Takes a stream's events in order. */
export interface EventSink {
  take(event: object): void;
  /** Whether the reply's terminal event has arrived. */
  readonly ended: boolean;
  /** Whether events may follow the terminal one, as usage does in Chat Completions. */
  readonly hasTrailer?: boolean;
}

/** Chat Completions wraps each token in some 300 bytes, so a reply of 128,000 tokens takes about 40 MB. */
const MAX_STREAM_BYTES = 64 * 1024 * 1024;
/** After the last event the response is read to its end, so that the connection can be used again, but not for long. */
const LINGER_MS = 500;

/**
 * Sends a request and feeds its events to `sink`, within a deadline for silence and a limit on size. It reads bytes,
 * not the SDKs' event streams, which hide keep-alive pings, buffer without limit and end quietly when cut short.
 */
export async function readStream(
  send: (signal: AbortSignal) => Promise<Response>,
  sink: EventSink,
  { signal, idleTimeoutMs, onEvent }: { signal: AbortSignal; idleTimeoutMs: number; onEvent(): void },
): Promise<void> {
  signal.throwIfAborted();
  const attempt = new AbortController();
  const stopped = new Promise<never>((_, reject) => {
    attempt.signal.addEventListener('abort', () => reject(attempt.signal.reason));
  });
  const cancel = (): void => attempt.abort(signal.reason);
  const giveUp = (): void =>
    attempt.abort(new Failure('model_unavailable', `it was silent for ${idleTimeoutMs} ms`, { isSilence: true }));
  const idle = setTimeout(giveUp, idleTimeoutMs);
  let linger: NodeJS.Timeout | undefined;
  signal.addEventListener('abort', cancel);

  async function read(): Promise<void> {
    const response = await send(attempt.signal);
    idle.refresh();
    for await (const data of dataOf(response, () => idle.refresh())) {
      if (linger) continue;
      const done = data.startsWith('[DONE]');
      if (!done) sink.take(parseEvent(data));
      onEvent();
      if (done || (sink.ended && !sink.hasTrailer)) linger = setTimeout(cancel, LINGER_MS);
    }
  }

  try {
    // A client that is still fetching its credentials ignores the signal, hence the race.
    await Promise.race([stopped, read()]);
  } catch (error) {
    attempt.abort();
    if (!linger) throw error;
  } finally {
    clearTimeout(idle);
    clearTimeout(linger);
    signal.removeEventListener('abort', cancel);
  }
  if (!sink.ended) throw new Failure('model_unavailable', 'its stream ended before the reply did');
}

/** Importing again is slow under a loader such as tsx, which is asked each time. */
let streaming: typeof import('@anthropic-ai/sdk/core/streaming') | undefined;

/** Yields the data of each server-sent event, and calls `onBytes` whenever anything at all arrives. */
async function* dataOf(response: Response, onBytes: () => void): AsyncGenerator<string> {
  async function* bounded(): AsyncGenerator<Uint8Array> {
    let bytes = 0;
    for await (const chunk of response.body ?? []) {
      onBytes();
      bytes += chunk.length;
      if (bytes > MAX_STREAM_BYTES) {
        throw new Failure('model_rejected', `its stream passed ${MAX_STREAM_BYTES} bytes; set "maxOutputTokens"`);
      }
      yield chunk;
    }
  }

  // Only this SDK makes its event parser public. The module is small, and knows nothing of any one provider.
  streaming ??= await import('@anthropic-ai/sdk/core/streaming');
  const { Stream } = streaming;
  let empty = true;
  for await (const { data } of Stream.rawEvents(new Response(bounded()))) {
    empty = false;
    if (data.trim()) yield data;
  }
  const type = response.headers.get('content-type') ?? '';
  if (empty && /html|json/.test(type)) {
    throw new Failure('model_rejected', `it answered with ${type}, not a stream, so the base URL may be wrong`);
  }
}

function parseEvent(data: string): object {
  let event: unknown;
  try {
    event = JSON.parse(data);
  } catch {
    // The parser's message is dropped, as it quotes a few characters of the data, which redaction would not match.
  }
  if (!isObject(event)) throw new Failure('model_unavailable', 'its stream held an event that is not a JSON object');
  if (event.error || event.type === 'error') throw reportedFailure(event);
  return event;
}
