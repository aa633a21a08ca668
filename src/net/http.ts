/** What the methods, statuses and headers of HTTP mean. */
import { type IncomingHttpHeaders, STATUS_CODES } from 'node:http';
import { MIMEType } from 'node:util';

export const MAX_REDIRECTS = 5;

const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const MAX_RETRY_AFTER_MS = 60 * 60_000;

/** Whether a method, in upper case, asks for no change on the server. */
export function isSafe(method: string): boolean {
  return ['GET', 'HEAD', 'OPTIONS', 'QUERY'].includes(method);
}

/** A status with its name, such as "404 Not Found". */
export function statusLine(status: number): string {
  return `${status} ${STATUS_CODES[status] ?? ''}`.trim();
}

/** Whether a status is transient: the same request may get another one later. */
export function isTransient(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

/** How long a response asks its client to wait, up to an hour. */
export function retryAfterMs(headers: { get(name: string): string | null } | undefined): number | undefined {
  const after = headers?.get('retry-after') ?? '';
  const readings = [Number(headers?.get('retry-after-ms')), Number(after) * 1000, Date.parse(after) - Date.now()];
  const wait = readings.find((ms) => ms > 0);
  return wait && Math.ceil(Math.min(wait, MAX_RETRY_AFTER_MS));
}

/** Where a response says to ask instead, if it is a redirect. */
export function locationOf(status: number, { location }: IncomingHttpHeaders): string | undefined {
  if (!REDIRECT_STATUSES.includes(status) || location === undefined) return undefined;
  // Node reads a header as Latin-1, but servers send a path in UTF-8.
  return Buffer.from(location, 'latin1').toString();
}

/** The http or https URL that a text names, if it names one. A relative one, as in a redirect, starts from `base`. */
export function toWebUrl(text: string, base?: URL): URL | undefined {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  return url?.protocol === 'http:' || url?.protocol === 'https:' ? url : undefined;
}

/** A response's media type, in lower case, and its charset. The type is `application/octet-stream` if none is named. */
export function typeOf({ headers }: { headers: IncomingHttpHeaders }): { mediaType: string; charset?: string } {
  try {
    const { essence, params } = new MIMEType(headers['content-type'] ?? '');
    return { mediaType: essence, charset: params.get('charset') ?? undefined };
  } catch {
    return { mediaType: 'application/octet-stream' };
  }
}

/** A media type or range in lower case, with no parameters. */
export function essenceOf(mediaType: string): string {
  return mediaType.replace(/;.*/s, '').trim().toLowerCase();
}

/** Whether a media type, with or without its parameters, is JSON or is built on it. */
export function isJsonType(mediaType: string): boolean {
  return /[/+]json$/.test(essenceOf(mediaType));
}
