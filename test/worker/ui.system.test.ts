import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { chromium } from 'playwright-core';
import { describe, expect, inject } from 'vitest';
import which from 'which';
import { findTemporalCli } from '../../src/worker/temporal-cli.js';
import { eventually } from '../support/eventually.js';
import { calling, pausesOf, spyTool, test, testAgent } from '../support/harness.js';
import { lacks } from '../support/needs.js';

const executablePath = process.env.PAWL_TEST_CHROMIUM ?? which.sync('chromium', { nothrow: true });
const INJECTED = '`![x](/injected.png) <img src=/injected.png> [click](/injected)';

test('the command in a run’s details answers its pause, whatever the run is called', async ({ bench }) => {
  const id = `it's $(exit 1) \`${bench.settings.taskQueue}\``;
  const run = await bench.start(
    { tools: [spyTool('pay', { approval: true })], script: [calling('pay'), 'Done.'] },
    { id },
  );
  await pausesOf(run);

  const command = (await bench.details(run)).match(/^ {4}.*/gm).join('\n');
  const env = {
    ...process.env,
    PATH: `${dirname(await findTemporalCli())}:${process.env.PATH}`,
    TEMPORAL_ADDRESS: bench.settings.address,
  };
  await promisify(execFile)('sh', ['-c', command], { env });

  expect((await run.result()).summary).toMatchObject({ toolCalls: { pay: 1 }, toolErrors: {} });
});

describe.skipIf(lacks(executablePath, 'Put chromium on the PATH, or name it in PAWL_TEST_CHROMIUM.'))(
  'Temporal’s UI',
  () => {
    async function open(bench, run, tab) {
      const browser = await chromium.launch({ executablePath });
      bench.cleanups.push(() => browser.close());
      const page = await browser.newPage({ viewport: { width: 1400, height: 1000 } });
      await page.route(
        (url) => url.hostname !== '127.0.0.1',
        (route) => route.abort(),
      );
      const { runId } = await bench.describe(run);
      await page.goto(`${inject('uiUrl')}/namespaces/default/workflows/${run.id}/${runId}/${tab}`);
      return page;
    }

    /** The UI renders Markdown in frames. */
    async function textOf(page) {
      return (
        await Promise.all(page.frames().map((frame) => frame.locator('body').textContent({ timeout: 2000 })))
      ).join();
    }

    /** `PAWL_SCREENSHOTS=docs/images` renews the README's pictures. */
    async function keepScreenshot(page, name) {
      const folder = process.env.PAWL_SCREENSHOTS;
      if (folder)
        await page.screenshot({ path: `${folder}/${name}.png`, clip: { x: 205, y: 105, width: 1195, height: 765 } });
    }

    test('shows the request, each tool and model by name, what is awaited and how to answer', async ({ bench }) => {
      const replies = [
        calling(['find_order', { orderId: 'A1' }], 'refund_policy'),
        calling(['refund', { orderId: 'A1', cents: 12900 }]),
      ];
      const provider = await bench.provider(({ step }) => replies[step]);
      const tools = [spyTool('find_order'), spyTool('refund_policy'), spyTool('refund', { approval: true })];
      await bench.host(testAgent({ name: 'support', model: provider.model('messages'), tools }));
      const run = await bench.pawl.start('support', { input: 'Refund order A1', id: 'ticket-17' });
      const [pause] = await pausesOf(run);

      const page = await open(bench, run, 'timeline');
      for (const label of [
        'callModel • mock-model',
        'runTool • find_order',
        'runTool • refund_policy',
        'Waiting for approval of refund',
      ]) {
        await eventually(() => textOf(page)).toContain(label);
      }
      await keepScreenshot(page, 'timeline');

      await page.getByText('User Metadata').click();
      for (const text of [
        'Agent support was asked: Refund order A1',
        '{"orderId":"A1","cents":12900}',
        '--name approval',
        pause.id,
      ]) {
        await eventually(() => textOf(page)).toContain(text);
      }
      await keepScreenshot(page, 'details');
    });

    test('shows a user’s and a model’s text as text', async ({ bench }) => {
      const script = [calling(['pay', { note: INJECTED }])];
      const run = await bench.start({ tools: [spyTool('pay', { approval: true })], script }, { input: INJECTED });
      await pausesOf(run);

      const page = await open(bench, run, 'user-metadata');

      await eventually(async () => (await textOf(page)).split(INJECTED).length - 1).toBe(2);
      for (const frame of page.frames())
        expect(await frame.locator('img[src*=injected], a[href*=injected]').count()).toBe(0);
    });
  },
);
