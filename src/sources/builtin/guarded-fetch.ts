import { get as getHttp, type IncomingMessage, STATUS_CODES } from 'node:http';
import { get as getHttps } from 'node:https';
import { PassThrough, pipeline, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { AddressError, type GuardOptions, pinnedOptions } from '../../net/address-guard.js';
import { DEFAULT_HEADERS, isPassing, locationOf, MAX_REDIRECTS, typeOf } from '../../net/http.js';
import { withinTime } from '../../system/within-time.js';
import { ToolError } from '../../tools/tool-error.js';

export interface FetchOptions extends GuardOptions {
  /** For the body, both as it is sent and once it is decompressed. */
  maxBytes: number;
  /** For everything together: look-ups, redirects and the body. */
  timeoutMs: number;
  signal: AbortSignal;
}

export interface Fetched {
  /** Where the last redirect led. */
  url: string;
  /** In lower case, with no parameters. It is `application/octet-stream` if the server names none. */
  mediaType: string;
  charset?: string;
  bytes: Uint8Array;
}

const MAX_URL_LENGTH = 8_192;

const DECOMPRESSORS = new Map<string, () => Transform>([
  ['identity', () => new PassThrough()],
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

/**
 * Gets a URL that a model chose. What a retry cannot mend is a `ToolError`, and the rest is a plain error. Errors
 * name only the host, since the rest of a URL may hold a token.
 */
export function guardedFetch(url: string, options: FetchOptions): Promise<Fetched> {
  const timeoutError = (): Error => new Error(`The download did not finish within ${options.timeoutMs} ms.`);
  // A look-up cannot be cancelled, so it is raced.
  return withinTime((signal) => follow(url, { ...options, signal }), { ...options, timeoutError });
}

async function follow(start: string, options: FetchOptions): Promise<Fetched> {
  let url = parseUrl(start);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    let response: IncomingMessage | undefined;
    try {
      response = await send(url, options);
      const { statusCode = 0, headers } = response;
      const location = locationOf(statusCode, headers);
      if (location === undefined) {
        checkStatus(url, statusCode);
        return { url: url.href, ...typeOf(response), bytes: await readBody(url, response, options.maxBytes) };
      }
      url = parseUrl(location, url);
    } catch (error) {
      throw explain(url, error);
    } finally {
      response?.destroy();
    }
  }
  throw new ToolError(`The URL redirects more than ${MAX_REDIRECTS} times. Try another URL.`);
}

function parseUrl(text: string, from?: URL): URL {
  const subject = from ? `The URL that ${from.host} redirects to` : 'The URL';
  if (text.length > MAX_URL_LENGTH) throw new ToolError(`${subject} is longer than ${MAX_URL_LENGTH} characters.`);
  const url = URL.canParse(text, from?.href) ? new URL(text, from) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new ToolError(`${subject} is not a valid http or https URL. Use one such as https://example.com/page.`);
  }
  if (url.username || url.password) throw new ToolError(`${subject} holds a user name or password. Use one without.`);
  return url;
}

/** Node's own client is used because importing undici can replace the dispatcher behind everyone's `fetch`. */
async function send(url: URL, { signal, ...guard }: FetchOptions): Promise<IncomingMessage> {
  const options = { ...(await pinnedOptions(url, guard)), headers: DEFAULT_HEADERS, signal };
  signal.throwIfAborted();
  const get = url.protocol === 'https:' ? getHttps : getHttp;
  return new Promise((resolve, reject) => {
    get(url, options, resolve)
      .on('error', reject)
      // A reply that switches protocols brings neither a response nor an error.
      .on('close', () => reject(new ToolError(`${url.host} did not answer with a page. Try another URL.`)));
  });
}

function checkStatus({ host }: URL, status: number): void {
  if (status >= 200 && status < 300) return;
  const answer = `${host} answered ${status} ${STATUS_CODES[status] ?? '(an unknown status)'}.`;
  if (isPassing(status)) throw new Error(`${answer} Try again later.`);
  throw new ToolError(`${answer} Check the URL, or try another.`);
}

async function readBody({ host }: URL, response: IncomingMessage, maxBytes: number): Promise<Uint8Array> {
  const decompressor = DECOMPRESSORS.get(response.headers['content-encoding']?.toLowerCase() || 'identity');
  if (!decompressor) throw new ToolError(`${host} used a compression other than gzip or Brotli. Try another URL.`);
  const tooLarge = new ToolError(`The reply from ${host} is over the limit of ${maxBytes} bytes. Try a smaller page.`);
  if (Number(response.headers['content-length']) > maxBytes) throw tooLarge;

  // An error in either stream comes out of the loop below.
  const body = pipeline(response, decompressor(), () => {});
  // A compressed stream can go on for ever and unpack to nothing.
  let sentBytes = 0;
  response.on('data', (chunk: Buffer) => {
    sentBytes += chunk.length;
    if (sentBytes > maxBytes) body.destroy(tooLarge);
  });
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of body as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > maxBytes) throw tooLarge;
      chunks.push(chunk);
    }
  } catch (error) {
    // Servers name a compression even for an empty body, which a decompressor takes for one that was cut short.
    if (sentBytes > 0 || !response.complete) throw error;
  }
  return Buffer.concat(chunks);
}

/** Node's messages are as bare as "aborted", or else give away the address behind a name. */
function explain({ host }: URL, cause: unknown): unknown {
  if (cause instanceof AddressError) return new ToolError(cause.message);
  const code = cause instanceof Error && 'code' in cause ? String(cause.code) : undefined;
  if (code === undefined) return cause;
  if (/CERT|SIGNATURE|^ERR_(SSL|TLS)_|^EPROTO$/.test(code)) {
    return new ToolError(`No secure connection to ${host} could be made (${code}). Try another URL.`, { cause });
  }
  if (/^(HPE_|Z_DATA_|Z_BUF_|ERR__ERROR_)/.test(code)) {
    return new ToolError(`The reply from ${host} is malformed (${code}). Try another URL.`, { cause });
  }
  return new Error(`The connection to ${host} failed. Try again later.`, { cause });
}
