import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { AddressError, type Guard, isTrusted } from './address-guard.js';
import { RequestError, send } from './client.js';
import { toWebUrl } from './http.js';

export type Fetch = (url: string | URL, init?: RequestInit) => Promise<Response>;

/** A `Response` with one of these statuses may not have a body. */
const EMPTY_STATUSES = [204, 205, 304];

/**
 * The guarded client in the shape of `fetch`, for libraries that take one. It rejects with an `AddressError` if the
 * guard refuses the host or does not find it. It follows no redirect, and gives such a response as it is.
 */
export function fetchWithin(guard: Guard): Fetch {
  return async (to, init) => {
    const url = toWebUrl(String(to));
    if (!url) throw new AddressError('Refused: the URL is neither http nor https.');
    // With nothing to check, the process's own `fetch` serves, and it may know of a proxy.
    const isFree = !guard.resolver && (guard.allowPrivate || isTrusted(url, guard));
    return isFree ? fetch(url, { ...init, redirect: 'manual' }) : fetchPinned(url, init, guard);
  };
}

async function fetchPinned(url: URL, init: RequestInit | undefined, guard: Guard): Promise<Response> {
  const request = new Request(url, init);
  const body = request.body ? new Uint8Array(await request.arrayBuffer()) : undefined;
  // The response is handed on as a stream, so it must come uncompressed.
  const headers = { ...Object.fromEntries(request.headers), 'accept-encoding': 'identity' };
  try {
    return toResponse(
      await send({ method: request.method, url, headers, body }, guard, init?.signal ?? request.signal),
    );
  } catch (error) {
    throw error instanceof RequestError && error.cause instanceof AddressError ? error.cause : error;
  }
}

function toResponse(reply: IncomingMessage): Response {
  const { statusCode: status = 0, headersDistinct } = reply;
  const headers = Object.entries(headersDistinct).map(([name, values = []]) => [name, values.join(', ')]);
  if (EMPTY_STATUSES.includes(status)) reply.destroy();
  return new Response(reply.destroyed ? null : (Readable.toWeb(reply) as ReadableStream), { status, headers });
}
