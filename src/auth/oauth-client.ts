import * as oauth from 'oauth4webapi';
import { isObject, type JsonObject } from '../json/values.js';
import type { Fetch } from '../net/fetch-within.js';
import type { Preset } from './presets.js';
import type { OAuthProvider } from './providers.js';
import { describeReply, ProviderError, type Reply, readReply, reasonsIn } from './reply.js';
import { secretsOf, toTokenInfo } from './token-info.js';

/** The time for one request to a provider, its answer included. */
export const REQUEST_TIMEOUT_MS = 15_000;

/** A provider whose client and URLs are all known. */
export interface Registration extends OAuthProvider, Pick<Preset, 'hasBareRefusals'> {
  clientId: string;
  tokenUrl: string;
  /** The MCP server that tokens are for, as RFC 8707 names it. */
  resource?: string;
  /** The server's metadata says that every callback has `iss`. */
  isIssuerPromised?: boolean;
  /** When a client that Pawl registered stops working. */
  expiresAtMs?: number;
}

export interface Tokens {
  accessToken: string;
  refreshToken?: string;
  lifetimeMs?: number;
  /** Absent if the provider did not say, which means that it granted what was asked. */
  scopes?: string[];
  info: JsonObject;
  issuer?: string;
}

/** The standard's code for a code or refresh token that is no good, then Slack's, Zoom's and X's words for that. */
const INVALID_GRANT = ['invalid_grant', 'token_revoked', 'Invalid Token!', 'Value passed for the token was invalid.'];
/** GitHub, HubSpot, Atlassian, Discord and LinkedIn have codes of their own, or blame the request and then explain. */
const INVALID_REFRESH_TOKEN =
  /(invalid|bad)[\W_]+refresh.token|refresh.token[\W_]+(is |has been )?(invalid|expired|revoked)/i;

/** Speaks OAuth to one provider. It keeps nothing. */
export class OAuthClient {
  private readonly server: oauth.AuthorizationServer;
  private readonly client: oauth.Client;

  constructor(
    readonly name: string,
    private readonly provider: Registration,
    private readonly fetch: Fetch,
  ) {
    const { issuer, tokenUrl, revokeUrl, clientId } = provider;
    this.server = { issuer: issuer ?? tokenUrl, token_endpoint: tokenUrl, revocation_endpoint: revokeUrl };
    this.client = { client_id: clientId };
  }

  get id(): string {
    return this.provider.clientId;
  }

  /** The authorization server that an MCP server named. Any other provider's cannot change, and needs no record. */
  get issuer(): string | undefined {
    return this.provider.mcpServer && this.provider.issuer;
  }

  /** The scopes that every link asks for. */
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
  isIssuer(claimed: string | null): boolean {
    const { issuer, isIssuerPromised, authorizeUrl, tokenUrl } = this.provider;
    if (claimed === null) return !isIssuerPromised;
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
    const request = oauth.revocationRequest(this.server, this.client, this.clientAuth(), token, this.requestOptions());
    return readReply(this.name, request).then(
      ({ isOk }) => isOk,
      () => false,
    );
  }

  private scopeParams(scopes: readonly string[], name = this.provider.scopeParam ?? 'scope'): Record<string, string> {
    return name && scopes.length > 0 ? { [name]: scopes.join(this.provider.scopeSeparator ?? ' ') } : {};
  }

  private clientAuth(): oauth.ClientAuth {
    const { clientSecret, clientAuth } = this.provider;
    if (clientSecret === undefined) return oauth.None();
    if (clientAuth !== 'basic') return oauth.ClientSecretPost(clientSecret);
    return (_server, _client, _body, headers) => headers.set('authorization', `Basic ${this.basicPair()}`);
  }

  /** The library would also escape "-" and "_", which a provider that does not decode would take for another secret. */
  private basicPair(): string {
    const { clientId, clientSecret = '' } = this.provider;
    return btoa([clientId, clientSecret].map(encodeURIComponent).join(':'));
  }

  /** Plain HTTP is for loopback alone, which was checked with the URLs. */
  private requestOptions(format?: 'form' | 'json'): oauth.TokenEndpointRequestOptions {
    return {
      headers: { 'user-agent': 'Pawl', ...this.provider.tokenHeaders },
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
      [oauth.allowInsecureRequests]: true,
      [oauth.customFetch]: (url, init) => {
        if (format !== 'json') return this.fetch(url, init);
        const headers = { ...init.headers, 'content-type': 'application/json' };
        return this.fetch(url, { ...init, headers, body: JSON.stringify(Object.fromEntries(init.body)) });
      },
    };
  }

  /** The library's own reading of the answer is too strict for Slack's nesting, GitHub's errors and Notion's nulls. */
  private async ask(grant: string, params: Record<string, string>, own: string[]): Promise<Tokens> {
    const { tokenParams, tokenHeaders, tokenFormat, resource, clientSecret } = this.provider;
    const form = { ...tokenParams, ...(resource && { resource }), ...params };
    const secrets = [...own, clientSecret, this.basicPair(), ...secretsOf({ ...tokenParams, ...tokenHeaders })];
    const [subject, options] = [`Provider "${this.name}"`, this.requestOptions(tokenFormat)];
    const request = oauth.genericTokenEndpointRequest(
      this.server,
      this.client,
      this.clientAuth(),
      grant,
      form,
      options,
    );
    const reply = await readReply(subject, request);
    const tokens = reply.isOk && reply.fields && this.readTokens(reply.fields, secrets);
    if (tokens) return tokens;
    throw new ProviderError(
      `${subject} gave no token: ${describeReply(reply, secrets)}.`,
      faultOf(reply, this.provider),
    );
  }

  private readTokens(body: JsonObject, secrets: readonly unknown[]): Tokens | undefined {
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
      info: toTokenInfo(body, [...secrets, access_token, refresh_token]),
      issuer: this.issuer,
    };
  }
}

function faultOf({ status, fields }: Reply, { hasBareRefusals }: Registration): ProviderError['fault'] {
  const said = status < 500 ? reasonsIn(fields) : [];
  if (said.includes('invalid_client')) return 'client';
  if (hasBareRefusals && status === 400 && fields) return 'grant';
  return said.some((each) => INVALID_GRANT.includes(each) || INVALID_REFRESH_TOKEN.test(each)) ? 'grant' : undefined;
}
