/** This sits through the ten seconds that a look-up has after a cancel. */
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { calling, gate, spyTool, test, untilAborted } from '../support/harness.js';

test('a cancelled payment that has a look-up that hangs is reported as unknown', async ({ bench }) => {
  const pay = spyTool('pay', { atMostOnce: { lookUp: () => gate() }, execute: untilAborted });
  const run = await bench.start({ tools: [pay], script: [calling(['pay', { cents: 5 }])] });
  await eventually(() => pay.runs).toHaveLength(1);
  await run.cancel();

  expect(await run.result()).toMatchObject({ status: 'cancelled', unknownOutcomes: [{ input: { cents: 5 } }] });
});
