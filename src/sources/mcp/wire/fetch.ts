import { normalizeEncoding, TextDecoderStream } from '@exodus/bytes/encoding.js';
import { messageOf } from '../../../errors/errors.js';
import { markNumbers, unmark } from '../../../json/number-marks.js';
import { isObject } from '../../../json/values.js';
import { retryAfterMs, typeOf } from '../../../net/http.js';
import { decodeText } from '../../../text/decode.js';
import { NoEffectError } from '../../../tools/public.js';
import { MAX_MESSAGE_BYTES } from '../bounds.js';
import { StatusError } from '../failures.js';
import { type Exchange, exchanges } from './exchange.js';

type Dispatcher = NonNullable<RequestInit['dispatcher']>;

/** A blank line ends an event, with any of the three line breaks. */
const EVENT_ENDS = ['\n\n', '\n\r\n', '\r\r'];
/** The codes of failures that end a request before it has a connection to be written to. */
const CONNECT_CODES = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT|^UNABLE_TO_VERIFY/;

/**
 * Node's `fetch` gives up after five silent minutes, whatever a tool's `timeoutMs`. This lifts those limits, and still
 * goes through the process's own dispatcher, which may be a proxy.
 */
const patient: Pick<Dispatcher, 'dispatch'> = {
  dispatch(options, handler) {
    const shared: Dispatcher = Reflect.get(globalThis, Symbol.for('undici.globalDispatcher.1'));
    return shared.dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler);
  },
};

/**
 * The `fetch` for the SDK's transports, which parse and write JSON themselves, and so see only marked numbers.
 * `inSession` is for SSE, whose messages all belong to a session and have no header that says so.
 */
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
  let partial = '';
  return new TransformStream({
    transform(chunk, controller) {
      const end = Math.max(chunk.lastIndexOf('\n'), chunk.lastIndexOf('\r')) + 1;
      if (end > 0) controller.enqueue(Buffer.from(change(partial + chunk.slice(0, end))));
      partial = end > 0 ? chunk.slice(end) : partial + chunk;
    },
    flush: (controller) => controller.enqueue(Buffer.from(change(partial))),
  });
}

/**
 * Keeps the facts that say whether a call was sent, bounds each message, and fails a request whose answer can no
 * longer come, for which the SDK would wait forever.
 */
async function watchedFetch(url: string | URL, init: RequestInit, inSession: boolean): Promise<Response> {
  const sent = new Headers(init.headers);
  const current = exchanges.getStore();
  const isResuming = init.method === 'GET' && sent.has('last-event-id');
  // The SDK would resume the stream of a cancelled request. This status makes it stop without complaint.
  if (isResuming && current?.isOver) return new Response(null, { status: 405 });
  const own = current && !current.isOver && (init.method === 'POST' || isResuming) ? current : undefined;
  try {
    const signal = own?.streams ?? init.signal;
    // The SDK follows a redirect within the server's origin. `fetch` would follow one to any address.
    const options: RequestInit = { ...init, signal, redirect: 'manual', dispatcher: patient as Dispatcher };
    const response = await fetch(url, options).catch(explain);
    if (response.status < 400 || !(init.method === 'POST' || inSession || (own && isResuming)))
      return watch(response, own);
    const body = await watch(response)
      .arrayBuffer()
      .then((bytes) => decodeText(new Uint8Array(bytes)), messageOf);
    const hadSession = inSession || sent.has('mcp-session-id');
    const challenge = response.headers.get('www-authenticate') ?? undefined;
    throw new StatusError(response.status, body, {
      hadSession,
      retryAfterMs: retryAfterMs(response.headers),
      challenge,
    });
  } catch (error) {
    // The request itself went out earlier, so this failure must not pass for proof that it did not.
    if (isResuming) own?.fail(lost(messageOf(error)));
    throw error;
  }
}

function explain(error: unknown): never {
  const cause = isObject(error) && isObject(error.cause) ? error.cause : {};
  const reason = String(cause.code ?? messageOf(cause.message ?? error));
  if (!CONNECT_CODES.test(reason) && cause.syscall !== 'connect') throw lost(reason);
  throw new NoEffectError(`The MCP server is out of reach (${reason}). Check that it is running at its "url".`);
}

function lost(reason: string): Error {
  return new Error(`The connection to the MCP server was lost before it answered (${reason}).`);
}

function watch(response: Response, own?: Exchange): Response {
  // The SDK reads no more than the headers of any other, and needs their URL to judge a redirect.
  if (!response.body || response.status === 202 || (response.status >= 300 && response.status < 400)) return response;
  const isStream = /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
  let size = 0;
  let tail = '';
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      // A blank line may begin in one chunk and end in the next.
      const text: string = isStream ? tail + Buffer.from(chunk).toString('latin1') : '';
      tail = text.slice(-2);
      const end = Math.max(...EVENT_ENDS.map((blank) => text.lastIndexOf(blank)));
      size = end < 0 ? size + chunk.length : text.length - end;
      if (size <= MAX_MESSAGE_BYTES) return controller.enqueue(chunk);
      const error = new Error(`The MCP server sent a message of more than ${MAX_MESSAGE_BYTES} bytes.`);
      own?.fail(error);
      throw error;
    },
  });
  if (own && isStream) own.canResume = false;
  function onEnd(error: unknown): void {
    // By the next turn of the event loop, the SDK has read all that the stream held.
    if (own && isStream) setImmediate(() => own.canResume || own.fail(lost(messageOf(error ?? 'its stream ended'))));
  }
  response.body.pipeTo(writable).then(onEnd, onEnd);
  return new Response(readable, response);
}
