/** How Pawl's own requests are made and their replies read, whoever chose the URL. */
import type { IncomingHttpHeaders } from 'node:http';
import { MIMEType } from 'node:util';

export const MAX_REDIRECTS = 5;
export const DEFAULT_HEADERS = { accept: '*/*', 'accept-encoding': 'gzip, br', 'user-agent': 'Pawl' };

/** Where a reply says to ask instead, if it is a redirect. */
export function locationOf(status: number, { location }: IncomingHttpHeaders): string | undefined {
  if (![301, 302, 303, 307, 308].includes(status) || location === undefined) return undefined;
  // Node reads a header as Latin-1, but servers send a path in UTF-8.
  return Buffer.from(location, 'latin1').toString();
}

/** The media type is in lower case, and is `application/octet-stream` if the server names none. */
export function typeOf({ headers }: { headers: IncomingHttpHeaders }): { mediaType: string; charset?: string } {
  try {
    const { essence, params } = new MIMEType(headers['content-type'] ?? '');
    return { mediaType: essence, charset: params.get('charset') ?? undefined };
  } catch {
    return { mediaType: 'application/octet-stream' };
  }
}

/** Whether the same request may get another status later. */
export function isPassing(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

const MAX_RETRY_AFTER_MS = 60 * 60_000;

/** How long a response asks its client to wait, up to an hour. */
export function retryAfterMs(headers: { get(name: string): string | null } | undefined): number | undefined {
  const after = headers?.get('retry-after') ?? '';
  const readings = [Number(headers?.get('retry-after-ms')), Number(after) * 1000, Date.parse(after) - Date.now()];
  const wait = readings.find((ms) => ms > 0);
  return wait && Math.ceil(Math.min(wait, MAX_RETRY_AFTER_MS));
}
