import { afterEach, describe, expect, vi } from 'vitest';
import { digest, Vault } from '../../src/auth/vault.js';
import { TokenError } from '../../src/index.js';
import { Keyring } from '../../src/storage/keyring.js';
import { test } from '../support/harness.js';
import { startOAuth } from './provider.js';
import { DAY_MS, NEED, openAuth, PUBLIC_REDIRECT, REDIRECT, skipAhead } from './support.js';

const U1 = { user: 'u1' };
const OWN_CLIENT = { clientId: 'client', clientSecret: 'client-secret_1' };

afterEach(() => vi.useRealTimers());

/** An authorization server that publishes `metadata` at `path`, and registers clients. */
async function startIssuer(bench, { path = '/.well-known/oauth-authorization-server', ...metadata } = {}) {
  const issuer = await startOAuth(bench);
  const registrations = () => issuer.requests.filter((request) => request.path === '/register');
  issuer.metadata = {
    issuer: issuer.url,
    authorization_endpoint: `${issuer.url}/authorize`,
    token_endpoint: `${issuer.url}/token`,
    registration_endpoint: `${issuer.url}/register`,
    revocation_endpoint: `${issuer.url}/revoke`,
    response_types_supported: ['code'],
    code_challenge_methods_supported: ['S256'],
    ...metadata,
  };
  issuer.answers = { '/register': [201, { client_id: 'client', client_secret: 'client-secret_1' }] };
  issuer.intercept = (_, { url, method }) =>
    issuer.answers[url] ?? (url === path ? [200, issuer.metadata] : method === 'GET' ? [404, {}] : undefined);
  return Object.assign(issuer, { registrations });
}

/** An MCP server, as far as sign-in sees it, that names `mcp.issuers`. */
async function openMcp(bench, { metadata, provider, ...options } = {}) {
  const [issuer, mcp] = await Promise.all([startIssuer(bench, metadata), startOAuth(bench)]);
  const mcpServer = `${mcp.url}/mcp`;
  mcp.issuers = [issuer.url];
  mcp.intercept = (_, { url }) => {
    if (mcp.isDown) return [503, { message: 'Back soon' }];
    if (url === '/mcp') return [401, {}, { 'www-authenticate': mcp.challenge ?? 'Bearer' }];
    return [200, { resource: mcpServer, authorization_servers: mcp.issuers }];
  };
  const providersWith = (more) => ({ chat: { mcpServer, ...provider, ...more } });
  const fixture = await openAuth(bench, { providers: providersWith(), ...options });
  const link = async (auth = fixture.auth) => (await auth.internals.link(NEED, U1)).url;
  const back = (url, auth = fixture.auth) => auth.handleCallback(url, { pawl: bench.pawl, user: 'u1' });
  return {
    ...fixture,
    issuer,
    mcp,
    link,
    back,
    withOptions: (more) => fixture.another({ providers: providersWith(more) }),
    signIn: async (at = issuer, auth = fixture.auth) => back(at.consent(await link(auth)), auth),
  };
}

const rejecting = (auth) =>
  auth.internals.withToken(NEED, { ...U1, signal: new AbortController().signal }, () =>
    Promise.reject(new TokenError()),
  );

