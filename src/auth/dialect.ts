/** How one provider speaks OAuth. A preset supplies these, and a provider's own options override them. */
export interface OAuthDialect {
  authorizeUrl?: string;
  tokenUrl?: string;
  /** What the provider sends back as `iss`. By default, anything on the origin of one of the two URLs will do. */
  issuer?: string;
  /** Where a revoked token is reported, as RFC 7009 has it. */
  revokeUrl?: string;
  /** Where the client's secret goes: in the form, by default, or in HTTP Basic. */
  clientAuth?: 'body' | 'basic';
  /** `false` is for a provider that refuses PKCE. It takes a `clientSecret`. */
  pkce?: boolean;
  /** `scope` by default. With `false`, scopes are set where the client is registered, and a token has all that it needs. */
  scopeParam?: string | false;
  /** A space by default. */
  scopeSeparator?: string;
  /** Asked for beside those of the tool, such as `offline_access`. */
  scopes?: readonly string[];
  /** More parameters for the sign-in link. */
  authorizeParams?: Readonly<Record<string, string>>;
  /** How a token request's body is written. The standard has a form, which is the default. */
  tokenFormat?: 'form' | 'json';
  /** More headers for token and revocation requests. */
  tokenHeaders?: Readonly<Record<string, string>>;
  /** The field of the token response that holds the user's token, where that is not at the top. */
  tokenField?: string;
  /** The scopes that come with a granted one, though the provider does not list them. */
  impliedScopes?: Readonly<Record<string, readonly string[]>>;
  /** How long a token lasts if the provider does not say. By default, until it is rejected. */
  lifetimeMs?: number;
}

/** These scopes ask for a kind of token, and providers often leave them out of what they say they granted. */
const NEVER_REQUIRED = ['openid', 'offline_access', 'offline.access', 'refresh_token'];

export function joinScopes(...lists: (readonly string[] | undefined)[]): string[] {
  return [...new Set(lists.flatMap((list) => list ?? []))];
}

/** The wanted scopes that the granted ones do not cover. */
export function findMissingScopes(
  { scopeParam, impliedScopes = {} }: OAuthDialect,
  granted: readonly string[],
  wanted: readonly string[] = [],
): string[] {
  if (scopeParam === false) return [];
  const implied = new Map(Object.entries(impliedScopes));
  const covered = new Set([...NEVER_REQUIRED, ...granted]);
  // A set's iterator also visits what is added meanwhile.
  for (const scope of covered) for (const each of implied.get(scope) ?? []) covered.add(each);
  return wanted.filter((scope) => !covered.has(scope));
}
