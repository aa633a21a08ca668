import type { Rule } from './rules.js';

/** Node's timers cannot count much further. */
export const MAX_TIMEOUT_MS = 7 * 24 * 3_600_000;

const MAX_SCOPES = 100;
/** These are the characters that RFC 6749 allows. */
const SCOPE = /^[!#-[\]-~]{1,256}$/;

export const aScopeList: Rule = {
  expected: `a list of at most ${MAX_SCOPES} scopes, each with no space or quote in it`,
  accepts: (value) =>
    Array.isArray(value) &&
    value.length <= MAX_SCOPES &&
    value.every((scope) => typeof scope === 'string' && SCOPE.test(scope)),
};
