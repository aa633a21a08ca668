import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { PRESETS, toVariables } from '../../src/auth/presets.js';
import { lacks } from '../support/needs.js';

const data = process.env.PAWL_TEST_DATA;
const missing = lacks(data, 'Set PAWL_TEST_DATA to a folder that holds auth-providers.json.');
const withOAuth = [...PRESETS].filter(([, { tokenUrl }]) => tokenUrl);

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
      calendly: { clientAuth: 'basic' },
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
    ...[...PRESETS.values()].flatMap(({ envKeys = [] }) => envKeys.map((key) => `\`${key}\``)),
  ];
  expect(names.filter((name) => !page.includes(name))).toEqual([]);
});
