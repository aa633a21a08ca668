import { messageOf } from '../core/errors.js';
import { preview } from '../core/text.js';
import { ProviderError, REQUEST_TIMEOUT_MS, type Registration } from './oauth-client.js';
import { aSecureUrl, type OAuthProvider } from './providers.js';
import { findMissingScopes, joinScopes } from './scopes.js';
import { digest, type Vault } from './vault.js';

/**
 * Fills in a provider from its MCP server. The answer is stored for good, so that every process is the same client,
 * and a server that later names another host cannot have refresh tokens sent there.
 */
export async function discover(
  vault: Vault<Registration>,
  provider: OAuthProvider & { mcpServer: string },
  redirectUrl: string | undefined,
): Promise<Registration> {
  const key = [digest(provider.mcpServer, provider.clientId, redirectUrl)];
  let known = await vault.read(key);
  if (!known) {
    const found = await ask(provider, redirectUrl).catch((error: unknown) => {
      throw new ProviderError(
        `Cannot learn how to sign in to ${provider.mcpServer}: ${preview(messageOf(error), 300)}`,
      );
    });
    await vault.update(key, (now) => {
      known = now ?? found;
      return known;
    });
  }
  return { ...(known as Registration), ...provider, scopes: chooseScopes(known?.scopes, provider.scopes) };
}

/** A provider's own scopes take the place of the server's, unless they ask only for a kind of token. */
function chooseScopes(named: readonly string[] | undefined, own: readonly string[] | undefined): string[] {
  const isInPlace = own && (own.length === 0 || findMissingScopes({}, [], own).length > 0);
  return isInPlace ? [...own] : joinScopes(named, own);
}

async function ask(
  { mcpServer, clientId }: OAuthProvider & { mcpServer: string },
  redirectUrl?: string,
): Promise<Registration> {
  const sdk = await import('@modelcontextprotocol/sdk/client/auth.js');
  const { checkResourceAllowed } = await import('@modelcontextprotocol/sdk/shared/auth-utils.js');
  const isLocal = new URL(mcpServer).protocol === 'http:';
  // A server on the internet must not point the worker at its own loopback.
  const checked = (url: string | URL): string => {
    if (aSecureUrl.accepts(String(url)) && (isLocal || new URL(url).protocol === 'https:')) return String(url);
    throw new Error('It names a URL that is not https.');
  };
  const fetchFn = (url: string | URL, init?: RequestInit): Promise<Response> =>
    fetch(checked(url), { ...init, redirect: 'error', signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });

  const challenge = await fetchFn(mcpServer, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' }),
  });
  await challenge.body?.cancel();
  const { resourceMetadataUrl, scope } = sdk.extractWWWAuthenticateParams(challenge);
  const info = await sdk.discoverOAuthServerInfo(mcpServer, { resourceMetadataUrl, fetchFn });
  const { authorizationServerUrl, authorizationServerMetadata: metadata, resourceMetadata } = info;
  if (!metadata)
    throw new Error('It publishes no OAuth metadata. Give "authorizeUrl" and "tokenUrl" in place of "mcpServer".');
  const resource = resourceMetadata?.resource ?? mcpServer;
  if (!checkResourceAllowed({ requestedResource: mcpServer, configuredResource: resource })) {
    throw new Error('It asks for tokens that are meant for another server.');
  }

  const methods = metadata.token_endpoint_auth_methods_supported ?? ['client_secret_basic'];
  const method = ['client_secret_basic', 'client_secret_post', 'none'].find((each) => methods.includes(each));
  const clientMetadata = {
    client_name: 'Pawl',
    redirect_uris: [redirectUrl ?? ''],
    grant_types: ['authorization_code', 'refresh_token'],
    response_types: ['code'],
    token_endpoint_auth_method: method,
  };
  const client = clientId
    ? { client_id: clientId, client_secret: undefined, token_endpoint_auth_method: method }
    : await sdk.registerClient(authorizationServerUrl, { metadata, clientMetadata, fetchFn });
  const chosen = client.token_endpoint_auth_method ?? method;
  const revokeUrl = 'revocation_endpoint' in metadata ? metadata.revocation_endpoint : undefined;
  // An OpenID provider gives no refresh token without it, and an MCP server does not name it, having no use for it.
  const offline = metadata.scopes_supported?.filter((each) => each === 'offline_access');
  return {
    issuer: metadata.issuer,
    authorizeUrl: checked(metadata.authorization_endpoint),
    tokenUrl: checked(metadata.token_endpoint),
    revokeUrl: typeof revokeUrl === 'string' ? checked(revokeUrl) : undefined,
    resource,
    scopes: joinScopes(scope?.split(' ') ?? resourceMetadata?.scopes_supported, offline),
    clientId: client.client_id,
    clientSecret: chosen === 'none' ? undefined : client.client_secret,
    clientAuth: chosen === 'client_secret_basic' ? 'basic' : 'body',
  };
}
