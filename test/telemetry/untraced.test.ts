import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { calling, spyTool, test } from '../support/harness.js';

test('with no tracer, a turn writes nothing about traces to history', async ({ bench }) => {
  const run = await bench.start({ tools: [spyTool('look')], script: [calling('look'), 'Done.'] });
  await eventually(async () => (await bench.describe(run)).closeTime).toBeDefined();

  const inputs = (await bench.history(run)).events.flatMap(
    (event) => event.activityTaskScheduledEventAttributes?.input.payloads ?? [],
  );

  expect(await bench.activities(run)).toEqual(['pawl.prepare', 'pawl.callModel', 'pawl.runTool', 'pawl.callModel']);
  expect(inputs.filter(({ data }) => 'trace' in JSON.parse(Buffer.from(data).toString()))).toEqual([]);
});
