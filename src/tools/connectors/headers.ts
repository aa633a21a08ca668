import { validateHeaderName, validateHeaderValue } from 'node:http';
import { messageOf } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { aFunction, type Rule } from '../../core/options.js';
import type { MaybePromise } from '../options.js';
import { isToolError, ToolError, TransientError } from '../tool-error.js';

type HeaderValues = Record<string, string | undefined>;

/** Headers for every request, or a function that gives them for one user. They never enter history. */
export type HeadersOption<Ctx> = HeaderValues | ((ctx: Ctx) => MaybePromise<HeaderValues>);

export const aHeadersOption: Rule = {
  expected: 'an object of header names and one-line values, or a function that returns one',
  accepts: (value) => aFunction.accepts(value) || findHeadersFault(value) === undefined,
};

const SECRET_NAME = /auth(?!or(?!i[sz]))|key|token|secret|passw|passphrase|cookie|session|signature|credential|jwt/i;
/** These are also parts of harmless words, and PWD alone is the working directory. */
const SECRET_WORD = /(^|[_-])(pass|pat)($|[_-])|[_-]pwd($|[_-])/i;
/** A shorter cookie is more likely a setting than a secret, and hiding it would garble results. */
const MIN_SECRET_COOKIE_LENGTH = 12;

/** The headers for one request, with names in lower case. If it throws, nothing has been sent. */
export async function resolveHeaders<Ctx>(
  option: HeadersOption<Ctx> | undefined,
  ctx: Ctx,
): Promise<Record<string, string>> {
  let given: unknown;
  try {
    given = typeof option === 'function' ? await option(ctx) : (option ?? {});
  } catch (error) {
    if (isToolError(error)) throw error;
    throw new TransientError(`The "headers" function failed: ${messageOf(error)}`, { isUnsent: true });
  }
  const fault = findHeadersFault(given);
  if (fault !== undefined) throw new ToolError(`Nothing was sent, because the "headers" function ${fault}.`);
  const entries = Object.entries(given as HeaderValues);
  return Object.fromEntries(
    entries.flatMap(([name, value]) => (value === undefined ? [] : [[name.toLowerCase(), value]])),
  );
}

/** The values of those headers or variables whose names mark them as secret. Hiding the rest would garble results. */
export function secretsIn(named: Record<string, string | undefined>): string[] {
  return Object.entries(named).flatMap(([name, value]) =>
    SECRET_NAME.test(name) || SECRET_WORD.test(name) ? (value ?? []) : [],
  );
}

export function cookiesIn(header = ''): [string, string][] {
  return [...header.matchAll(/([^=;\s]+)\s*=([^;]*)/g)].map(([, name = '', value = '']) => [name, value.trim()]);
}

/** A server echoes one cookie's value sooner than the whole header. */
export function secretsInCookies(header: string | undefined): string[] {
  return cookiesIn(header).flatMap(([name, value]) =>
    value.length >= MIN_SECRET_COOKIE_LENGTH ? [value] : secretsIn({ [name]: value }),
  );
}

/** Never quotes a value, as `fetch` would. */
function findHeadersFault(headers: unknown): string | undefined {
  if (!isObject(headers) || headers instanceof Headers || headers instanceof Map) return 'did not give a plain object';
  const bad = Object.entries(headers).find(([name, value]) => value !== undefined && !isHeader(name, value));
  return bad && `gave a header, ${JSON.stringify(bad[0].slice(0, 100))}, that HTTP does not allow`;
}

function isHeader(name: string, value: unknown): boolean {
  try {
    validateHeaderName(name);
    validateHeaderValue(name, value as string);
    return typeof value === 'string';
  } catch {
    return false;
  }
}
