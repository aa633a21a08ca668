import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import which from 'which';
import { serve } from '../../../src/server/index.js';
import { eventually } from '../../support/eventually.js';
import { type Bench, calling, spyTool, testAgent } from '../../support/harness.js';
import { lacks } from '../../support/needs.js';

const executablePath = process.env.PAWL_TEST_CHROMIUM ?? which.sync('chromium', { nothrow: true });
const ROLES = { finance: 'approver', treasury: 'approver', storefront: 'caller' } as const;

export const REFUND = { account: 'acct-9', cents: 12900 };

let browser: Browser;

/** A suite whose tests share one browser. They mostly wait for the page to poll, so they run at once. */
export function describeInChromium(name: string, tests: () => void): void {
  const isMissing = lacks(executablePath, 'Put chromium on the PATH, or name it in PAWL_TEST_CHROMIUM.');
  describe.skipIf(isMissing).concurrent(name, () => {
    beforeAll(async () => {
      browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-software-rasterizer'] });
    });
    afterAll(() => browser.close());
    tests();
  });
}

/** A page in a profile of its own. `complaints` has its uncaught errors and breaches of the security policy. */
export async function newPage(bench: Bench, options?: BrowserContextOptions) {
  const context = await browser.newContext({ viewport: { width: 900, height: 900 }, ...options });
  bench.cleanups.push(() => context.close());
  context.setDefaultTimeout(45_000);
  const page = await context.newPage();
  const complaints: string[] = [];
  page.on('pageerror', ({ message }) => complaints.push(message));
  page.on('console', (entry) => /Content.Security.Policy|Trusted/i.test(entry.text()) && complaints.push(entry.text()));
  return Object.assign(page, { complaints });
}

/** A server with a key for each of `ROLES`. A tenant keeps other tests' runs out of its inbox. */
export async function openOffice(bench: Bench, { tenant = bench.settings.taskQueue, ...options } = {}) {
  const apiKeys = Object.entries(ROLES).map(([name, role]) => ({ key: keyOf(name), name, role, tenant }));
  const listen = async (port: number) => {
    const server = await serve({ pawl: bench.pawl, port, apiKeys, ...options });
    bench.cleanups.push(server.close);
    return server;
  };
  const { url, close } = await listen(0);
  return {
    url,
    close,
    reopen: () => listen(Number(new URL(url).port)),
    pawl: bench.pawl.tenant(tenant),
    async signIn(name: keyof typeof ROLES, { hash = '', ...context } = {}) {
      const page = await newPage(bench, context);
      await page.goto(`${url}/${hash}`);
      await page.getByLabel('Access key').fill(keyOf(name));
      await page.keyboard.press('Enter');
      await page.getByRole('navigation').waitFor();
      return page;
    },
  };
}

export function keyOf(name: string): string {
  return `${name}-key-0123456789abcdef`;
}

/** Hosts the agent "support", which asks to refund with these arguments. */
export async function hostRefunds(bench: Bench, { input = REFUND, ...options } = {}) {
  const refund = spyTool('refund', { approval: true, ...options });
  const script = [calling(['refund', input]), 'All done.'];
  const worker = await bench.host(testAgent({ name: 'support', tools: [refund], script }));
  return { refund, worker };
}

/** Serves on a loopback port of its own, and gives its origin. */
export async function listen(bench: Bench, listener: RequestListener): Promise<string> {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  bench.cleanups.push(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export function cardOf(page: Page, hasText = ''): Locator {
  return page.getByRole('article').filter({ hasText });
}

export function button(within: Page | Locator, name: string): Locator {
  return within.getByRole('button', { name, exact: true });
}

/** Waits until what can be seen of an element has all of these texts. */
export async function shows(element: Locator, ...texts: string[]): Promise<void> {
  for (const text of texts) await eventually(() => element.innerText()).toContain(text);
}

export async function expectFocus(element: Locator): Promise<void> {
  expect(await element.evaluate((node) => node === document.activeElement)).toBe(true);
}