describe('when an MCP server moves to another issuer', () => {
  test('Pawl registers there, and sends it nothing of the old one’s', async ({ bench }) => {
    const { auth, another, mcp, issuer, signIn, token } = await openMcp(bench);
    const next = await startIssuer(bench);
    await signIn();
    mcp.issuers = [next.url];
    await expect(rejecting(auth)).rejects.toMatchObject({ name: 'SignInNeeded' });
    expect(next.requests.filter(({ path, isBasic }) => path === '/token' || isBasic)).toEqual([]);
    await signIn(next, another());
    skipAhead(DAY_MS);
    expect(next.tokens.has(await token())).toBe(true);
    expect([issuer, next].map((each) => [each.registrations().length, each.count('refresh_token')])).toEqual([
      [1, 0],
      [1, 1],
    ]);
  });

  test('an earlier link’s code, and a revoked token, go to the issuer that gave them', async ({ bench }) => {
    const { auth, mcp, issuer, link, back } = await openMcp(bench);
    const [next, earlier] = [await startIssuer(bench), await link()];
    mcp.issuers = [next.url];
    expect(await link()).toContain(next.url);
    await expect(back(issuer.consent(earlier, { iss: next.url }))).rejects.toThrow('an issuer other than');
    await back(issuer.consent(earlier, { iss: issuer.url }));
    await auth.revoke(U1);
    expect(issuer.requests.slice(-2)).toMatchObject([{ path: '/token' }, { path: '/revoke' }]);
    expect(next.requests.filter(({ isBasic }) => isBasic)).toEqual([]);
  });

  test.for(['authorization_code', 'client_credentials'])(
    'a client of the user’s own is refused by name, until "issuer" says that it has moved too: %s',
    async (grant, { bench }) => {
      const { auth, mcp, link, token, withOptions } = await openMcp(bench, { provider: { ...OWN_CLIENT, grant } });
      const next = await startIssuer(bench);
      const use = grant === 'client_credentials' ? token : link;
      await use(auth);
      mcp.issuers = [next.url];
      skipAhead(DAY_MS);
      await expect(use(auth)).rejects.toMatchObject({
        name: 'ToolError',
        message: expect.stringContaining('set "issuer"'),
      });
      expect(next.requests.filter(({ isBasic }) => isBasic)).toEqual([]);
      await use(withOptions({ issuer: next.url }));
      expect(next.registrations()).toEqual([]);
    },
  );

  test('a client whose id is its metadata document goes along', async ({ bench }) => {
    const { mcp, link } = await openMcp(bench, { provider: { clientId: 'https://app.example/client.json' } });
    await link();
    mcp.issuers = [(await startIssuer(bench)).url];
    expect(await link()).toContain(mcp.issuers[0]);
  });

  test('a credential that records no issuer is the first one’s', async ({ bench }) => {
    const { auth, options, mcp, issuer, signIn, token } = await openMcp(bench);
    await signIn();
    // These are the records as 0.1.0 wrote them.
    const vaultOf = (root) => new Vault(options.store, new Keyring(options.encryptionKeys), root);
    const [grants, clients] = [vaultOf('credentials'), vaultOf('oauth-clients')];
    async function forgetIssuer() {
      for await (const key of grants.keys([])) await grants.update(key, ({ issuer: _, info: __, ...old }) => old);
    }
    await clients.update([digest(`${mcp.url}/mcp`, undefined, REDIRECT)], ({ isIssuerPromised: _, ...old }) => old);
    await forgetIssuer();
    skipAhead(DAY_MS);
    expect([issuer.tokens.has(await token()), issuer.registrations().length]).toEqual([true, 1]);
    await forgetIssuer();
    const next = await startIssuer(bench);
    mcp.issuers = [next.url];
    await expect(rejecting(auth)).rejects.toMatchObject({ name: 'SignInNeeded' });
    expect(next.count('refresh_token')).toBe(0);
  });
});

test('a server that is down, or that adds an issuer, costs nobody their sign-in', async ({ bench }) => {
  const { mcp, issuer, signIn, token, link } = await openMcp(bench);
  await signIn();
  mcp.isDown = true;
  skipAhead(DAY_MS);
  expect(issuer.tokens.has(await token())).toBe(true);
  await expect(link()).rejects.toMatchObject({ name: 'NoEffectError', message: expect.stringContaining('Back soon') });
  mcp.isDown = false;
  mcp.issuers.unshift((await startIssuer(bench)).url);
  skipAhead(DAY_MS);
  expect([issuer.tokens.has(await token()), issuer.count('refresh_token')]).toEqual([true, 2]);
});

describe('registration', () => {
  test.for([
    [REDIRECT, 'native'],
    [PUBLIC_REDIRECT, 'web'],
  ])('for %s is of the type %s', async ([redirectUrl, application_type], { bench }) => {
    const { issuer, link } = await openMcp(bench, { redirectUrl });
    await Promise.all([link(), link(), link()]);
    expect(issuer.registrations()).toMatchObject([{ application_type, redirect_uris: [redirectUrl] }]);
  });

  test('that is refused quotes the cause', async ({ bench }) => {
    const { issuer, link } = await openMcp(bench);
    issuer.answers['/register'] = [400, { error: 'invalid_redirect_uri', error_description: 'Not on our list' }];
    await expect(link()).rejects.toThrow(/invalid_redirect_uri: Not on our list.*"clientId"/);
  });

  test('is made again once the client has expired, or the server has forgotten it', async ({ bench }) => {
    const { issuer, link, signIn, token } = await openMcp(bench);
    issuer.answers['/register'][1].client_secret_expires_at = Math.round((Date.now() + DAY_MS) / 1000);
    await link();
    skipAhead(2 * DAY_MS);
    issuer.answers['/register'][1].client_secret_expires_at = 0;
    await signIn();
    expect(issuer.registrations()).toHaveLength(2);
    issuer.answers['/token'] = [401, { error: 'invalid_client' }];
    skipAhead(DAY_MS);
    expect(await token()).toBe('SignInNeeded');
    await link();
    expect(issuer.registrations()).toHaveLength(3);
  });
});

