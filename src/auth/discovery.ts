/** Asks an MCP server and its authorization server how to sign in, by revision 2026-07-28 of the specification. */
import type { OAuthMetadata, OAuthProtectedResourceMetadata, StandardSchemaV1 } from '@modelcontextprotocol/client';
import { isLoopback } from '../net/address-guard.js';
import type { Fetch } from '../net/fetch-within.js';
import { isTransient } from '../net/http.js';
import { preview } from '../text/fit.js';
import { joinScopes } from './dialect.js';
import type { Registration } from './oauth-client.js';
import { aSecureUrl, type OAuthProvider } from './providers.js';
import { describeReply, ProviderError, type Reply, readReply, toUnreachable } from './reply.js';

/** The time for all of one discovery's requests. With a token request, it must fit into a renewal's lease. */
const DISCOVERY_TIMEOUT_MS = 10_000;
const BY_HAND = 'To do without discovery, give "clientId", "authorizeUrl" and "tokenUrl" in place of "mcpServer"';

export type McpProvider = OAuthProvider & { mcpServer: string };
type RegisteredClient = Pick<Registration, 'clientId' | 'clientSecret' | 'clientAuth' | 'expiresAtMs'>;
export type Server = Omit<Registration, keyof RegisteredClient> & { issuer: string };

/** The SDK is large, so it is loaded on first use. */
const loadSdk = (): Promise<typeof import('@modelcontextprotocol/client')> => import('@modelcontextprotocol/client');

/** Finds out how users sign in to one server. Nothing is cached. */
export class Discovery {
  private readonly signal = AbortSignal.timeout(DISCOVERY_TIMEOUT_MS);

  constructor(
    private readonly provider: McpProvider,
    private readonly fetch: Fetch,
  ) {}

  /** Finds the authorization server: `preferred` if it is among those listed, and otherwise the first. */
  async findServer(preferred?: string): Promise<{ server: Server; metadata: OAuthMetadata }> {
    const { checkResourceAllowed } = await loadSdk();
    const { mcpServer } = this.provider;
    const { resourceMetadataUrl, scope } = await this.challenge();
    const described = await this.resourceMetadata(resourceMetadataUrl);
    const resource = described?.resource ?? mcpServer;
    if (!checkResourceAllowed({ requestedResource: mcpServer, configuredResource: resource })) {
      throw unusable(`It asks for tokens that are meant for another server, ${quote(resource)}.`);
    }
    // Before revision 2025-06-18, a server was its own authorization server.
    const named = described?.authorization_servers ?? [];
    const url = named.find((each) => isSameIssuer(each, preferred)) ?? named[0] ?? new URL(mcpServer).origin;
    const metadata = await this.serverMetadata(url);
    this.checkMetadata(url, metadata);
    // An OpenID provider gives no refresh token without it, and an MCP server does not name it, having no use for it.
    const offline = metadata.scopes_supported?.filter((each) => each === 'offline_access');
    const server: Server = {
      issuer: metadata.issuer,
      isIssuerPromised: metadata.authorization_response_iss_parameter_supported === true,
      authorizeUrl: this.secure(metadata.authorization_endpoint),
      tokenUrl: this.secure(metadata.token_endpoint),
      revokeUrl: metadata.revocation_endpoint && this.secure(metadata.revocation_endpoint),
      resource,
      scopes: joinScopes(scope?.split(' ') ?? described?.scopes_supported, offline),
    };
    return { server, metadata };
  }

  /** Registers a client, unless the provider has its own. */
  async findClient(metadata: OAuthMetadata, redirectUrl = ''): Promise<RegisteredClient> {
    const methods = metadata.token_endpoint_auth_methods_supported ?? ['client_secret_basic'];
    const method = ['client_secret_basic', 'client_secret_post', 'none'].find((each) => methods.includes(each));
    const { clientId } = this.provider;
    if (clientId) return { clientId, clientAuth: method === 'client_secret_basic' ? 'basic' : 'body' };
    const advice = 'Register a client there, and give its "clientId".';
    if (!metadata.registration_endpoint) throw unusable(`${quote(metadata.issuer)} registers no clients. ${advice}`);
    const body = JSON.stringify({
      client_name: 'Pawl',
      // An OpenID provider would take it for "web", and may then refuse a redirect to loopback.
      application_type: isLoopback(new URL(redirectUrl).hostname) ? 'native' : 'web',
      redirect_uris: [redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: method,
    });
    const reply = await this.ask(metadata.registration_endpoint, body);
    const { client_id, client_secret, client_secret_expires_at: expiry, ...rest } = reply.fields ?? {};
    if (!reply.isOk || typeof client_id !== 'string') {
      const message = `${quote(metadata.issuer)} did not register a client: ${describeReply(reply)}.`;
      throw isTransient(reply.status) ? new ProviderError(message) : unusable(`${message} ${advice}`);
    }
    const chosen = rest.token_endpoint_auth_method ?? method;
    return {
      clientId: client_id,
      clientSecret: chosen !== 'none' && typeof client_secret === 'string' ? client_secret : undefined,
      clientAuth: chosen === 'client_secret_basic' ? 'basic' : 'body',
      expiresAtMs: typeof expiry === 'number' && expiry > 0 ? expiry * 1000 : undefined,
    };
  }

  private async challenge(): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
    const { extractWWWAuthenticateParams } = await loadSdk();
    const response = await this.fetch(this.provider.mcpServer, {
      method: 'POST',
      headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
      body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' }),
      signal: this.signal,
    }).catch((error: unknown) => Promise.reject(toUnreachable('It', error)));
    // A server that is down must not pass for one that names no metadata.
    if (isTransient(response.status)) {
      throw new ProviderError(`It answered ${describeReply(await readReply('It', Promise.resolve(response)))}.`);
    }
    await response.body?.cancel();
    return extractWWWAuthenticateParams(response);
  }

