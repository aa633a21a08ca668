import { afterEach, expect, vi } from 'vitest';
import { createAuth, directoryStore } from '../../src/index.js';
import { eventually } from '../support/eventually.js';
import { gate, test } from '../support/harness.js';
import { DAY_MS, NEED, newKey, openAuth, REDIRECT, refreshTogether, skipAhead } from './support.js';

const U1 = { user: 'u1' };

afterEach(() => vi.useRealTimers());

test('a link works once, days later, in another process, and only in its user’s browser', async ({ bench }) => {
  const { auth, oauth, another } = await openAuth(bench);
  const link = await auth.internals.link(NEED, { user: 'u1', tenant: 'acme' });
  skipAhead(29 * DAY_MS);
  const url = oauth.consent(link.url);
  const back = (options, to = another(), at = url) =>
    to.handleCallback(at, { pawl: bench.pawl, ...options }).then(
      ({ outcome }) => outcome,
      ({ code }) => code,
    );
  expect(await back({ user: 'u2' })).toBe('wrong_user');
  expect(await back({ user: 'u1', pawl: bench.pawl.tenant('other') })).toBe('wrong_user');
  expect(await back({ user: null }, another({ requireUser: true }))).toBe('wrong_user');
  expect(await back({}, auth, `${url}&iss=https://elsewhere.example`)).toBe('sign_in_failed');
  for (const bad of ['', '/callback?state=../x&code=1', url.replace(/(state=\w+\.)../, '$1!!')])
    expect(await back({}, auth, bad)).toBe('invalid_link');
  expect(await back({}, auth, new Request(url))).toBe('invalid_argument');
  expect(oauth.requests).toEqual([]);
  const path = url.replace('http://127.0.0.1', '');
  expect((await Promise.all([back(U1), back(U1, auth, path)])).sort()).toEqual(['invalid_link', 'signed_in']);
  expect([await back(U1), oauth.requests.length]).toEqual(['invalid_link', 1]);
});

test('a link stays good when its exchange fails, and another link’s code is useless', async ({ bench }) => {
  const { auth, oauth, finish } = await openAuth(bench);
  const [mine, theirs] = [await auth.internals.link(NEED, U1), await auth.internals.link(NEED, { user: 'u2' })];
  const mixed = new URL(oauth.consent(mine.url));
  mixed.searchParams.set('code', new URL(oauth.consent(theirs.url)).searchParams.get('code'));
  await expect(auth.handleCallback(mixed, { pawl: bench.pawl })).rejects.toThrow('status 400, invalid_grant');
  await expect(finish(mine.url, { error: '<b>Call 555</b>' })).rejects.toThrow('answered with an error. Open');
  expect(await finish(mine.url)).toMatchObject({ outcome: 'signed_in' });
});

test('twenty calls that share only a directory refresh once', ({ bench }) => refreshTogether(bench, {}));

test.for([
  [503, {}],
  [401, { error: 'invalid_client' }],
  [200, 'nonsense'],
  [400, { error: 'unsupported_grant_type', error_description: 'Invalid grant type: refresh_token' }],
])('a refresh that gets %j loses nothing', async (answer, { bench }) => {
  const { signIn, token, oauth } = await openAuth(bench);
  await signIn();
  const first = await token();
  oauth.intercept = () => answer;
  skipAhead(3_400_000);
  expect(await token()).toBe(first);
  skipAhead(DAY_MS);
  await expect(token()).rejects.toMatchObject({ name: 'NoEffectError' });
  oauth.intercept = undefined;
  expect(oauth.tokens.has(await token())).toBe(true);
});

test('while a provider is down, calls with a token that still serves do not each wait for it', async ({ bench }) => {
  const { signIn, token, oauth, another } = await openAuth(bench);
  await signIn();
  const first = await token();
  oauth.intercept = () => [503, {}];
  skipAhead(3_400_000);
  const tokens = await Promise.all([1, 2, 3, 4, 5].map(() => token(another())));
  expect([tokens, oauth.count('refresh_token')]).toEqual([Array(5).fill(first), 1]);
  oauth.intercept = undefined;
  skipAhead(31_000);
  expect(await token()).not.toBe(first);
});

