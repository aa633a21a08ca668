import { isLoopback } from '../net/address-guard.js';
import { type Fetch, fetchWithin } from '../net/fetch-within.js';
import { findMissingScopes, joinScopes } from './dialect.js';
import { Discovery, isSameIssuer, type McpProvider, quote, unusable } from './discovery.js';
import { isPast } from './grant.js';
import { OAuthClient, type Registration, type Tokens } from './oauth-client.js';
import type { OAuthProvider } from './providers.js';
import { ProviderError } from './reply.js';
import { digest, type Vault } from './vault.js';

/** A provider's OAuth clients. `issuer` is what a link or a grant recorded, and only an MCP server's have one. */
export interface Clients {
  /** The client for a new link, or for the service's own token. */
  current(): Promise<OAuthClient>;
  /** The client that made a link or got a grant. */
  at(issuer: string | undefined): Promise<OAuthClient>;
  refresh(issuer: string | undefined, refreshToken: string): Promise<Tokens>;
}

export function clientsOf(
  vault: Vault<Registration>,
  name: string,
  provider: OAuthProvider,
  redirectUrl: string | undefined,
): Clients {
  const { mcpServer } = provider;
  if (mcpServer) return new McpClients(vault, name, { ...provider, mcpServer }, redirectUrl);
  const client = new OAuthClient(name, provider as Registration, fetchFor(provider));
  return { current: async () => client, at: async () => client, refresh: (_, token) => client.refresh(token) };
}

/** The URLs in a provider's options may lead anywhere. Those that a server names must be public, or in `allow`. */
function fetchFor({ mcpServer, issuer, tokenUrl, revokeUrl, allow, allowPrivate, resolver }: OAuthProvider): Fetch {
  const own = [mcpServer, issuer, tokenUrl, revokeUrl].flatMap((url = '') => (URL.canParse(url) ? url : []));
  return (url, init) => {
    // A server on loopback is not remote, and its authorization server usually has a port beside it.
    const { hostname } = new URL(url);
    const isBeside = mcpServer && isLoopback(hostname) && hostname === new URL(mcpServer).hostname;
    return fetchWithin({ trusted: isBeside ? [url] : own, allow, allowPrivate, resolver })(url, init);
  };
}

/**
 * An MCP server may move to another authorization server. Each issuer has a stored record of its own, so that every
 * process is the same client there, and no secret or token of one issuer is ever sent to another.
 */
class McpClients implements Clients {
  private readonly fetch: Fetch;
  private discovering?: Promise<OAuthClient>;

  constructor(
    private readonly vault: Vault<Registration>,
    private readonly name: string,
    private readonly provider: McpProvider,
    private readonly redirectUrl: string | undefined,
  ) {
    this.fetch = fetchFor(provider);
  }

  /** The server is asked each time, and calls that come meanwhile share the answer. */
  current(): Promise<OAuthClient> {
    this.discovering ??= this.discover()
      .catch((error: unknown) => {
        if (!(error instanceof ProviderError)) throw error;
        const { origin, pathname } = new URL(this.provider.mcpServer);
        throw new ProviderError(`Cannot learn how to sign in to ${origin}${pathname}. ${error.message}`, error.fault);
      })
      .finally(() => {
        this.discovering = undefined;
      });
    return this.discovering;
  }

  async at(issuer: string | undefined): Promise<OAuthClient> {
    const stored = await this.vault.read(await this.keyOf(issuer));
    if (stored) return this.toClient(stored);
    const client = await this.current();
    if (issuer === undefined || isSameIssuer(issuer, client.issuer)) return client;
    throw this.moved();
  }

  async refresh(issuer: string | undefined, refreshToken: string): Promise<Tokens> {
    const own = await this.at(issuer);
    // A server that cannot be asked must not cost its users their tokens.
    const client = await this.current().catch(() => own);
    if (!isSameIssuer(client.issuer, own.issuer)) throw this.moved();
    try {
      return await client.refresh(refreshToken);
    } catch (error) {
      if (!(error instanceof ProviderError && error.fault === 'client') || this.provider.clientId) throw error;
      // The server has forgotten the client that Pawl registered, and its grants with it. The next link registers anew.
      await this.vault.update(await this.keyOf(issuer), (now) =>
        now?.clientId === client.id ? { ...now, expiresAtMs: 0 } : now,
      );
      throw new ProviderError(error.message, 'grant');
    }
  }

  private async discover(): Promise<OAuthClient> {
    const discovery = new Discovery(this.provider, this.fetch);
    const first = await this.vault.read(await this.keyOf(undefined));
    const { server, metadata } = await discovery.findServer(this.provider.issuer ?? first?.issuer);
    // Another process may store a record between any two of these steps, and its record then stands.
    for (;;) {
      const key = await this.keyOf(server.issuer);
      await this.checkIssuer(server.issuer);
      const stored = await this.vault.read(key);
      const isUsable = stored && !isPast(stored.expiresAtMs) && isSameIssuer(stored.issuer, server.issuer);
      const next = { ...(isUsable ? stored : await discovery.findClient(metadata, this.redirectUrl)), ...server };
      const isSame = (one?: Registration, other?: Registration): boolean =>
        JSON.stringify(one) === JSON.stringify(other);
      const isOurs = (now?: Registration): boolean =>
        isSame(now, stored) && (!now || isSameIssuer(now.issuer, server.issuer));
      if (isSame(next, stored) || (await this.vault.update(key, (now) => (isOurs(now) ? next : now)))) {
        return this.toClient(next);
      }
    }
  }

  /** A client that the user registered belongs to one issuer: the one in its options, or else the first seen. */
  private async checkIssuer(named: string): Promise<void> {
    const { issuer, clientId, clientSecret } = this.provider;
    // An id that is the URL of a client's metadata document is good at any issuer.
    const isBound = clientId !== undefined && (clientSecret !== undefined || !clientId.startsWith('https://'));
    const expected = issuer ?? (isBound ? (await this.vault.read(await this.keyOf(undefined)))?.issuer : undefined);
    if (expected === undefined || isSameIssuer(named, expected)) return;
    const advice = 'If it has moved, set "issuer" to the new one, with a client that is registered there';
    throw unusable(`It names the issuer ${quote(named)}, and the client belongs to ${quote(expected)}. ${advice}.`);
  }

  /** The first issuer's key does not name it, and links and grants that record no issuer are that one's. */
  private async keyOf(issuer: string | undefined): Promise<string[]> {
    const parts = [this.provider.mcpServer, this.provider.clientId, this.redirectUrl];
    const first = issuer === undefined ? undefined : await this.vault.read([digest(...parts)]);
    return [
      !first || isSameIssuer(first.issuer, issuer) ? digest(...parts) : digest(...parts, issuer?.replace(/\/$/, '')),
    ];
  }

  private toClient(stored: Registration): OAuthClient {
    const scopes = chooseScopes(stored.scopes, this.provider.scopes);
    return new OAuthClient(this.name, { ...stored, ...this.provider, issuer: stored.issuer, scopes }, this.fetch);
  }

  private moved(): ProviderError {
    return new ProviderError(`Provider "${this.name}" has moved to another authorization server.`, 'grant');
  }
}

/** A provider's own scopes take the place of the server's, unless they ask only for a kind of token. */
function chooseScopes(named: readonly string[] | undefined, own: readonly string[] | undefined): string[] {
  const isInPlace = own && (own.length === 0 || findMissingScopes({}, [], own).length > 0);
  return isInPlace ? [...own] : joinScopes(named, own);
}
