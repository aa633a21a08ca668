import type { JsonObject } from '../../../json/values.js';
import { AddressError, type Guard } from '../../../net/address-guard.js';
import { MAX_REDIRECTS } from '../../../net/http.js';
import { redactor } from '../../../text/secrets.js';
import type { ToolContext } from '../../../tools/context.js';
import { isNoEffectError, ToolError, UncertainError } from '../../../tools/tool-error.js';
import type { Plan } from '../input/plan.js';
import type { OpenApiOptions } from '../options.js';
import { buildRequest } from './build.js';
import { type Supplies, suppliesFor } from './credentials.js';
import { exchange, isSafe, type Reply, type Request, redirectOf } from './http.js';
import { toResult } from './result.js';
import { percentEncode, toQuery } from './styles.js';

const MAX_RESPONSE_BYTES = 10_000_000;

interface CallOptions {
  baseUrl: URL;
  guard: Guard;
  headers: OpenApiOptions['headers'];
  ctx: ToolContext;
  atMostOnce: boolean;
}

/** Makes one attempt at a call, and gives the text for the model. */
export async function call(plan: Plan, input: JsonObject, options: CallOptions): Promise<string> {
  const { baseUrl, headers, ctx, atMostOnce } = options;
  const supplies = await suppliesFor(plan, headers, ctx);
  const redact = redactor(supplies.secrets.flatMap(echoesOf));
  let request = buildRequest(plan, input, baseUrl, supplies);
  let hasLeft = false;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const reply = await send(request, options, redirects === 0);
    const url = redirectOf(reply, request.url);
    // Once another origin has chosen the way, even a way back to the API is taken without secrets.
    hasLeft ||= url?.origin !== baseUrl.origin;
    if (!url || !mayFollow(request, reply, { atMostOnce, hasLeft })) {
      return toResult(reply, { method: plan.method, atMostOnce, redact, isFirst: redirects === 0 });
    }
    request = hasLeft ? withoutSecrets(request, url, redact) : withKeys(request, url, supplies);
  }
  throw new ToolError(`The API redirected the request more than ${MAX_REDIRECTS} times.`);
}

/** A body is shown unparsed, and the JSON of PHP, .NET and Gson each escapes one of the symbols of base64. */
function echoesOf(secret: string): string[] {
  const escaped = [secret.replaceAll('/', '\\/'), secret.replaceAll('+', '\\u002B'), secret.replaceAll('=', '\\u003d')];
  return [secret, percentEncode(secret), ...escaped];
}

/** Only the first request of a call can vouch that nothing was sent. */
async function send(request: Request, { ctx: { signal }, guard }: CallOptions, isFirst: boolean): Promise<Reply> {
  try {
    return await exchange(request, { signal, guard, maxBytes: MAX_RESPONSE_BYTES });
  } catch (error) {
    if (!(error instanceof AddressError)) {
      throw isNoEffectError(error) && !isFirst ? new Error(`After a redirect: ${error.message}`) : error;
    }
    if (isFirst) throw new ToolError(`Nothing was sent. ${error.message} Or set "baseUrl" to the URL of the API.`);
    throw new (isSafe(request.method) ? ToolError : UncertainError)(`The API redirected the request. ${error.message}`);
  }
}

/** Servers also answer 307 after they have acted, so a request that may not be repeated follows no redirect. */
function mayFollow(
  { method }: Request,
  { status }: Reply,
  { atMostOnce, hasLeft }: { atMostOnce: boolean; hasLeft: boolean },
): boolean {
  if (atMostOnce) return false;
  // A QUERY means nothing without its body, which may not go to another origin or with a 303.
  if (method === 'QUERY') return !hasLeft && status !== 303;
  return isSafe(method) || (!hasLeft && (status === 307 || status === 308));
}

/** A key in the query is lost if the server does not repeat it. */
function withKeys(request: Request, url: URL, supplies: Supplies): Request {
  const lost = [...supplies.query].filter(([name]) => !url.searchParams.has(name));
  const added = toQuery(lost.map(([name, value]) => [name, percentEncode(value)]));
  url.search = [url.search.slice(1), added].filter(Boolean).join('&');
  return { ...request, url };
}

/** Any header, and the body, may hold something of the user's. A server often copies the query, key and all. */
function withoutSecrets({ method, headers }: Request, url: URL, redact: (text: string) => string): Request {
  const isClean = (text: string): boolean =>
    [text, ...new URLSearchParams(`_=${text}`).values()].every((form) => redact(form) === form);
  url.search = url.search.slice(1).split('&').filter(isClean).join('&');
  url.hash = '';
  if (!isClean(url.href))
    throw new ToolError('The API redirected to another origin, by a URL that holds a credential.');
  return { method, url, headers: { accept: headers.accept ?? '*/*' } };
}
