import { findNodeAtLocation, type Node, parseTree } from 'jsonc-parser';
import { isObject } from '../../json/values.js';
import { argumentText } from '../arguments.js';
import { Failure, isError, parseIfJson, reportedFailure } from '../failure.js';
import type { ArgumentsAt, Fragment, ReplyReader } from '../formats/format.js';

/** Chat Completions wraps each token in some 300 bytes, so a reply of 128,000 tokens takes about 40 MB. */
const MAX_STREAM_BYTES = 64 * 1024 * 1024;
/** After the last event the response is read to its end, so that the connection can be used again, but not for long. */
const LINGER_MS = 500;
/** This much of a response is kept, in case it is an error and not a stream. */
const MAX_HEAD_BYTES = 64 * 1024;

interface StreamOptions {
  signal: AbortSignal;
  /** Called whenever anything at all arrives, even a keep-alive ping. */
  onProgress(): void;
  onFragment(fragment: Fragment): void;
}

/**
 * Sends a request and feeds its events to `reader`, within a limit on size. It reads bytes, not the SDKs' event
 * streams, which hide keep-alive pings, buffer without limit and end quietly when cut short.
 */
export async function readStream(
  send: (signal: AbortSignal) => Promise<Response>,
  reader: ReplyReader,
  { signal, onProgress, onFragment }: StreamOptions,
): Promise<void> {
  signal.throwIfAborted();
  const attempt = new AbortController();
  const stopped = new Promise<never>((_, reject) => {
    attempt.signal.addEventListener('abort', () => reject(attempt.signal.reason));
  });
  const cancel = (): void => attempt.abort(signal.reason);
  let linger: NodeJS.Timeout | undefined;
  signal.addEventListener('abort', cancel);

  async function read(): Promise<void> {
    const response = await send(attempt.signal);
    onProgress();
    for await (const data of dataOf(response, onProgress)) {
      if (linger) continue;
      const done = data.startsWith('[DONE]');
      const fragment = done ? undefined : reader.take(parseEvent(data), argumentsIn(data));
      if (fragment) onFragment(fragment);
      if (done || (reader.ended && !reader.hasTrailer)) linger = setTimeout(cancel, LINGER_MS);
    }
  }

  try {
    // A client that is still fetching its credentials ignores the signal, hence the race.
    await Promise.race([stopped, read()]);
  } catch (error) {
    attempt.abort();
    if (!linger) throw error;
  } finally {
    clearTimeout(linger);
    signal.removeEventListener('abort', cancel);
  }
  if (!reader.ended) throw new Failure('model_unavailable', 'its stream ended before the reply did');
}

/** Importing again is slow under a loader such as tsx, which is asked each time. */
let streaming: typeof import('@anthropic-ai/sdk/core/streaming') | undefined;

/** Yields the data of each server-sent event, and calls `onBytes` whenever anything at all arrives. */
async function* dataOf(response: Response, onBytes: () => void): AsyncGenerator<string> {
  const head: Uint8Array[] = [];
  async function* bounded(): AsyncGenerator<Uint8Array> {
    let bytes = 0;
    for await (const chunk of response.body ?? []) {
      onBytes();
      if (bytes < MAX_HEAD_BYTES) head.push(chunk);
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
  for await (const { event, data } of Stream.rawEvents(new Response(bounded()))) {
    empty = false;
    if (event === 'error') throw reportedFailure(parseIfJson(data));
    if (data.trim()) yield data;
  }
  if (!empty) return;
  // A gateway that has already sent its 200 can report an error only in the body.
  const body = parseIfJson(Buffer.concat(head).toString());
  if (isError(body)) throw reportedFailure(body);
  const type = response.headers.get('content-type') ?? '';
  if (/html|json/.test(type)) {
    throw new Failure('model_rejected', `it answered with ${type}, not a stream, so the base URL may be wrong`);
  }
}

function parseEvent(data: string): object {
  const event = parseIfJson(data);
  if (!isObject(event)) throw new Failure('model_unavailable', 'its stream held an event that is not a JSON object');
  if (isError(event)) throw reportedFailure(event);
  return event;
}

function argumentsIn(data: string): ArgumentsAt {
  let tree: Node | undefined;
  return (sent, path) => {
    if (!isObject(sent)) return argumentText(sent);
    tree ??= parseTree(data);
    const node = tree && findNodeAtLocation(tree, path);
    return node ? data.slice(node.offset, node.offset + node.length) : argumentText(sent);
  };
}