  private async resourceMetadata(named: URL | undefined): Promise<OAuthProtectedResourceMetadata | undefined> {
    const { specTypeSchemas } = await loadSdk();
    const { origin, pathname, search } = new URL(this.provider.mcpServer);
    const root = `${origin}/.well-known/oauth-protected-resource`;
    const urls = named ? [named.href] : [`${root}${pathname.replace(/\/$/, '')}${search}`, root];
    const found = await this.firstOf(urls, specTypeSchemas.OAuthProtectedResourceMetadata);
    if (typeof found !== 'string') return found;
    if (named) throw unusable(`Its resource metadata cannot be read: ${found}.`);
    return undefined;
  }

  /** The SDK's own reading of OpenID metadata drops the fields on `iss` and revocation. */
  private async serverMetadata(url: string): Promise<OAuthMetadata> {
    const { buildDiscoveryUrls, specTypeSchemas } = await loadSdk();
    const urls = buildDiscoveryUrls(url).map((each) => each.url.href);
    const found = await this.firstOf(urls, specTypeSchemas.OAuthMetadata);
    if (typeof found === 'string') throw unusable(`It publishes no OAuth metadata: ${found}. ${BY_HAND}.`);
    return found;
  }

  private checkMetadata(url: string, metadata: OAuthMetadata): void {
    const { issuer, token_endpoint, revocation_endpoint, registration_endpoint } = metadata;
    const { origin } = new URL(url);
    // Some servers leave a tenant's path out of their issuer. That is safe if no secret can leave their origin.
    const isOwnOrigin =
      isSameIssuer(issuer, origin) &&
      [token_endpoint, revocation_endpoint, registration_endpoint].every((to) => !to || new URL(to).origin === origin);
    if (!isSameIssuer(issuer, url) && !isOwnOrigin) {
      throw unusable(`The metadata of ${quote(url)} claims another issuer, ${quote(issuer)}. ${BY_HAND}.`);
    }
    const { grant, pkce = true } = this.provider;
    if (grant !== 'client_credentials' && pkce && !metadata.code_challenge_methods_supported?.includes('S256')) {
      const fault = `${quote(issuer)} does not list S256 in "code_challenge_methods_supported", so it may have no PKCE`;
      throw unusable(`${fault}. ${BY_HAND}.`);
    }
  }

  /** Gives the first document that fits, or else what was wrong with each. */
  private async firstOf<T extends object>(urls: string[], schema: StandardSchemaV1<unknown, T>): Promise<T | string> {
    const faults: string[] = [];
    for (const url of new Set(urls)) {
      const reply = await this.ask(url);
      const answer = `${new URL(url).pathname} answered ${describeReply(reply)}`;
      if (isTransient(reply.status)) throw new ProviderError(`${answer}.`);
      const parsed = reply.isOk && reply.fields ? await schema['~standard'].validate(reply.fields) : undefined;
      if (parsed && !parsed.issues) return parsed.value;
      faults.push(parsed ? `${answer}, with no valid "${parsed.issues[0]?.path?.join('.')}"` : answer);
    }
    return faults.join('; ');
  }

  private async ask(url: string, body?: string): Promise<Reply> {
    const headers = { accept: 'application/json', ...(body && { 'content-type': 'application/json' }) };
    const request = this.fetch(this.secure(url), { method: body ? 'POST' : 'GET', headers, body, signal: this.signal });
    return readReply(new URL(url).host, request);
  }

  /** Only a server that is itself on loopback may name a plain http URL. */
  private secure(url: string): string {
    const isLocal = isLoopback(new URL(this.provider.mcpServer).hostname);
    if (aSecureUrl.accepts(url) && (isLocal || new URL(url).protocol === 'https:')) return url;
    throw unusable(`It names ${quote(url)}, which is not a plain https URL.`);
  }
}

/** Servers often differ from their own metadata by a last slash, which leads to the same document. */
export function isSameIssuer(one: string | undefined, other: string | undefined): boolean {
  return one?.replace(/\/$/, '') === other?.replace(/\/$/, '');
}

export function unusable(message: string): ProviderError {
  return new ProviderError(message, 'set_up');
}

export function quote(url = ''): string {
  return JSON.stringify(preview(url.replace(/\/\/[^/]*@/, '//'), 200));
}
