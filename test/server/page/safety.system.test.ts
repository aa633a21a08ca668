import { getRequestListener } from '@hono/node-server';
import { expect } from 'vitest';
import { askUser } from '../../../src/index.js';
import { createHandler } from '../../../src/server/index.js';
import { pageRoutes } from '../../../src/server/page/routes.js';
import { type Bench, calling, eventsOf, pausesOf, spyTool, test, testAgent } from '../../support/harness.js';
import { button, cardOf, describeInChromium, hostRefunds, listen, newPage, openOffice, shows } from './support.js';

const MARKUP = '<img src="injected.png"><script>document.title = "injected"</script><a href="injected">[a](b)</a>';

/** A run that waits on a server mounted under a path, and a page that has that server's login cookie. */
async function behindLogin(bench: Bench) {
  const { refund } = await hostRefunds(bench);
  const tenant = bench.settings.taskQueue;
  const run = await bench.pawl.tenant(tenant).start('support', { input: 'Refund order A1' });
  const handler = createHandler({
    pawl: bench.pawl,
    basePath: '/admin/pawl',
    authenticate: ({ headers }) =>
      headers.get('cookie') === 'login=finance' ? { role: 'approver', name: 'finance', tenant } : undefined,
  });
  const origin = await listen(bench, getRequestListener(handler, { overrideGlobalObjects: false }));
  const page = await newPage(bench);
  await page.context().addCookies([{ name: 'login', value: 'finance', url: origin }]);
  return { refund, run, page, url: `${origin}/admin/pawl` };
}

test('the policy allows nothing inline or foreign, and comes with a 304 too', async () => {
  const { headers } = await pageRoutes().request('/');
  const again = await pageRoutes().request('/', { headers: { 'if-none-match': headers.get('etag') } });
  const policy = headers.get('content-security-policy');

  expect(policy).toMatch(/^default-src 'none'; .*frame-ancestors 'none'/);
  expect(policy).not.toMatch(/unsafe|\*|:/);
  expect([again.status, again.headers.get('content-security-policy')]).toEqual([304, policy]);
  expect((await pageRoutes().request('/assets/..%2Findex.js')).status).toBe(404);
});

describeInChromium('the page’s safety', () => {
  test('markup stays text, hidden characters show, and nothing is cut', async ({ bench }) => {
    const names = { host: '\u0440\u0430yp\u0430l.example', city: 'Москва' };
    const input = { [MARKUP]: MARKUP, ...names, to: 'acct-\u202E91\u200B', note: `${'long '.repeat(4000)}end` };
    const calls = calling(['pay', input], ['ask_user', { question: MARKUP, choices: [MARKUP, 'No'] }], 'look');
    const tools = [spyTool('pay', { approval: true }), askUser(), spyTool('look', { execute: () => `Saw ${MARKUP}` })];
    await bench.host(testAgent({ tools, script: [{ ...calls, text: `Wrote ${MARKUP}` }] }));
    const office = await openOffice(bench);
    const request = `${MARKUP} ${'and so on '.repeat(100)}to the end`;
    await office.pawl.start('tester', { input: request, user: MARKUP });
    const page = await office.signIn('finance');

    const card = cardOf(page, 'wants to run');
    await shows(card, `from ${MARKUP}`, 'acct-U+202E91U+200B', 'normally invisible', input.note);
    await shows(card, 'U+0440 U+0430ypU+0430l.example', names.city);
    await card.getByText('Read all messages').click();
    await shows(card, request);
    await button(page, MARKUP).waitFor();
    await card.getByRole('link').click();
    await page.getByText('Result', { exact: true }).click();
    await shows(page.getByRole('region', { name: 'Timeline' }), `Wrote ${MARKUP}`, `Saw ${MARKUP}`);

    expect(await page.locator('[src*=injected], [href*=injected], body script').count()).toBe(0);
    expect(page.complaints).toEqual([]);
  });

  test('it works under a base path with a cookie login', async ({ bench }) => {
    const { run, page, url } = await behindLogin(bench);
    await page.goto(url);
    await cardOf(page).getByRole('link').click();
    await page.getByRole('region', { name: 'Timeline' }).waitFor();
    await button(page, 'Approve').click();

    await shows(page.getByRole('region', { name: 'Timeline' }), 'All done.', 'Completed');
    expect((await eventsOf(run)).find(({ type }) => type === 'resumed').by).toBe('finance');
    expect([await button(page, 'Sign out').count(), page.complaints]).toEqual([0, []]);
  });

  test('a page on another origin can neither decide nor frame it', async ({ bench }) => {
    const { refund, run, page, url } = await behindLogin(bench);
    const [pause] = await pausesOf(run);
    const approve = `${url}/v1/runs/${run.id}/pauses/${pause.id}/approve`;
    // Another port is the same site, so the browser sends the login cookie along.
    const elsewhere = await listen(bench, (_, response) =>
      response
        .writeHead(200, { 'content-type': 'text/html' })
        .end(`<iframe src="${url}/"></iframe><form method="post" action="${approve}"><button>Go</button></form>`),
    );
    await page.goto(elsewhere);
    expect(page.frames()[1].url()).toMatch(/^chrome-error:/);

    const asJson = await page.evaluate(async (target) => {
      const post = { method: 'POST', credentials: 'include', body: '{}' };
      await fetch(target, { ...post, mode: 'no-cors', body: undefined }).catch(() => {});
      return fetch(target, { ...post, headers: { 'content-type': 'application/json' } }).catch(() => 'blocked');
    }, approve);
    const [asForm] = await Promise.all([page.waitForResponse(approve), button(page, 'Go').click()]);

    expect([asJson, asForm.status()]).toEqual(['blocked', 403]);
    expect([await run.pending(), refund.runs]).toEqual([[pause], []]);
  });
});
