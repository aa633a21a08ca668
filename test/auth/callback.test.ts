import { once } from 'node:events';
import { get } from 'node:http';
import { describe, expect, vi } from 'vitest';
import { createHandler, serve } from '../../src/server/index.js';
import { contentsOf, test } from '../support/harness.js';
import { NEED, openAuth, openScene, PUBLIC_REDIRECT } from './support.js';

const PUBLIC = { redirectUrl: PUBLIC_REDIRECT };

/** The status and the text of the page that a browser gets, if `user(request)` gives `visitor`. */
async function visit(bench, auth, url, visitor) {
  const handle = createHandler({ pawl: bench.pawl, authenticate: () => null, signIn: { auth, user: () => visitor } });
  const response = await handle(new Request(url));
  return [response.status, await response.text()];
}

test('a browser is not taken for a stranger’s because "user" gave the wrong shape', async ({ bench }) => {
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  bench.cleanups.push(logged.mockRestore);
  const { auth, oauth } = await openAuth(bench);
  const url = oauth.consent((await auth.internals.link(NEED, { user: 'u1', tenant: 'acme' })).url);
  for (const visitor of [2, 0, { id: 'u2' }, { user: 'u1', tenantId: 'other' }]) {
    expect((await visit(bench, auth, url, visitor))[0]).toBe(503);
    expect(logged.mock.lastCall[0].message).toContain('In what "signIn.user" gave');
  }
  expect(await auth.list()).toEqual([]);
  expect((await visit(bench, auth, url, undefined))[0]).toBe(200);
  // Whoever reloads the page is still signed in.
  expect(await visit(bench, auth, url, undefined)).toEqual([400, expect.not.stringContaining('not signed in')]);
});

test('a tenant’s link is refused to a namesake outside the tenant', async ({ bench }) => {
  const { auth, oauth } = await openAuth(bench, PUBLIC);
  const url = oauth.consent((await auth.internals.link(NEED, { user: 'u1', tenant: 'acme' })).url);
  for (const visitor of ['u1', { user: 'u1' }, { user: 'u1', tenant: 'other' }, { tenant: 'acme' }, ''])
    expect((await visit(bench, auth, url, visitor))[0]).toBe(403);
  expect((await visit(bench, auth, url, 'u1'))[1]).toContain('{ user, tenant }');
  expect((await visit(bench, auth, url, { user: 'u1', tenant: 'acme' }))[0]).toBe(200);
});

describe('a browser that nobody identified', () => {
  test('can neither finish nor refuse a sign-in, and the link stays good for its user', async ({ bench }) => {
    const { auth, oauth, finish } = await openAuth(bench, PUBLIC);
    const { url } = await auth.internals.link(NEED, { user: 'u1' });
    const refused = { code: 'wrong_user', message: expect.stringMatching(/"user".*"requireUser: false"/) };
    await expect(finish(url)).rejects.toMatchObject(refused);
    await expect(finish(url, { error: 'access_denied' }, { user: null })).rejects.toMatchObject(refused);
    for (const visitor of [undefined, null, { user: null }]) {
      expect(await visit(bench, auth, oauth.consent(url), visitor)).toEqual([403, expect.stringContaining('Log in')]);
    }
    expect([oauth.requests, await auth.list()]).toEqual([[], []]);
    expect(await finish(url, {}, { user: 'u1' })).toMatchObject({ outcome: 'signed_in' });
  });

  test.for([
    [{ redirectUrl: 'http://localhost:8787/callback' }, 'signed_in'],
    [{ redirectUrl: 'https://[::1]/callback' }, 'signed_in'],
    [{ ...PUBLIC, requireUser: false }, 'signed_in'],
    [{ redirectUrl: 'https://localhost.app.example/callback' }, 'wrong_user'],
    [{ requireUser: true }, 'wrong_user'],
  ])('with %j gets %s', async ([options, expected], { bench }) => {
    const { outcome, code } = await (await openAuth(bench, options)).signIn().catch((error) => error);
    expect(outcome ?? code).toBe(expected);
  });

  test('is not shown prose that the link’s user could have written', async ({ bench }) => {
    const { auth, finish } = await openAuth(bench, { ...PUBLIC, requireUser: false });
    const { url } = await auth.internals.link(NEED, { user: 'u1' });
    const answer = { error: 'invalid_scope', error_description: 'No such scope: write' };
    await expect(finish(url, answer)).rejects.toThrow('answered with invalid_scope. Open');
    await expect(finish(url, answer, { user: 'u1' })).rejects.toThrow('invalid_scope: "No such scope: write"');
  });
});

test('a server that could finish no sign-in does not start, and names the fix', async ({ bench }) => {
  const { auth, another } = await openAuth(bench, PUBLIC);
  const handlerWith = (auth) => () => createHandler({ pawl: bench.pawl, authenticate: () => null, signIn: { auth } });
  const message = /No sign-in could be finished.*"user" function.*"requireUser: false"/;
  expect(handlerWith(auth)).toThrow(message);
  await expect(serve({ pawl: bench.pawl, port: 0, signIn: { auth } })).rejects.toThrow(message);
  expect(handlerWith(another({ requireUser: false }))).not.toThrow();
  expect(handlerWith(another({ providers: { chat: { getToken: () => 'key' } } }))).not.toThrow();
});

test('a server with no keys answers the callback under its public name, and nothing else', async ({ bench }) => {
  const { auth, oauth } = await openAuth(bench, PUBLIC);
  const server = await serve({ pawl: bench.pawl, port: 0, signIn: { auth, user: () => 'u1' } });
  bench.cleanups.push(server.close);
  async function statusOf(path, host) {
    const [response] = await once(get(`${server.url}${path}`, { headers: { host } }), 'response');
    return response.resume().statusCode;
  }
  const { search } = new URL(oauth.consent((await auth.internals.link(NEED, { user: 'u1' })).url));
  expect(await statusOf('/v1/me', 'app.example')).toBe(403);
  expect(await statusOf(`/callback${search}`, 'other.example')).toBe(403);
  expect(await statusOf(`/callback${search}`, 'app.example')).toBe(200);
});

test('a run that cannot be told does not hold up the others', async ({ bench }) => {
  const { paused, finish } = await openScene(bench);
  const [own, other] = await Promise.all([paused(), paused()]);
  const broken = { approve: () => Promise.reject(new Error('unreadable')) };
  const pawl = { get: (id) => (id === other.run.id ? broken : bench.pawl.get(id)) };
  await expect(finish(own.pause.url, {}, { pawl })).rejects.toThrow('unreadable');
  expect(await own.run.pending()).toEqual([]);
  await finish(own.pause.url);
  expect(await contentsOf(other.run)).toEqual(['posted as account']);
});

test('a sign-in clears the links of runs that ended without pausing', async ({ bench }) => {
  const { start, signIn, options } = await openScene(bench);
  await (await start({ unattended: true })).result();
  await signIn();
  const left = [];
  for await (const { key } of options.store.list(['sign-ins'])) left.push(key);
  expect(left).toEqual([]);
});
