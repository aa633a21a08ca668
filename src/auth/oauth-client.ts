import * as oauth from 'oauth4webapi';
import { isObject } from '../core/json.js';
import { redactor } from '../core/secrets.js';
import { preview } from '../core/text.js';
import type { OAuthProvider } from './providers.js';

/** For one request to a provider, its answer included. */
export const REQUEST_TIMEOUT_MS = 15_000;

/** A provider of which everything is known. `resource` is RFC 8707's. */
export type Registration = OAuthProvider & { clientId: string; tokenUrl: string; resource?: string };

export interface Tokens {
  accessToken: string;
  refreshToken?: string;
  lifetimeMs?: number;
  /** Absent if the provider did not say, which means that it granted what was asked. */
  scopes?: string[];
}

/** Its message holds no secret, and it has no cause that could. */
export class ProviderError extends Error {
  override readonly name = 'ProviderError';

  constructor(
    message: string,
    /** Whether the provider has said that the code or refresh token is no good. Anything else may pass. */
    readonly isInvalidGrant: boolean = false,
  ) {
    super(message);
  }
}

const INVALID_GRANT = [
  'invalid_grant',
  // GitHub, Slack and HubSpot have codes of their own.
  'bad_refresh_token',
  'invalid_refresh_token',
  'token_revoked',
  'BAD_REFRESH_TOKEN',
  // Atlassian and X give a code that blames the client, and say the rest in its description.
  'refresh_token is invalid',
  'Value passed for the token was invalid.',
];

/** Speaks OAuth to one provider. It keeps nothing. */
export class OAuthClient {
  private readonly server: oauth.AuthorizationServer;
  private readonly client: oauth.Client;

  constructor(
    readonly name: string,
    private readonly provider: Registration,
  ) {
    const { issuer, tokenUrl, revokeUrl, clientId } = provider;
    this.server = { issuer: issuer ?? tokenUrl, token_endpoint: tokenUrl, revocation_endpoint: revokeUrl };
    this.client = { client_id: clientId };
  }

  /** Those that every link asks for. */
  get scopes(): readonly string[] | undefined {
    return this.provider.scopes;
  }

  /** A sign-in link, and the PKCE verifier that redeems its code. */
  async link(
    redirectUrl: string,
    state: string,
    scopes: readonly string[],
  ): Promise<{ url: string; verifier: string }> {
    const { authorizeUrl = '', clientId, authorizeParams, resource, pkce = true } = this.provider;
    const verifier = oauth.generateRandomCodeVerifier();
    const url = new URL(authorizeUrl);
    const params = {
      // Without it, an OpenID provider ignores offline_access.
      ...(scopes.includes('offline_access') && { prompt: 'consent' }),
      ...authorizeParams,
      ...this.scopeParams(scopes),
      ...(resource && { resource }),
      response_type: 'code',
      client_id: clientId,
      redirect_uri: redirectUrl,
      state,
      ...(pkce && { code_challenge: await oauth.calculatePKCECodeChallenge(verifier), code_challenge_method: 'S256' }),
    };
    for (const [name, value] of Object.entries(params)) url.searchParams.set(name, value);
    return { url: url.href, verifier };
  }

  /** All providers share one callback, so one of them could pass on another's code. RFC 9207's `iss` shows that. */
  isIssuer(claimed: string): boolean {
    const { issuer, authorizeUrl, tokenUrl } = this.provider;
    if (issuer !== undefined) return claimed === issuer;
    const origins = [authorizeUrl ?? tokenUrl, tokenUrl].map((url) => new URL(url).origin);
    return URL.canParse(claimed) && origins.includes(new URL(claimed).origin);
  }

  redeem(code: string, verifier: string, redirectUrl: string): Promise<Tokens> {
    const { pkce = true } = this.provider;
    const params = { code, redirect_uri: redirectUrl, ...(pkce && { code_verifier: verifier }) };
    return this.ask('authorization_code', params, [code, verifier]);
  }

  refresh(refreshToken: string): Promise<Tokens> {
    return this.ask('refresh_token', { refresh_token: refreshToken }, [refreshToken]);
  }

