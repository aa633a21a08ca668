import {
  type ClientRequest,
  type IncomingHttpHeaders,
  type IncomingMessage,
  request as requestHttp,
  STATUS_CODES,
} from 'node:http';
import { request as requestHttps } from 'node:https';
import { promisify } from 'node:util';
import { brotliDecompress, unzip } from 'node:zlib';
import { messageOf } from '../../../errors/errors.js';
import { AddressError, type Guard, type PinnedOptions, pinnedOptions } from '../../../net/address-guard.js';
import { DEFAULT_HEADERS, locationOf } from '../../../net/http.js';
import { withinTime } from '../../../system/within-time.js';
import { NoEffectError, ToolError } from '../../../tools/tool-error.js';
import { isWebUrl } from '../options.js';

export interface Request {
  method: string;
  url: URL;
  /** With names in lower case. */
  headers: Record<string, string>;
  body?: Uint8Array;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  /** It is empty if there was a loss. */
  bytes: Uint8Array;
  /** Why the body is missing. `what` completes "the body …", and `isPassing` says that another try may bring it. */
  loss?: { what: string; isPassing: boolean };
}

/** A host that drops packets would otherwise use up a call's whole time, and leave its outcome unknown. */
const MAX_CONNECT_MS = 10_000;

/**
 * Makes one request, and follows no redirect. If no connection could be made, it throws a `NoEffectError` that says
 * that nothing was sent. If the guard refuses the host, it throws an `AddressError`. Errors name only the host, since
 * the rest of a URL may hold a key.
 */
export async function exchange(
  request: Request,
  { signal, maxBytes, guard }: { signal: AbortSignal; maxBytes: number; guard: Guard },
): Promise<Reply> {
  try {
    const response = await send(request, await route(request.url, guard, signal), signal);
    const content = await readBody(response, maxBytes);
    if (content.loss) signal.throwIfAborted();
    return { status: response.statusCode ?? 0, headers: response.headers, ...content };
  } catch (error) {
    signal.throwIfAborted();
    throw error;
  }
}

/** A host that is not found may be back soon, as a container is after a restart, so only a refusal is final. */
async function route(url: URL, guard: Guard, signal: AbortSignal): Promise<PinnedOptions> {
  const timeoutError = (): Error => Object.assign(new Error(), { code: 'ETIMEDOUT' });
  try {
    // A look-up cannot be cancelled, so it is raced.
    return await withinTime(() => pinnedOptions(url, guard), { timeoutMs: MAX_CONNECT_MS, timeoutError, signal });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (error instanceof AddressError && code !== 'ENOTFOUND') throw error;
    throw new NoEffectError(`No connection to ${url.host} could be made (${code ?? messageOf(error)}).`);
  }
}

/**
 * `fetch` cannot say whether a request left, has timeouts of its own and refuses some ports, so Node's client is used.
 * Each request has a new connection, because a kept one that the server has closed looks just like a reset.
 */
function send(
  { method, url, headers, body }: Request,
  pinned: PinnedOptions,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const isSecure = url.protocol === 'https:';
  const all = { ...DEFAULT_HEADERS, ...headers, ...(body && { 'content-length': String(body.length) }) };
  let outgoing: ClientRequest;
  try {
    outgoing = (isSecure ? requestHttps : requestHttp)(url, { ...pinned, method, headers: all, signal });
  } catch (error) {
    // Node names the header that it refuses, and not its value.
    throw new ToolError(`Nothing was sent, as HTTP does not allow the request: ${messageOf(error)}.`);
  }
  return new Promise((resolve, reject) => {
    let isConnected = false;
    const timer = setTimeout(() => outgoing.destroy(Object.assign(new Error(), { code: 'ETIMEDOUT' })), MAX_CONNECT_MS);

    function fail(code = 'no reason given'): void {
      clearTimeout(timer);
      if (isConnected) reject(new Error(`The connection to ${url.host} ended with no response (${code}).`));
      else reject(new NoEffectError(`No connection to ${url.host} could be made (${code}).`));
    }

    outgoing.on('socket', (socket) =>
      socket.once(isSecure ? 'secureConnect' : 'connect', () => {
        isConnected = true;
        clearTimeout(timer);
        // Nothing is written before this moment, which is what proves an earlier failure harmless.
        outgoing.end(body);
      }),
    );
    outgoing.on('response', resolve).on('error', (error: NodeJS.ErrnoException) => fail(error.code));
    // A reply that switches protocols brings neither a response nor an error.
    outgoing.on('close', () => fail());
  });
}

async function readBody(response: IncomingMessage, maxBytes: number): Promise<Pick<Reply, 'bytes' | 'loss'>> {
  const lost = (what: string, isPassing = false): Pick<Reply, 'bytes' | 'loss'> => ({
    bytes: new Uint8Array(),
    loss: { what, isPassing },
  });
  const tooLarge = `is over the limit of ${maxBytes} bytes`;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of response as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > maxBytes) return lost(tooLarge);
      chunks.push(chunk);
    }
  } catch {
    return lost('was cut short', true);
  }
  const bytes = Buffer.concat(chunks);
  const encoding = response.headers['content-encoding']?.toLowerCase() ?? '';
  // Servers name a compression even for an empty body.
  if (size === 0 || !/^(br|(x-)?gzip|deflate)$/.test(encoding)) return { bytes };
  const decompress = encoding === 'br' ? promisify(brotliDecompress) : promisify(unzip);
  try {
    return { bytes: await decompress(bytes, { maxOutputLength: maxBytes }) };
  } catch (error) {
    return error instanceof RangeError ? lost(tooLarge) : lost('could not be decompressed', true);
  }
}

/** Where a reply says to ask instead, if it is a redirect that could be followed. */
export function redirectOf({ status, headers }: Reply, from: URL): URL | undefined {
  const location = locationOf(status, headers);
  const url = location !== undefined && URL.canParse(location, from.href) ? new URL(location, from) : undefined;
  return isWebUrl(url) ? url : undefined;
}

export function statusLine({ status }: Reply): string {
  return `${status} ${STATUS_CODES[status] ?? ''}`.trim();
}

export function isSafe(method: string): boolean {
  return ['GET', 'HEAD', 'OPTIONS', 'QUERY'].includes(method);
}
