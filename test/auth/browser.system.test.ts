import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';
import { expect, vi } from 'vitest';
import { createAuth, directoryStore, TokenError } from '../../src/index.js';
import { serve } from '../../src/server/index.js';
import { describeInChromium, newPage, openOffice } from '../server/page/support.js';
import { contentsOf, pausesOf, test } from '../support/harness.js';
import { freePort } from '../support/ports.js';
import { launchScript } from '../support/processes.js';
import { newKey, openScene } from './support.js';

/** A real OpenID provider with its own login and consent pages, and a mail API that takes its tokens. */
async function startOidc(bench, redirectUrl) {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  bench.cleanups.push(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));
  const url = `http://127.0.0.1:${server.address().port}`;
  const client = { client_id: 'pawl', client_secret: 'a secret+with/symbols', redirect_uris: [redirectUrl] };
  // It warns of each setting that is only for development.
  for (const level of ['warn', 'info'])
    bench.cleanups.push(vi.spyOn(console, level).mockImplementation(() => {}).mockRestore);
  const provider = new Provider(url, {
    clients: [{ ...client, grant_types: ['authorization_code', 'refresh_token'] }],
    scopes: ['openid', 'offline_access', 'mail.read'],
    pkce: { required: () => true },
    rotateRefreshToken: true,
    features: { revocation: { enabled: true } },
  });
  const handle = provider.callback();
  const tokens = [];
  server.on('request', async (request, response) => {
    if (!request.url.startsWith('/mail')) return handle(request, response);
    const token = await provider.AccessToken.find(request.headers.authorization.slice(7));
    tokens.push(token);
    response.writeHead(token ? 200 : 401).end(JSON.stringify({ of: token?.accountId, asked: request.url }));
  });
  const urls = {
    authorizeUrl: `${url}/auth`,
    tokenUrl: `${url}/token`,
    revokeUrl: `${url}/token/revocation`,
    issuer: url,
  };
  const google = {
    ...urls,
    clientId: 'pawl',
    clientSecret: client.client_secret,
    clientAuth: 'basic',
    scopes: ['openid', 'offline_access'],
  };
  return { url, google, tokens };
}

describeInChromium('sign-in in a browser', () => {
  test('through a real provider, with the worker killed while the run waits', async ({ bench }) => {
    const port = await freePort();
    const redirectUrl = `http://127.0.0.1:${port}/oauth/callback`;
    const oidc = await startOidc(bench, redirectUrl);
    const options = {
      providers: { google: oidc.google },
      redirectUrl,
      encryptionKeys: [newKey()],
      store: await bench.tempDir(),
    };
    const auth = createAuth({ ...options, store: directoryStore(options.store) });
    const user = (request) => /who=(\w+)/.exec(request.headers.get('cookie'))?.[1];
    bench.cleanups.push((await serve({ pawl: bench.pawl, port, apiKeys: [newKey()], signIn: { auth, user } })).close);
    async function startWorker() {
      const { address, taskQueue } = bench.settings;
      const env = {
        AUTH: JSON.stringify(options),
        MAIL_URL: `${oidc.url}/mail`,
        TEMPORAL_ADDRESS: address,
        TASK_QUEUE: taskQueue,
      };
      const worker = launchScript('test/auth/fixtures/worker.ts', { env });
      bench.cleanups.push(() => worker.end());
      expect(Object.keys(JSON.parse((await worker.printed(/polling (\{.*)\n/))[1]))).toEqual(['q']);
      return worker;
    }
    async function follow(link, who) {
      const page = await newPage(bench);
      // The provider's pages ask for a web font.
      await page.route(
        (url) => url.hostname !== '127.0.0.1',
        (route) => route.abort(),
      );
      await page.context().addCookies([{ name: 'who', value: who, url: redirectUrl }]);
      await page.goto(link);
      await page.locator('[name=login]').fill(`${who}-mailbox`);
      await page.locator('[name=password]').fill('any');
      await page.getByRole('button', { name: 'Sign-in' }).click();
      await page.getByRole('button', { name: 'Continue' }).click();
      await page.waitForURL(`${redirectUrl}?**`);
      return page.locator('main').innerText();
    }

    const worker = await startWorker();
    const run = await bench.pawl.start('mail', { input: 'What is new?', user: 'u1' });
    const [pause] = await pausesOf(run);
    await worker.end();
    expect(await follow(pause.url, 'u2')).toContain('made for someone else');
    const [shown] = await Promise.all([follow(pause.url, 'u1'), startWorker()]);
    expect(shown).toContain('You are signed in to google');
    expect(await contentsOf(run)).toEqual(['{"of":"u1-mailbox","asked":"/mail?q=is%3Aunread"}']);

    const ctx = { user: 'u1', signal: new AbortController().signal };
    const refreshed = await auth.internals.withToken({ provider: 'google' }, ctx, async (token) => {
      if (token === oidc.tokens[0].jti) throw new TokenError();
      return (await fetch(`${oidc.url}/mail`, { headers: { authorization: `Bearer ${token}` } })).status;
    });
    expect([refreshed, await auth.revoke({ user: 'u1' })]).toMatchObject([200, [{ isProviderTold: true }]]);
  });

  test('the inbox shows who must sign in, and an approver can only deny', async ({ bench }) => {
    const [{ paused }, office] = await Promise.all([openScene(bench), openOffice(bench)]);
    const { run, pause } = await paused({}, office.pawl);
    const page = await office.signIn('finance');
    await page.getByText(pause.url).waitFor();
    expect(await page.getByRole('button', { name: 'Approve' }).count()).toBe(0);
    await page.getByRole('button', { name: 'Deny' }).click();
    await page.getByRole('button', { name: 'Deny this call' }).click();
    expect(await contentsOf(run)).toEqual([
      'This call was denied, so it did not run. The sign-in to "chat" was refused.',
    ]);
    expect(page.complaints).toEqual([]);
  });
});
