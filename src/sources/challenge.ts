import { aScopeList } from '../options/rules.js';
import { TokenError } from '../tools/public.js';

/** The error for a response that turns a bearer token away, if this one does. `challenge` is its WWW-Authenticate. */
export function toTokenError(message: string, status: number, challenge = ''): TokenError | undefined {
  if (status === 401) return new TokenError(message);
  if (status !== 403 || !/\berror="?insufficient_scope\b/.test(challenge)) return undefined;
  const scopes = /\bscope="([^"]*)"/.exec(challenge)?.[1]?.match(/\S+/g);
  return scopes && aScopeList.accepts(scopes) ? new TokenError(message, { scopes }) : undefined;
}

/** Why a token was turned away. Servers often say so only in WWW-Authenticate, and send no body. */
export function causeIn(challenge = ''): string {
  return (challenge.match(/\berror(_description)?=("([^"\\]|\\.)*"|[^\s,]+)/g) ?? []).join(', ');
}
