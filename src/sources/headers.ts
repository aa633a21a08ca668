import { messageOf } from '../errors/errors.js';
import { isObject } from '../json/values.js';
import { isHeader } from '../net/headers.js';
import { aFunction, type Rule } from '../options/rules.js';
import { type MaybePromise, NoEffectError, ToolError } from '../tools/public.js';

/** Headers for every request, or a function that gives them for one user. They never enter history. */
export type HeadersOption<Ctx> =
  Record<string, string | undefined> | ((ctx: Ctx) => MaybePromise<Record<string, string | undefined>>);

export const aHeadersOption: Rule = {
  expected: 'an object of header names and one-line values, or a function that returns one',
  accepts: (value) => aFunction.accepts(value) || findHeadersFault(value) === undefined,
};

/** The headers for one request, with names in lower case. If it throws, nothing has been sent. */
export async function resolveHeaders<Ctx>(
  option: HeadersOption<Ctx> | undefined,
  ctx: Ctx,
): Promise<Record<string, string>> {
  const given =
    typeof option === 'function' ? await beforeSending('The "headers" function', () => option(ctx)) : (option ?? {});
  const fault = findHeadersFault(given);
  if (fault !== undefined) throw new ToolError(`Nothing was sent, because the "headers" function ${fault}.`);
  return Object.fromEntries(
    Object.entries(given).flatMap(([name, value]) => (value === undefined ? [] : [[name.toLowerCase(), value]])),
  );
}

/** Runs code of the user's that a request needs. If it throws, nothing was sent. `subject` opens the message. */
export async function beforeSending<T>(subject: string, work: () => MaybePromise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof ToolError || error instanceof NoEffectError) throw error;
    throw new NoEffectError(`${subject} failed: ${messageOf(error)}`, { isOutage: false });
  }
}

/** Never quotes a value, as `fetch` would. */
function findHeadersFault(headers: unknown): string | undefined {
  if (!isObject(headers) || headers instanceof Headers || headers instanceof Map) return 'did not give a plain object';
  const bad = Object.entries(headers).find(([name, value]) => value !== undefined && !isHeader(name, value));
  return bad && `gave a header, ${JSON.stringify(bad[0].slice(0, 100))}, that HTTP does not allow`;
}