describe.for(['oauth-authorization-server', 'openid-configuration'])('metadata at %s', (name) => {
  const path = `/.well-known/${name}`;

  test.for([
    [{ code_challenge_methods_supported: undefined }, 'does not list S256'],
    [{ code_challenge_methods_supported: ['plain'] }, 'does not list S256'],
    [{ issuer: 'https://honest.example' }, 'claims another issuer, "https://honest.example"'],
    [{ token_endpoint: undefined }, 'no valid "token_endpoint"'],
    [{ token_endpoint: 'http://plain.example/token' }, 'not a plain https URL'],
  ])('with %o is refused before anything is registered', async ([change, message], { bench }) => {
    const { issuer, link } = await openMcp(bench, { metadata: { path, ...change } });
    await expect(link()).rejects.toMatchObject({ name: 'ToolError', message: expect.stringContaining(message) });
    expect(issuer.registrations()).toEqual([]);
  });

  test('that promises "iss" gets no answer through without it, not even a refusal', async ({ bench }) => {
    const metadata = { path, authorization_response_iss_parameter_supported: true };
    const { issuer, link, back } = await openMcp(bench, { metadata });
    const url = await link();
    const wrong = [{}, { iss: `${issuer.url}/` }, { iss: issuer.url.toUpperCase() }];
    const errors = [{}, { error: 'access_denied' }, { error: 'odd', error_description: 'Call us' }];
    for (const answer of wrong.flatMap((each) => errors.map((error) => ({ ...each, ...error })))) {
      await expect(back(issuer.consent(url, answer))).rejects.toThrow(/^The answer (has no "iss"|came from an issuer)/);
    }
    const right = issuer.consent(url, { iss: issuer.url });
    await expect(back(`${right}&iss=https://other.example`)).rejects.toThrow('an issuer other than');
    expect(issuer.count('authorization_code')).toBe(0);
    expect(await back(right)).toMatchObject({ outcome: 'signed_in' });
  });
});

test('an issuer may differ from its URL by a last slash, or by a path if secrets stay with it', async ({ bench }) => {
  const { mcp, issuer, link } = await openMcp(bench);
  issuer.answers['/.well-known/oauth-authorization-server/tenant'] = [200, issuer.metadata];
  for (const end of ['/', '/tenant']) {
    mcp.issuers = [`${issuer.url}${end}`];
    expect(await link()).toContain(issuer.url);
  }
  issuer.metadata.token_endpoint = `${mcp.url}/token`;
  await expect(link()).rejects.toThrow('claims another issuer');
});

test('the service’s own token needs no PKCE', async ({ bench }) => {
  const provider = { ...OWN_CLIENT, grant: 'client_credentials' };
  const { issuer, token } = await openMcp(bench, {
    provider,
    metadata: { code_challenge_methods_supported: undefined },
  });
  expect(issuer.tokens.has(await token())).toBe(true);
});

describe('a private address that a server names', () => {
  const refused = /localhost is not a public address.*"allow"/;
  /** Another of the test's own servers, under a name that is not the MCP server's. */
  const inside = ({ url }) => url.replace('127.0.0.1', 'localhost');

  test.for([
    ['its resource metadata', ({ mcp }, url) => Object.assign(mcp, { challenge: `Bearer resource_metadata="${url}"` })],
    ['its issuer', ({ mcp }, url) => Object.assign(mcp, { issuers: [url] })],
    ['registration', ({ issuer }, url) => Object.assign(issuer.metadata, { registration_endpoint: url })],
    ['tokens', ({ issuer }, url) => Object.assign(issuer.metadata, { token_endpoint: url })],
  ])('is not reached for %s', async ([, edit], { bench }) => {
    const [fixture, hidden] = await Promise.all([openMcp(bench), startOAuth(bench)]);
    edit(fixture, inside(hidden));
    await expect(fixture.signIn()).rejects.toThrow(refused);
    expect(hidden.requests).toEqual([]);
  });

  test('is not reached by a redirect', async ({ bench }) => {
    const [{ issuer, signIn }, hidden] = await Promise.all([openMcp(bench), startOAuth(bench)]);
    issuer.answers['/token'] = [307, {}, { location: inside(hidden) }];
    await expect(signIn()).rejects.toThrow('status 307');
    expect(hidden.requests).toEqual([]);
  });

  test('is reached with "allow", and no longer for a refresh or a revocation without it', async ({ bench }) => {
    const { auth, issuer, signIn, token, withOptions } = await openMcp(bench);
    const urls = { token_endpoint: `${inside(issuer)}/token`, revocation_endpoint: `${inside(issuer)}/revoke` };
    Object.assign(issuer.metadata, urls);
    expect(await signIn(issuer, withOptions({ allow: ['localhost'] }))).toMatchObject({ outcome: 'signed_in' });
    skipAhead(DAY_MS);
    await expect(token()).rejects.toThrow(refused);
    expect(await auth.revoke(U1)).toMatchObject([{ isProviderTold: false }]);
    expect(issuer.requests.filter(({ isBasic }) => isBasic)).toHaveLength(1);
  });
});
