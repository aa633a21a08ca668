/** Downloads a URL that a model chose, and words each failure for the model. */
import { AddressError, type GuardOptions } from '../../net/address-guard.js';
import type { BodyLoss } from '../../net/body.js';
import { exchange, type HttpRequest, RequestError } from '../../net/client.js';
import { isTransient, MAX_REDIRECTS, statusLine, toWebUrl, typeOf } from '../../net/http.js';
import { withinTime } from '../../system/within-time.js';
import { ToolError } from '../../tools/public.js';
import { MAX_PATH_LENGTH } from './bounds.js';

interface DownloadOptions {
  guard: GuardOptions;
  /** The limit on the body, both as it is sent and once it is decompressed. */
  maxBytes: number;
  /** The limit on look-ups, redirects and the body together. */
  timeoutMs: number;
  signal: AbortSignal;
}

export interface Download {
  /** Where the last redirect led. */
  url: string;
  /** The media type is in lower case, and is `application/octet-stream` if the server names none. */
  mediaType: string;
  charset?: string;
  bytes: Uint8Array;
}

/**
 * A failure that a retry cannot mend is a `ToolError`, and any other is a plain error. Errors name only the host, since
 * the rest of a URL may hold a token.
 */
export async function download(url: string, { guard, maxBytes, ...limits }: DownloadOptions): Promise<Download> {
  const reply = await withinTime(
    (signal) =>
      exchange(requestFor(url), {
        guard,
        signal,
        maxBytes,
        follow: ({ location, from }) => requestFor(location, from.url),
        skipsErrorBody: true,
      }),
    { ...limits, timeoutError: () => new Error(`The download did not finish within ${limits.timeoutMs} ms.`) },
  ).catch((error: unknown) => Promise.reject(error instanceof RequestError ? explainFailure(error) : error));

  const { host, href } = reply.request.url;
  const answer = `${host} answered ${statusLine(reply.status)}.`;
  if (isTransient(reply.status)) throw new Error(`${answer} Try again later.`);
  if (reply.status < 200 || reply.status >= 300) throw new ToolError(`${answer} Check the URL, or try another.`);
  if (reply.loss) throw explainLoss(host, reply.loss);
  return { url: href, ...typeOf(reply), bytes: reply.bytes };
}

function requestFor(text: string, from?: URL): HttpRequest {
  const subject = from ? `The URL that ${from.host} redirects to` : 'The URL';
  if (text.length > MAX_PATH_LENGTH) throw new ToolError(`${subject} is longer than ${MAX_PATH_LENGTH} characters.`);
  const url = toWebUrl(text, from);
  if (!url)
    throw new ToolError(`${subject} is not a valid http or https URL. Use one such as https://example.com/page.`);
  if (url.username || url.password) throw new ToolError(`${subject} holds a user name or password. Use one without.`);
  return { method: 'GET', url, headers: {} };
}

function explainFailure({ kind, code = '', cause, url: { host } }: RequestError): Error {
  const final = (fault: string): ToolError => new ToolError(`${fault}. Try another URL.`, { cause });
  if (cause instanceof AddressError) return new ToolError(cause.message);
  if (kind === 'looping') return final(`The URL redirects more than ${MAX_REDIRECTS} times`);
  if (kind === 'unanswered' && !cause) return final(`${host} did not answer with a page`);
  if (/CERT|SIGNATURE|^ERR_(SSL|TLS)_|^EPROTO$/.test(code)) {
    return final(`No secure connection to ${host} could be made (${code})`);
  }
  if (code.startsWith('HPE_')) return final(`The reply from ${host} is malformed (${code})`);
  return new Error(`The connection to ${host} failed. Try again later.`, { cause });
}

function explainLoss(host: string, { kind, what }: BodyLoss): Error {
  if (kind === 'cut_short') return new Error(`The connection to ${host} failed. Try again later.`);
  return new ToolError(
    `The reply from ${host} ${what}. Try ${kind === 'too_large' ? 'a smaller page' : 'another URL'}.`,
  );
}
