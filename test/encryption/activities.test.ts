import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { calling, contentsOf, spyTool, test, testAgent } from '../support/harness.js';
import { clientWith, newKey, rawEvents } from './support.js';

test.concurrent.for([
  ['no key', undefined],
  ['a wrong key', [newKey()]],
])('a worker with %s does not use up an atMostOnce call', async ([, lacking], { bench }) => {
  const [taskQueue, encryptionKeys] = [randomUUID(), [newKey()]];
  const pay = spyTool('pay', { atMostOnce: true, taskQueue });
  const agent = testAgent({ tools: [pay], script: [calling('pay'), 'Paid.'] });
  await bench.host(agent, { encryptionKeys });
  const wrong = await bench.host(agent, { taskQueue, encryptionKeys: lacking });
  const run = await (await clientWith(bench, { encryptionKeys })).start('tester', { input: 'Go.' });
  const hasFailed = ({ activityTaskFailedEventAttributes: failed }) => failed;
  await eventually(async () => (await rawEvents(bench, run.id)).some(hasFailed)).toBe(true);

  await wrong.shutdown();
  await bench.host(agent, { taskQueue, encryptionKeys });
  expect(await contentsOf(run)).toEqual(['pay ok']);
  expect(pay.runs).toHaveLength(1);
});
