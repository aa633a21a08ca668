import { aName, checkOptions, required } from '../options/rules.js';
import { aScopeList } from '../options/tool-rules.js';

/** The sign-in that a tool needs. */
export interface AuthRequirement {
  /** A key of `createAuth`'s `providers`. */
  provider: string;
  scopes?: readonly string[];
}

export function checkAuthRequirement(subject: string, auth: unknown): void {
  checkOptions(subject, auth, { provider: required(aName), scopes: aScopeList }, 'invalid_definition');
}
