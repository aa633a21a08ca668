/**
 * The HTTP client for requests that pass the address guard. It is built on Node's own client, because `fetch` cannot
 * be told which addresses to use, cannot say whether a request left, and has timeouts and banned ports of its own.
 */
import { type ClientRequest, type IncomingHttpHeaders, type IncomingMessage, request as requestHttp } from 'node:http';
import { request as requestHttps } from 'node:https';
import { messageOf } from '../errors/errors.js';
import { withinTime } from '../system/within-time.js';
import { AddressError, type Guard, type PinnedOptions, pinnedOptions } from './address-guard.js';
import { type Body, readBody } from './body.js';
import { locationOf, MAX_REDIRECTS } from './http.js';

export interface HttpRequest {
  method: string;
  url: URL;
  /** The names must be in lower case. */
  headers: Record<string, string>;
  body?: Uint8Array;
}

export interface HttpReply extends Body {
  status: number;
  headers: IncomingHttpHeaders;
  /** The request that this reply answers, which is the last of any redirects. */
  request: HttpRequest;
  isRedirected: boolean;
}

export interface Redirect {
  status: number;
  /** The `Location` header. It may be relative, or no URL at all. */
  location: string;
  from: HttpRequest;
}

interface ExchangeOptions {
  guard: Guard;
  signal: AbortSignal;
  /** The limit on the reply's body, both as it is sent and once it is decompressed. */
  maxBytes: number;
  /** Gives the request that follows a redirect, or `undefined` to take the redirect itself as the reply. */
  follow(redirect: Redirect): HttpRequest | undefined;
  /** Whether to leave a body unread if its status is 300 or more. */
  skipsErrorBody?: boolean;
}

/**
 * - `refused`: the guard did not allow the host.
 * - `invalid`: HTTP cannot carry the request.
 * - `unconnected`: the host was not found, or no connection to it could be made.
 * - `unanswered`: the request was written, and the connection ended with no response.
 * - `looping`: there were more than `MAX_REDIRECTS` redirects.
 */
type FailureKind = 'refused' | 'invalid' | 'unconnected' | 'unanswered' | 'looping';

/** A request got no reply. The message names only the host, since the rest of a URL may hold a key. */
export class RequestError extends Error {
  override readonly name = 'RequestError';

  /** Whether a server had already answered an earlier request of this exchange, with a redirect. */
  isRedirected = false;

  constructor(
    readonly kind: FailureKind,
    message: string,
    readonly url: URL,
    cause?: unknown,
  ) {
    super(message, { cause });
  }

  /** Node's code for the failure, such as `ECONNREFUSED`. */
  get code(): string | undefined {
    return codeOf(this.cause);
  }

  /** If this is false, no server has seen any of the exchange, so it can have had no effect. */
  get wasSent(): boolean {
    return this.isRedirected || this.kind === 'unanswered';
  }
}

const DEFAULT_HEADERS = { accept: '*/*', 'accept-encoding': 'gzip, br', 'user-agent': 'Pawl' };

/** A host that drops packets would otherwise use up a call's whole time, and leave its outcome unknown. */
const MAX_CONNECT_MS = 10_000;

/**
 * Sends a request, follows the redirects that `follow` allows, and reads the reply. The guard judges every host on the
 * way. It rejects with a `RequestError`, with the signal's reason, or with what `follow` throws.
 */
export async function exchange(first: HttpRequest, options: ExchangeOptions): Promise<HttpReply> {
  const { guard, signal, maxBytes, follow, skipsErrorBody } = options;
  let request = first;
  for (let redirects = 0; ; redirects++) {
    const isRedirected = redirects > 0;
    let response: IncomingMessage | undefined;
    try {
      if (redirects > MAX_REDIRECTS) {
        throw new RequestError('looping', `${first.url.host} redirects more than ${MAX_REDIRECTS} times.`, first.url);
      }
      response = await send(request, guard, signal);
      const { statusCode: status = 0, headers } = response;
      const location = locationOf(status, headers);
      const next = location === undefined ? undefined : follow({ status, location, from: request });
      if (!next) {
        const body: Body =
          skipsErrorBody && status >= 300 ? { bytes: new Uint8Array() } : await readBody(response, maxBytes);
        if (body.loss) signal.throwIfAborted();
        return { status, headers, request, isRedirected, ...body };
      }
      request = next;
    } catch (error) {
      if (error instanceof RequestError) error.isRedirected = isRedirected;
      throw error;
    } finally {
      response?.destroy();
    }
  }
}

