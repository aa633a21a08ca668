import { expect } from 'vitest';
import { z } from 'zod';
import { askUser, tool } from '../../../src/index.js';
import { eventually } from '../../support/eventually.js';
import { calling, contentsOf, eventsOf, gate, pausesOf, spyTool, test, testAgent } from '../../support/harness.js';
import {
  button,
  cardOf,
  describeInChromium,
  expectFocus,
  hostRefunds,
  keyOf,
  newPage,
  openOffice,
  REFUND,
  shows,
} from './support.js';

describeInChromium('deciding on the page', () => {
  test('a run appears in the inbox, is edited and approved, and is seen to finish', async ({ bench }) => {
    const input = z.object({ account: z.string(), cents: z.number().max(20_000) });
    const refund = spyTool('refund', { input, approval: { expiresInMs: 3.5 * 24 * 3_600_000 } });
    const script = [calling(['refund', REFUND]), { text: 'Refunded.', usage: { inputTokens: 1200 } }];
    await bench.host(testAgent({ name: 'support', tools: [refund], script }));
    const office = await openOffice(bench, { temporalUiUrl: 'http://127.0.0.1:8233' });
    const page = await office.signIn('finance');
    await shows(page.getByRole('main'), 'Nothing is waiting');

    const run = await office.pawl.start('support', { input: 'Refund order A1', user: 'acct-9', id: 'ticket/17 #1' });
    const card = cardOf(page);
    await shows(card, 'support wants to run refund', 'from acct-9', 'Refund order A1', '12900', 'expires in 3 days');

    await button(card, 'Edit').click();
    await card.getByLabel('cents').fill('9,900');
    await shows(card, 'Enter a number');
    await card.getByLabel('cents').fill('99000');
    await button(card, 'Approve with changes').click();
    await shows(card.getByRole('status'), 'Your answer was not accepted.', '20000');
    expect(await card.getByLabel('cents').inputValue()).toBe('99000');

    await button(card, 'Edit as JSON').click();
    expect(JSON.parse(await card.getByRole('textbox').inputValue())).toEqual({ ...REFUND, cents: 99000 });
    await card.getByRole('textbox').fill('[]');
    await shows(card, 'This must be a JSON object');
    await card.getByRole('textbox').fill(JSON.stringify({ ...REFUND, cents: 9900 }));
    await button(card, 'Approve with changes').click();
    await shows(card, 'You approved this with changes.', '9900');

    await card.getByRole('link', { name: 'View run' }).click();
    await shows(page.getByRole('region', { name: 'Timeline' }), 'Approved with changes by finance', 'Refunded.');
    await shows(page.getByRole('status'), 'Completed');
    await shows(page.getByRole('region', { name: 'Summary' }), 'Input tokens\n1,200');
    expect(await page.getByRole('link', { name: 'Open in Temporal' }).getAttribute('href')).toBe(
      `http://127.0.0.1:8233/namespaces/default/workflows/${encodeURIComponent((await run.info()).workflowId)}`,
    );
    expect([refund.runs, page.complaints]).toEqual([[{ ...REFUND, cents: 9900 }], []]);
  });

  test('an approver can read what came before a request that says little', async ({ bench }) => {
    await bench.host(
      testAgent({ tools: [spyTool('refund', { approval: true })], script: () => calling(['refund', REFUND]) }),
    );
    const office = await openOffice(bench);
    const input = [
      { role: 'user', content: 'The kettle is cracked.' },
      { role: 'assistant', content: 'Shall I refund it?' },
      { role: 'user', content: 'Yes.' },
    ];
    await office.pawl.start('tester', { input });
    const card = cardOf(await office.signIn('finance'));

    await card.getByText('Read all messages').click();
    await shows(card, 'The kettle is cracked.', 'Shall I refund it?');
  });

  test('two approvers at once get one decision and one notice', async ({ bench }) => {
    const { refund } = await hostRefunds(bench);
    const office = await openOffice(bench);
    const run = await office.pawl.start('support', { input: 'Refund order A1' });
    const bothSent = gate();
    let sent = 0;

    const notices = await Promise.all(
      (['finance', 'treasury'] as const).map(async (name) => {
        const page = await office.signIn(name);
        await page.route('**/approve', async (route) => {
          if (++sent === 2) bothSent.open();
          await bothSent;
          await route.continue();
        });
        await button(page, 'Approve').click();
        const notice = cardOf(page).getByRole('status');
        await eventually(() => notice.innerText()).toMatch(/You approved|Approved\./);
        return [name, (await notice.innerText()).trim()];
      }),
    );

    const [{ by }, ...others] = (await eventsOf(run)).filter(({ type }) => type === 'resumed');
    expect(Object.fromEntries(notices)).toEqual({
      [by]: 'You approved this.',
      [by === 'finance' ? 'treasury' : 'finance']: `Already answered by ${by}. Your answer had no effect. Approved.`,
    });
    expect([others, refund.runs]).toEqual([[], [REFUND]]);
  });

  test('each kind of pause is answered, and a caller is offered only its own', async ({ bench }) => {
    const tools = [
      askUser(),
      tool({ name: 'locate', description: 'Locate.', input: z.looseObject({}), execute: 'client' }),
      spyTool('wire', { atMostOnce: true, execute: () => Promise.reject(new Error('The line dropped.')) }),
      spyTool('refund', { approval: true }),
    ];
    const calls = calling(
      ['ask_user', { question: 'Which card?', choices: ['Debit', 'Credit'] }],
      ['ask_user', { question: 'Which day?' }],
      'locate',
      ['wire', { cents: 1 }],
      ['wire', { cents: 2 }],
      'refund',
    );
    await bench.host(testAgent({ tools, script: [calls, 'Done.'] }));
    const office = await openOffice(bench);
    const run = await office.pawl.start('tester', { input: 'Go.' });
    const { idempotencyKey } = (await pausesOf(run, 6)).find(({ input }) => input.cents === 1);
    async function answer(card, choice: string, text: string, action: string): Promise<void> {
      await button(card, choice).click();
      await card.getByRole('textbox').fill(text);
      await button(card, action).click();
    }

    const caller = await office.signIn('storefront', { hash: `#/runs/${run.id}` });
    await eventually(() => caller.getByText('Only an approver can answer this.').locator('visible=true').count()).toBe(
      3,
    );
    expect(await caller.getByRole('button', { name: /Approve|happen/ }).count()).toBe(0);
    await button(caller, 'Credit').click();
    await answer(cardOf(caller, 'Which day?'), 'Write an answer', 'Monday', 'Send answer');
    await answer(cardOf(caller, 'locate'), 'Enter the result', '{ "aisle": 4 }', 'Send result');

    const page = await office.signIn('finance');
    await shows(cardOf(page, idempotencyKey), 'may or may not have run wire', 'The line dropped.');
    await answer(cardOf(page, idempotencyKey), 'It happened', 'tr-5', 'Confirm that it happened');
    const other = cardOf(page, 'wire').filter({ hasNotText: idempotencyKey });
    await answer(other, 'It did not happen', '', 'Confirm that it did not happen');
    await answer(cardOf(page, 'refund'), 'Deny', 'Too late.', 'Deny this call');

    expect(await contentsOf(run)).toEqual([
      'Credit',
      'Monday',
      '{"aisle":4}',
      'A person checked: the call took effect. tr-5',
      expect.stringContaining('A person checked: the call did not take effect.'),
      expect.stringContaining('Their reason: Too late.'),
    ]);
    await shows(cardOf(caller, 'refund'), 'Denied by finance. Reason: Too late.');
  });

  test('the keyboard alone signs in, edits, approves and signs out', async ({ bench }) => {
    const { refund } = await hostRefunds(bench);
    const office = await openOffice(bench);
    const run = await office.pawl.start('support', { input: 'Refund order A1' });
    const page = await newPage(bench);
    async function press(...keys: string[]): Promise<void> {
      for (const key of keys) await page.keyboard.press(key);
    }
    async function tabTo(target): Promise<void> {
      await target.waitFor();
      const isFocused = () => target.evaluate((node) => node === document.activeElement);
      for (let tabs = 0; tabs < 12 && !(await isFocused()); tabs++) await press('Tab');
      await expectFocus(target);
    }

    await page.goto(office.url);
    await page.getByLabel('Access key').waitFor();
    await press('x', 'Enter');
    await shows(page.getByRole('alert'), 'That key was not accepted.');
    await page.keyboard.insertText(keyOf('finance'));
    await press('Enter');

    await tabTo(button(page, 'Deny'));
    await press('Enter');
    await tabTo(button(page, 'Cancel'));
    await press('Enter');
    await expectFocus(button(page, 'Deny'));
    await press('Shift+Tab', 'Enter');
    await expectFocus(page.getByLabel('account'));
    // Enter in a field neither decides nor adds a line.
    await press('Enter');
    await tabTo(page.getByLabel('cents'));
    await press('5', 'Enter', '0');
    await tabTo(button(page, 'Approve with changes'));
    await press('Enter');
    await shows(cardOf(page), 'You approved this with changes.');
    await expectFocus(cardOf(page).getByRole('status'));
    await run.result();
    expect(refund.runs).toEqual([{ ...REFUND, cents: 50 }]);

    await tabTo(button(page, 'Sign out'));
    await press('Enter');
    await page.reload();
    await shows(page.getByRole('heading'), 'Sign in to Pawl');
  });

  test('an answer is shown as lost, then as saved while no worker runs, then as decided', async ({ bench }) => {
    const { worker } = await hostRefunds(bench);
    const office = await openOffice(bench);
    await pausesOf(await office.pawl.start('support', { input: 'Refund order A1' }));
    await worker.shutdown();
    const page = await office.signIn('finance');

    await page.route('**/approve', (route) => route.abort(), { times: 1 });
    await button(page, 'Approve').click();
    await shows(cardOf(page), 'Your answer may not have arrived.');
    await button(page, 'Approve').click();
    await shows(cardOf(page), 'Your answer is saved, but has not taken effect.');
    await hostRefunds(bench);
    await shows(cardOf(page), 'Approved by finance.');
  });
});
