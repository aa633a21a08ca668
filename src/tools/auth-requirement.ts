import { aName, checkOptions, type Rule, required } from '../options/rules.js';

/** What a tool asks for. */
export interface AuthRequirement {
  /** A key of `createAuth`'s `providers`. */
  provider: string;
  scopes?: readonly string[];
}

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

export function checkAuthRequirement(subject: string, need: unknown): void {
  checkOptions(subject, need, { provider: required(aName), scopes: aScopeList }, 'invalid_definition');
}