test('a late invalid_grant does not remove a newer token', async ({ bench }) => {
  const { signIn, token, oauth, another } = await openAuth(bench);
  await signIn();
  skipAhead(DAY_MS);
  const late = gate();
  oauth.intercept = () => (oauth.count('refresh_token') === 1 ? late : undefined);
  const slow = token();
  await eventually(() => oauth.count('refresh_token')).toBe(1);
  skipAhead(31_000);
  const newer = await token(another());
  late.open([400, { error: 'invalid_grant' }]);
  expect([await slow, await token(), oauth.tokens.has(newer)]).toEqual([newer, newer, true]);
});

test('a worker that was frozen with the new token still saves it, unless it was revoked meanwhile', async ({
  bench,
}) => {
  const { signIn, token, another, options, auth } = await openAuth(bench);
  async function freezeAtSave() {
    const [frozen, thaw] = [gate(), gate()];
    let swaps = 0;
    async function swap(...args) {
      if (++swaps === 2) await (frozen.open() ?? thaw);
      return options.store.swap(...args);
    }
    skipAhead(DAY_MS);
    const result = token(another({ store: { ...options.store, swap } }));
    await frozen;
    return () => thaw.open() ?? result;
  }
  await signIn();
  let thaw = await freezeAtSave();
  skipAhead(31_000);
  expect(await token()).toBe('SignInNeeded');
  expect(await thaw()).toBe(await token());
  expect(await token()).toMatch(/^access/);

  thaw = await freezeAtSave();
  await auth.revoke(U1);
  expect([await thaw(), await auth.list()]).toEqual(['SignInNeeded', []]);
});

test.for([
  ['throws', { get: () => Promise.reject(new Error('It is down.')) }, 'It is down.'],
  ['never swaps', { get: async () => undefined, swap: async () => false }, 'refused 1000 swaps in a row'],
])('a store that %s is reported as such', async ([, broken, words], { bench }) => {
  const { signIn, another, options } = await openAuth(bench);
  await signIn();
  const auth = another({ store: { ...options.store, ...broken } });
  await expect(auth.internals.link(NEED, U1)).rejects.toThrow(words);
});

test('a token with no refresh token serves until it expires', async ({ bench }) => {
  const { signIn, token } = await openAuth(bench, { behaviour: { refreshes: false } });
  await signIn();
  skipAhead(3_500_000);
  expect(await token()).toMatch(/^access/);
  skipAhead(200_000);
  expect(await token()).toBe('SignInNeeded');
});

test('a token that has lost a scope in its refresh serves only the calls that it still covers', async ({ bench }) => {
  const { signIn, token, oauth, auth } = await openAuth(bench);
  await signIn(U1, ['read', 'write']);
  oauth.shape = (tokens) => ({ ...tokens, scope: 'read' });
  skipAhead(DAY_MS);
  expect(await token()).toBe('SignInNeeded');
  expect([oauth.tokens.has(await token(auth, U1, ['read'])), oauth.count('refresh_token')]).toEqual([true, 1]);
});

test.for([Buffer.from('secret'), { token: 'secret' }, 12345])(
  'a getToken that gives what is not a string is not taken to have no key: %#',
  async (given, { bench }) => {
    const { token, another } = await openAuth(bench);
    await expect(token(another({ providers: { chat: { getToken: () => given } } }))).rejects.toThrow(
      'This call did not run, because "getToken" of provider "chat" must give a string, or nothing.',
    );
  },
);

test('two links for different scopes each keep their token', async ({ bench }) => {
  const { auth, finish, token, oauth } = await openAuth(bench);
  const links = [
    await auth.internals.link({ ...NEED, scopes: ['a'] }, U1),
    await auth.internals.link({ ...NEED, scopes: ['b'] }, U1),
  ];
  for (const { url } of links) await finish(url);
  expect([
    oauth.tokens.get(await token(auth, U1, ['a'])).scope,
    oauth.tokens.get(await token(auth, U1, ['b'])).scope,
  ]).toEqual(['a', 'b']);
});

