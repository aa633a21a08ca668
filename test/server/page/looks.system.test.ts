import axe from 'axe-core';
import type { Page } from 'playwright-core';
import { expect } from 'vitest';
import { askUser } from '../../../src/index.js';
import { type Bench, calling, pausesOf, spyTool, test, testAgent } from '../../support/harness.js';
import { button, cardOf, describeInChromium, openOffice, shows } from './support.js';

const DESKTOP = { width: 900, height: 878 };
const PHONE = { width: 320, height: 700 };

/** Starts three runs, which wait for an approval, an answer and an outcome. */
async function fillInbox(bench: Bench, pawl): Promise<void> {
  const usage = { inputTokens: 2140, outputTokens: 96, cacheReadTokens: 1536 };
  const refund = { orderId: 'A-20417', account: 'acct-9', cents: 12900, reason: 'Arrived damaged' };
  const question = { question: 'Invoice 7731 is 4% above its order. Which amount should I pay?' };
  await bench.host([
    testAgent({
      name: 'support',
      tools: [spyTool('find_order'), spyTool('refund', { approval: { expiresInMs: 7.5 * 24 * 3_600_000 } })],
      script: [
        { ...calling(['find_order', { orderId: 'A-20417' }]), usage },
        { ...calling(['refund', refund]), text: 'The order came on Monday, so it can still be refunded.', usage },
      ],
    }),
    testAgent({
      name: 'payables',
      tools: [askUser()],
      script: [calling(['ask_user', { ...question, choices: ['The invoice’s', 'The order’s'] }]), 'Paid.'],
    }),
    testAgent({
      name: 'payouts',
      tools: [spyTool('wire', { atMostOnce: true, execute: () => Promise.reject(new Error('The bank hung up.')) })],
      script: [calling(['wire', { to: { account: 'acct-31', ref: 'f3'.repeat(40) }, lines: [{ cents: 480000 }] }])],
    }),
  ]);
  for (const [agent, user, input] of [
    ['support', 'acct-9', 'The kettle in order A-20417 arrived cracked. Please refund it.'],
    ['payables', 'purchasing', 'Pay this week’s supplier invoices.'],
    ['payouts', 'marketplace', 'Send the March payout to acct-31.'],
  ]) {
    await pausesOf(await pawl.start(agent, { input, user }));
  }
}

/** Checks a view on a desktop in the light theme, and on a phone in the dark. */
async function expectSound(page: Page): Promise<void> {
  for (const [colorScheme, size] of [
    ['dark', PHONE],
    ['light', DESKTOP],
  ] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    const faults = await page.evaluate(async () => {
      const { violations } = await window.axe.run({ resultTypes: ['violations'] });
      return violations.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html)}`);
    });
    expect(faults).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(size.width);
  }
}

describeInChromium('the page’s looks', () => {
  test('every view passes axe in both themes, and fits a phone', async ({ bench }) => {
    const office = await openOffice(bench, { tenant: 'shop-eu', temporalUiUrl: 'http://127.0.0.1:8233' });
    const [page] = await Promise.all([
      office.signIn('finance', { viewport: DESKTOP, deviceScaleFactor: process.env.PAWL_SCREENSHOTS ? 2 : 1 }),
      fillInbox(bench, office.pawl),
    ]);
    await page.evaluate(`${axe.source}; undefined`);
    await shows(page.getByRole('main'), '3 waiting');
    // `PAWL_SCREENSHOTS=docs/images` renews the picture in the docs.
    if (process.env.PAWL_SCREENSHOTS) await page.screenshot({ path: `${process.env.PAWL_SCREENSHOTS}/inbox.png` });

    await button(page, 'The order’s').click();
    await button(page, 'Edit').click();
    await page.getByLabel('cents').fill('');
    await shows(cardOf(page, 'payables'), 'Your answer was accepted.');
    await expectSound(page);

    await page.getByRole('link', { name: 'Runs' }).click();
    await page.getByRole('link', { name: 'kettle' }).waitFor();
    await expectSound(page);

    await page.getByRole('link', { name: 'kettle' }).click();
    await button(page, 'Deny').click();
    await expectSound(page);

    await button(page, 'Sign out').click();
    await page.getByLabel('Access key').waitFor();
    await expectSound(page);
  });
});
