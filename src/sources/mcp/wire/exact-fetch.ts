import { normalizeEncoding, TextDecoderStream } from '@exodus/bytes/encoding.js';
import { markNumbers, unmark } from '../../../json/number-marks.js';
import { typeOf } from '../../../net/http.js';
import { watchedFetch } from './fetch.js';

/** The `fetch` for the SDK's transports, which parse and write JSON themselves, and so see only marked numbers. */
export async function exactFetch(url: string | URL, init: RequestInit = {}, inSession = false): Promise<Response> {
  const body = typeof init.body === 'string' ? unmark(init.body) : init.body;
  const response = await watchedFetch(url, { ...init, body }, inSession);
  if (!response.ok || response.status === 202 || !response.body) return response;
  const { mediaType, charset } = typeOf({ headers: { 'content-type': response.headers.get('content-type') ?? '' } });
  // A stream of events is UTF-8 whatever its header says. Only its data is JSON, and an event's id may be all digits.
  const isStream = mediaType === 'text/event-stream';
  const decoder = new TextDecoderStream((!isStream && charset && normalizeEncoding(charset)) || 'utf-8');
  const marker = byWholeLines((text) =>
    isStream ? text.replace(/(?<=^|[\r\n])data:[^\r\n]*/g, markNumbers) : markNumbers(text),
  );
  return new Response(response.body.pipeThrough(decoder).pipeThrough(marker), response);
}

/** No string or number of JSON spans a line break, so whole lines can be changed as they come. */
function byWholeLines(change: (lines: string) => string): TransformStream<string, Uint8Array> {
  let rest = '';
  return new TransformStream({
    transform(chunk, controller) {
      const end = Math.max(chunk.lastIndexOf('\n'), chunk.lastIndexOf('\r')) + 1;
      if (end > 0) controller.enqueue(Buffer.from(change(rest + chunk.slice(0, end))));
      rest = end > 0 ? chunk.slice(end) : rest + chunk;
    },
    flush: (controller) => controller.enqueue(Buffer.from(change(rest))),
  });
}