test('client credentials are fetched once, for any user or none', async ({ bench }) => {
  const provider = { grant: 'client_credentials', clientAuth: 'basic', tokenParams: { audience: 'api' } };
  const { token, another, oauth, auth } = await openAuth(bench, { provider, redirectUrl: undefined });
  expect(new Set(await Promise.all([token(), token(another(), {}), token(another(), { user: 'u2' })])).size).toBe(1);
  expect(oauth.requests).toMatchObject([
    { grant_type: 'client_credentials', scope: 'write', audience: 'api', isBasic: true },
  ]);
  skipAhead(DAY_MS);
  await token();
  expect([oauth.requests.length, await auth.list()]).toEqual([2, []]);
});

test('client credentials are asked for again after an invalid_grant, as nobody could sign in', async ({ bench }) => {
  const behaviour = { shape: (tokens) => ({ ...tokens, refresh_token: 'unasked' }) };
  const { token, oauth } = await openAuth(bench, { provider: { grant: 'client_credentials' }, behaviour });
  await token();
  skipAhead(DAY_MS);
  oauth.intercept = () => [400, { error: 'invalid_grant' }];
  await expect(token()).rejects.toThrow('status 400, invalid_grant');
  oauth.intercept = undefined;
  expect(await token()).toMatch(/^access/);
});

test('credentials are listed and revoked by user, tenant and provider', async ({ bench }) => {
  const { signIn, auth, token, oauth } = await openAuth(bench);
  const owners = [U1, { user: 'u2' }, { user: 'u1', tenant: 'acme' }];
  for (const owner of owners) await signIn(owner);
  expect(await auth.list()).toHaveLength(3);
  expect(await auth.list(U1)).toEqual([
    { provider: 'chat', user: 'u1', scopes: ['write'], signedInAt: expect.any(String) },
  ]);
  expect(await auth.list({ tenant: 'acme' })).toMatchObject([owners[2]]);
  expect(await auth.revoke({ ...U1, provider: 'other' })).toEqual([]);
  await expect(auth.revoke({})).rejects.toThrow('"user" must be');
  expect(await auth.revoke(U1)).toMatchObject([{ user: 'u1', isProviderTold: true }]);
  expect(oauth.requests.at(-1).token).toMatch(/^refresh/);
  expect(await Promise.all(owners.map((owner) => token(auth, owner)))).toEqual([
    'SignInNeeded',
    expect.stringMatching(/^access/),
    expect.stringMatching(/^access/),
  ]);
});

test('keys rotate, a missing key loses nothing, and a record opens only in its own place', async ({ bench }) => {
  const { signIn, token, another, options, auth, oauth } = await openAuth(bench);
  await signIn();
  const { url } = await auth.internals.link(NEED, { user: 'u2' });
  const [first, next] = [await token(), newKey()];
  const after = another({ encryptionKeys: [next] });
  await expect(token(after)).rejects.toThrow('a key that is not in "encryptionKeys"');
  const during = another({ encryptionKeys: [`${next}\n`, ...options.encryptionKeys] });
  expect([await token(during), await during.reencrypt(), await during.reencrypt(), await token(after)]).toEqual([
    first,
    2,
    0,
    first,
  ]);
  await after.handleCallback(oauth.consent(url), { pawl: bench.pawl });

  const keys = [];
  for await (const { key } of options.store.list(['credentials'])) keys.push(key);
  await options.store.put(keys[0], await options.store.get(keys[1]));
  await expect(after.list()).rejects.toMatchObject({
    code: 'cannot_decrypt',
    message: expect.stringContaining('changed or moved'),
  });
});

test.for([
  [
    'slack',
    (tokens) => ({ ok: true, authed_user: { ...tokens, token_type: 'user' }, access_token: 'bot' }),
    { user_scope: 'a,b' },
  ],
  ['github', ({ access_token }) => ({ access_token, token_type: 'bearer', scope: 'a,b' }), {}],
  [
    'other',
    (tokens) => ({ ...tokens, refresh_token: null, expires_in: '3600', scope: ['a', 'b'], id_token: 'x' }),
    { scope: 'a b' },
  ],
])('the answer of %s is understood', async ([name, shape, params], { bench }) => {
  const { auth, finish, token, oauth } = await openAuth(bench, { name, behaviour: { shape } });
  const { url } = await auth.internals.link({ provider: name, scopes: ['a', 'b'] }, U1);
  expect(Object.fromEntries(new URL(url).searchParams)).toMatchObject(params);
  await finish(url);
  expect(oauth.tokens.has(await token(auth, U1, ['b']))).toBe(true);
});