  /** Some providers add a refresh token. It is dropped, as only a grant that has one can be refused for good. */
  async ownToken(scopes: readonly string[]): Promise<Tokens> {
    return {
      ...(await this.ask('client_credentials', this.scopeParams(scopes, 'scope'), [])),
      refreshToken: undefined,
    };
  }

  /** Says whether the provider confirmed it. */
  async revoke(token: string): Promise<boolean> {
    try {
      const response = await oauth.revocationRequest(
        this.server,
        this.client,
        this.clientAuth(),
        token,
        requestOptions(),
      );
      await oauth.processRevocationResponse(response);
      return true;
    } catch {
      return false;
    }
  }

  private scopeParams(scopes: readonly string[], name = this.provider.scopeParam ?? 'scope'): Record<string, string> {
    return name && scopes.length > 0 ? { [name]: scopes.join(this.provider.scopeSeparator ?? ' ') } : {};
  }

  private clientAuth(): oauth.ClientAuth {
    const { clientId, clientSecret, clientAuth } = this.provider;
    if (clientSecret === undefined) return oauth.None();
    if (clientAuth !== 'basic') return oauth.ClientSecretPost(clientSecret);
    // The library would also escape "-" and "_", which a provider that does not decode would take for another secret.
    const pair = btoa([clientId, clientSecret].map(encodeURIComponent).join(':'));
    return (_server, _client, _body, headers) => headers.set('authorization', `Basic ${pair}`);
  }

  /** The library's own reading of the answer is too strict for Slack's nesting, GitHub's errors and Notion's nulls. */
  private async ask(grant: string, params: Record<string, string>, secrets: string[]): Promise<Tokens> {
    const { tokenParams, resource, clientSecret } = this.provider;
    const form = { ...tokenParams, ...(resource && { resource }), ...params };
    let response: Response;
    let body: unknown;
    try {
      response = await oauth.genericTokenEndpointRequest(
        this.server,
        this.client,
        this.clientAuth(),
        grant,
        form,
        requestOptions(),
      );
      body = await response.json().catch(() => undefined);
    } catch (error) {
      const reason = error instanceof Error && isObject(error.cause) ? error.cause.code : (error as Error).name;
      throw new ProviderError(`Provider "${this.name}" could not be reached (${reason}).`);
    }
    const fields = isObject(body) ? body : {};
    const tokens = response.ok ? this.readTokens(fields) : undefined;
    if (tokens) return tokens;
    const said = [fields.error, fields.status, fields.error_description].filter((each) => typeof each === 'string');
    const reason = preview(redactor([...secrets, clientSecret])(said.join(': ')), 300);
    throw new ProviderError(
      `Provider "${this.name}" gave no token: status ${response.status}${reason && `, ${reason}`}.`,
      response.status < 500 && said.some((each) => INVALID_GRANT.includes(each)),
    );
  }

  private readTokens(body: Record<string, unknown>): Tokens | undefined {
    const { tokenField, scopeParam, lifetimeMs } = this.provider;
    const nested = tokenField && body[tokenField];
    const { access_token, refresh_token, expires_in, scope } = isObject(nested) && nested.access_token ? nested : body;
    if (typeof access_token !== 'string' || access_token === '') return undefined;
    const seconds = Number.parseFloat(String(expires_in));
    // Whichever separator a provider asks for, it may answer with the other, or with a list.
    const scopes = [scope ?? []].flat().flatMap((each) => String(each).match(/[^\s,]+/g) ?? []);
    return {
      accessToken: access_token,
      refreshToken: typeof refresh_token === 'string' && refresh_token !== '' ? refresh_token : undefined,
      // Mailchimp says 0 for a token that never expires.
      lifetimeMs: seconds > 0 || (seconds === 0 && refresh_token) ? seconds * 1000 : lifetimeMs,
      scopes: scope === undefined || scope === null || scopeParam === false ? undefined : scopes,
    };
  }
}

/** Plain HTTP is for loopback alone, which was checked with the URLs. */
function requestOptions(): oauth.TokenEndpointRequestOptions {
  return { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS), [oauth.allowInsecureRequests]: true };
}
