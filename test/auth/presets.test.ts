import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { PRESETS } from '../../src/auth/presets.js';
import { TOKEN_VARIABLES, toVariables } from '../../src/sources/sandbox/variables.js';
import { test } from '../support/harness.js';
import { lacks } from '../support/needs.js';
import { openAuth } from './support.js';

const data = process.env.PAWL_TEST_DATA;
const missing = lacks(data, 'Set PAWL_TEST_DATA to a folder that holds auth-providers.json.');
const withOAuth = [...PRESETS];

describe.skipIf(missing)('against hyperpocket’s handlers', () => {
  const handlers = missing ? [] : JSON.parse(readFileSync(join(data, 'auth-providers.json'), 'utf8')).providers;

  test('a program gets its token under the names of its provider’s default handler', () => {
    const defaults = handlers.filter((handler) => handler.default);
    expect(new Set(defaults.map(({ name }) => name))).toEqual(new Set(handlers.map(({ name }) => name)));
    expect(defaults.map(({ name }) => [name, Object.keys(toVariables(name, 'token'))])).toEqual(
      defaults.map(({ name, envKeys }) => [name, envKeys]),
    );
  });

  test('each OAuth handler has a preset that agrees with it, except where the provider’s docs do not', () => {
    const corrections = {
      calendly: { clientAuth: 'basic', scopeParam: 'scope' },
      github: { scopeSeparator: ' ' },
      hubspot: { tokenUrl: 'https://api.hubapi.com/oauth/2026-03/token' },
      mailchimp: { scopeParam: false },
      reddit: { scopeSeparator: ' ' },
      zoom: { clientAuth: 'basic' },
    };
    const onLoginHost = (url) => url.replace('{base_url}', 'https://login.salesforce.com');
    const expected = handlers
      .filter(({ kind }) => kind === 'oauth2')
      .map(({ name, authorizeUrl, tokenUrl, clientAuth, scopeParam, scopeSeparator }) => ({
        name,
        authorizeUrl: onLoginHost(authorizeUrl),
        tokenUrl: onLoginHost(tokenUrl),
        clientAuth,
        scopeParam: scopeParam ?? false,
        scopeSeparator: scopeSeparator ?? ' ',
        ...corrections[name],
      }));
    const defaults = { clientAuth: 'body', scopeParam: 'scope', scopeSeparator: ' ' };
    expect(withOAuth.map(([name, preset]) => ({ name, ...defaults, ...preset }))).toMatchObject(expected);
  });
});

const linkOf = async (auth, provider, scopes?) =>
  Object.fromEntries(new URL((await auth.internals.link({ provider, scopes }, { user: 'u1' })).url).searchParams);

test.for(['slack', 'linkedin'])('%s, which refuses PKCE, is sent none', async (name, { bench }) => {
  const { auth, signIn, oauth } = await openAuth(bench, { name });
  expect(await linkOf(auth, name)).not.toHaveProperty('code_challenge');
  expect(await signIn()).toMatchObject({ outcome: 'signed_in' });
  expect(oauth.requests[0]).not.toHaveProperty('code_verifier');
});

test('a Slack app with no secret, which is a public client, has PKCE', async ({ bench }) => {
  const auth = (await openAuth(bench)).another({ providers: { slack: { clientId: 'client' } } });
  expect(await linkOf(auth, 'slack')).toMatchObject({ code_challenge_method: 'S256' });
});

test('Notion is asked for tokens in JSON, with its version', async ({ bench }) => {
  const { signIn, token, oauth } = await openAuth(bench, { name: 'notion', behaviour: { isJson: true, expiresIn: 0 } });
  oauth.intercept = (_, { headers }) => (headers['notion-version'] ? undefined : [400, { code: 'missing_version' }]);
  await signIn();
  expect(oauth.tokens.has(await token())).toBe(true);
  expect(oauth.requests).toMatchObject([{ isBasic: true }, { isBasic: true, grant_type: 'refresh_token' }]);
});

test.for([
  ['reddit', 'SignInNeeded'],
  ['other', 'NoEffectError'],
])('a bare 400 for a refresh at %s ends in %s', async ([name, ending], { bench }) => {
  const { signIn, token, oauth } = await openAuth(bench, { name, behaviour: { expiresIn: 0 } });
  await signIn();
  oauth.intercept = () => [400, { message: 'Bad Request', error: 400 }];
  expect(await token().catch((error) => error.name)).toBe(ending);
});

test('Calendly is sent scopes, and one to write serves for reading', async ({ bench }) => {
  const { auth, signIn, token, oauth } = await openAuth(bench, { name: 'calendly' });
  await signIn({ user: 'u1' }, ['scheduled_events:write']);
  const tokenFor = (scope) => token(auth, { user: 'u1' }, [scope]);
  expect(oauth.tokens.get(await tokenFor('scheduled_events:read')).scope).toBe('scheduled_events:write');
  expect(await tokenFor('webhooks:read')).toBe('SignInNeeded');
});

test.for([
  ['jira', 'offline_access own tool'],
  ['x', 'offline.access own tool'],
  ['linear', 'read,own,tool'],
])('a link to %s asks for %s', async ([name, scope], { bench }) => {
  const { auth } = await openAuth(bench, { name, provider: { scopes: ['own'] } });
  expect(await linkOf(auth, name, ['tool'])).toMatchObject({ scope });
});

test('a service’s own token is not asked for with a preset’s scopes for users', async ({ bench }) => {
  const { token, oauth } = await openAuth(bench, { name: 'jira', provider: { grant: 'client_credentials' } });
  await token();
  expect(oauth.requests).toMatchObject([{ scope: 'write' }]);
});

test('a token is whole in one variable, and split at its first colon between two', () => {
  expect([toVariables('my-crm', 'a:b'), toVariables('kraken', 'key:se:cret')]).toEqual([
    { MY_CRM_TOKEN: 'a:b' },
    { KRAKEN_API_KEY: 'key', KRAKEN_API_SECRET: 'se:cret' },
  ]);
});

test('a token is revoked where it was issued', () => {
  const revocable = withOAuth.map(([, preset]) => preset).filter(({ revokeUrl }) => revokeUrl);
  expect(revocable.map(({ revokeUrl }) => new URL(revokeUrl).origin)).toEqual(
    revocable.map(({ tokenUrl }) => new URL(tokenUrl).origin),
  );
});

test('the docs list every OAuth preset and every key name', () => {
  const page = readFileSync('docs/providers.md', 'utf8');
  const names = [
    ...withOAuth.map(([name]) => `\n| \`${name}\` |`),
    ...[...TOKEN_VARIABLES.values()].flat().map((key) => `\`${key}\``),
  ];
  expect(names.filter((name) => !page.includes(name))).toEqual([]);
});