test.for([
  ['Slack', 200, { ok: false, error: 'invalid_refresh_token' }],
  ['Atlassian', 403, { error: 'unauthorized_client', error_description: 'refresh_token is invalid' }],
  ['GitHub', 200, { error: 'bad_refresh_token' }],
  ['HubSpot', 400, { status: 'BAD_REFRESH_TOKEN', message: 'missing or unknown refresh token' }],
  ['Discord', 400, { error: 'invalid_request', error_description: 'Invalid "refresh_token" in request.' }],
  ['Zoom', 401, { error: 'invalid_request', reason: 'Invalid Token!' }],
  [
    'LinkedIn',
    400,
    {
      error: 'invalid_request',
      error_description: 'The provided authorization grant or refresh token is invalid, expired or revoked',
    },
  ],
  ['X', 400, { error: 'invalid_request', error_description: 'Value passed for the token was invalid.' }],
])('the way that %s refuses a refresh token ends the grant', async ([, ...answer], { bench }) => {
  const { signIn, token, oauth } = await openAuth(bench, { behaviour: { expiresIn: 0 } });
  await signIn();
  oauth.intercept = () => answer;
  expect(await token()).toBe('SignInNeeded');
});

test.for([
  [
    'in an object',
    400,
    { error: { message: 'Bad redirect.', type: 'OAuthException', code: 191 } },
    '400, Bad redirect',
  ],
  [
    'as a reason',
    400,
    { error: 'invalid_request', reason: 'Redirect URI mismatch' },
    'invalid_request: Redirect URI mismatch',
  ],
  ['as a message', 400, { status: 400, code: 'missing_version', message: 'No version' }, 'missing_version: No version'],
  ['in a list', 400, { errors: [{ message: 'Client is suspended' }] }, 'Client is suspended'],
  ['in a page', 403, '<html><h1>Blocked by\nnetwork security</h1></html>', '403, Blocked by network security'],
  [
    'with the secret',
    401,
    { error: 'No client-secret_1, or Y2xpZW50OmNsaWVudC1zZWNyZXRfMQ==' },
    'No [redacted], or [redacted]',
  ],
  ['with a token', 200, { message: 'Use abcdef', bot: { access_token: 'abcdef' } }, 'Use [redacted]'],
  ['as a form with a token', 200, 'access_token=abcdef', 'status 200, a reply that is not a JSON object. Open'],
  ['at no end', 400, 'x'.repeat(256_001), 'sent more than 256000 bytes'],
])('a failure that a provider explains %s is told without secrets', async ([, status, body, told], { bench }) => {
  const { signIn, oauth } = await openAuth(bench);
  oauth.intercept = () => [status, body];
  await expect(signIn()).rejects.toMatchObject({ code: 'sign_in_failed', message: expect.stringContaining(told) });
});

const client = { clientId: 'id', clientSecret: 'hush-hush' };
test.for([
  [{ providers: { mine: client } }, 'provider "mine": "tokenUrl" is needed, as no preset has it'],
  [{ providers: { github: { clientId: undefined } } }, '"clientId" is needed'],
  [{ providers: { github: { ...client, clientSecret: undefined } } }, '"clientSecret" is needed, and is not set'],
  [{ providers: { mine: { ...client, clientSecret: undefined } } }, '"clientSecret" is needed, and is not set'],
  [{ providers: { github: { ...client, tokenUrl: 'http://example.com/token' } } }, '"tokenUrl" must be an https URL'],
  [{ providers: { github: { ...client, scope: ['a'] } } }, '"scope" is not one of the fields'],
  [{ encryptionKeys: ['hush-hush'] }, 'openssl rand -base64 32'],
  [{ encryptionKeys: undefined }, 'for provider "github": "encryptionKeys" must be'],
  [{ store: undefined }, '"store" must be'],
  [{ redirectUrl: undefined }, '"redirectUrl" must be'],
])('createAuth refuses %j', ([change, message]) => {
  const options = {
    providers: { github: client },
    redirectUrl: REDIRECT,
    store: directoryStore('unused'),
    encryptionKeys: [newKey()],
  };
  expect(() => createAuth({ ...options, ...change })).toThrow(message);
  expect(() => createAuth({ ...options, ...change })).not.toThrow('hush');
});