/**
 * Sends one request, and resolves once the response's headers have come. The caller must read or destroy the response.
 * It rejects with a `RequestError`, or with the signal's reason.
 */
export async function send(request: HttpRequest, guard: Guard, signal: AbortSignal): Promise<IncomingMessage> {
  try {
    return await connect(request, await lookUp(request.url, guard, signal), signal);
  } catch (error) {
    signal.throwIfAborted();
    throw error;
  }
}

/** A host that is not found may be back soon, as a container is after a restart, so that is not a refusal. */
async function lookUp(url: URL, guard: Guard, signal: AbortSignal): Promise<PinnedOptions> {
  try {
    // A look-up cannot be cancelled, so it is raced.
    return await withinTime(() => pinnedOptions(url, guard), { timeoutMs: MAX_CONNECT_MS, timeoutError, signal });
  } catch (error) {
    const isRefused = error instanceof AddressError && error.code !== 'ENOTFOUND';
    throw isRefused ? new RequestError('refused', error.message, url, error) : unconnected(url, error);
  }
}

/** Each request has a new connection, because a kept one that the server has closed looks just like a reset. */
function connect(request: HttpRequest, pinned: PinnedOptions, signal: AbortSignal): Promise<IncomingMessage> {
  const { method, url, body } = request;
  const isSecure = url.protocol === 'https:';
  const headers = { ...DEFAULT_HEADERS, ...request.headers, ...(body && { 'content-length': String(body.length) }) };
  let outgoing: ClientRequest;
  try {
    outgoing = (isSecure ? requestHttps : requestHttp)(url, { ...pinned, method, headers, signal });
  } catch (error) {
    // Node names the header that it refuses, and not its value.
    throw new RequestError('invalid', `HTTP does not allow the request: ${messageOf(error)}.`, url, error);
  }
  return new Promise((resolve, reject) => {
    let isConnected = false;
    const timer = setTimeout(() => outgoing.destroy(timeoutError()), MAX_CONNECT_MS);

    function fail(cause?: unknown): void {
      clearTimeout(timer);
      reject(isConnected ? unanswered(url, cause) : unconnected(url, cause));
    }

    outgoing.on('socket', (socket) =>
      socket.once(isSecure ? 'secureConnect' : 'connect', () => {
        isConnected = true;
        clearTimeout(timer);
        // Nothing is written before this moment, which is what proves an earlier failure harmless.
        outgoing.end(body);
      }),
    );
    outgoing.on('response', resolve).on('error', fail);
    // A reply that switches protocols brings neither a response nor an error.
    outgoing.on('close', () => fail());
  });
}

function unconnected(url: URL, cause: unknown): RequestError {
  return new RequestError(
    'unconnected',
    `No connection to ${url.host} could be made (${reasonOf(cause)}).`,
    url,
    cause,
  );
}

function unanswered(url: URL, cause: unknown): RequestError {
  const message = `The connection to ${url.host} ended with no response (${reasonOf(cause)}).`;
  return new RequestError('unanswered', message, url, cause);
}

/** The code is preferred, because Node's messages give away the address behind a name. */
function reasonOf(cause: unknown): string {
  return codeOf(cause) ?? (cause === undefined ? 'no reason given' : messageOf(cause));
}

function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

function timeoutError(): Error {
  return Object.assign(new Error('The connection timed out.'), { code: 'ETIMEDOUT' });
}
