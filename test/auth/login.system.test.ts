import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { request as forward } from 'node:http';
import { createServer } from 'node:https';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import which from 'which';
import { directoryStore } from '../../src/index.js';
import { describeInChromium, listen, newPage, shows } from '../server/page/support.js';
import { contentsOf, test } from '../support/harness.js';
import { lacks } from '../support/needs.js';
import { launchPawl, openScene } from './support.js';

const lacksOpenssl = lacks(which.sync('openssl', { nothrow: true }), 'Put openssl on the PATH.');

const userOf = ({ headers }) => /session=(\w+)/.exec(headers.cookie)?.[1];

/** The public face of a deployment: it ends TLS, has the login, and tells `proxy.target` whose browser it is. */
async function startProxy(bench, sameSite) {
  const command = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=app.localhost -keyout -';
  const { stdout: pem } = await promisify(execFile)('openssl', command.split(' '));
  const server = createServer({ key: pem, cert: pem }, (request, response) => {
    const [, name] = /^\/login\/(\w+)/.exec(request.url) ?? [];
    if (name)
      return response.setHeader('set-cookie', `session=${name}; Path=/; Secure; SameSite=${sameSite}`).end('In');
    const headers = { ...request.headers, 'x-forwarded-user': userOf(request) ?? [] };
    const pass = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    forward(`${proxy.target}${request.url}`, { headers }, pass)
      .on('error', () => response.destroy())
      .end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  bench.cleanups.push(() => server.close().closeAllConnections());
  // Chromium takes any name under localhost to loopback. To Pawl, it is a public name like any other.
  const proxy = { url: `https://app.localhost:${server.address().port}`, target: '' };
  return proxy;
}

describeInChromium('pawl serve, behind a login', () => {
  test.skipIf(lacksOpenssl).for([
    ['proxy', 'Lax'],
    ['cookie', 'Strict'],
  ])('knows a browser by its %s, with SameSite=%s', async ([SIGN_IN, sameSite], { bench }) => {
    const [proxy, store] = await Promise.all([startProxy(bench, sameSite), bench.tempDir()]);
    const redirectUrl = `${proxy.url}/oauth/callback`;
    const { oauth, options, auth, paused } = await openScene(bench, { redirectUrl, store: directoryStore(store) });
    const APP_URL = await listen(bench, (request, response) =>
      response.writeHead(userOf(request) ? 200 : 401).end(userOf(request)),
    );
    const server = launchPawl(bench, ['serve', '--port', '0'], { ...options, store }, { SIGN_IN, APP_URL });
    const [{ run, pause }, [, url]] = await Promise.all([paused(), server.printed(/are at (\S+)\n/)]);
    proxy.target = url;
    oauth.intercept = (_, { method, url }) =>
      method === 'GET' && url.startsWith('/authorize')
        ? [200, `<a href="${oauth.consent(`${oauth.url}${url}`)}">Allow</a>`, { 'content-type': 'text/html' }]
        : method === 'GET'
          ? [404, '']
          : undefined;

    const page = await newPage(bench, { ignoreHTTPSErrors: true });
    async function follow(who?) {
      if (who) await page.goto(`${proxy.url}/login/${who}`);
      await page.goto(pause.url);
      await page.getByRole('link', { name: 'Allow' }).click();
      if (who && sameSite === 'Strict') await page.getByRole('link', { name: 'continue' }).click();
      return page.locator('main');
    }
    await shows(await follow(), 'could not tell who you are');
    await shows(await follow('u2'), 'made for someone else');
    expect(await auth.list()).toEqual([]);
    await shows(await follow('u1'), 'You are signed in to chat');
    expect([await contentsOf(run), page.complaints]).toEqual([['posted as account'], []]);
  });
});
