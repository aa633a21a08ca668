/** Each of these tests sits through one of Pawl's own delays, of 15 seconds or more, that cannot be set lower. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { BRANCH_CHANGED, clientThrough } from '../client/support.js';
import { ask, chatOn, obedient } from '../conversations/support.js';
import { eventually } from '../support/eventually.js';
import { eventsOf, gate, spyTool, test, testAgent, untilAborted } from '../support/harness.js';

test.concurrent('turns go on, and can be cancelled, while a hook keeps failing; it then hears of them all', async ({
  bench,
}) => {
  const [heard, hang] = [[], spyTool('hang', { execute: untilAborted })];
  let isDown = true;
  const finished = ({ turn }) => (isDown ? Promise.reject(new Error('down')) : heard.push(turn));
  const script = (request) => (request.messages.at(-1).content === 'call hang' ? obedient(request) : 'Fine.');
  await bench.host(testAgent({ script, tools: [hang], onEvent: { finished } }));
  const chat = chatOn(bench);
  const ids = [...'abcdefghijkl'];
  for (const id of ids) expect((await ask(chat, id.repeat(300_000), { id })).status).toBe('completed');
  const last = await chat.send('call hang', { id: 'last' });
  await eventually(() => hang.runs).toHaveLength(1);
  await last.cancel();
  expect([(await last.result()).status, (await bench.executions(chat)).length]).toEqual(['cancelled', 2]);

  isDown = false;
  await eventually(() => heard).toEqual([...ids, 'last']);
});

test.concurrent.for([
  ['fails', () => Promise.reject(new Error('disk full'))],
  ['hangs', () => gate()],
])('turns go on, and can be cancelled, while the store %s', async ([, fault], { short }) => {
  const hang = spyTool('hang', { execute: untilAborted });
  let [isDown, tries] = [true, 0];
  const flaky = (store) => ({
    ...store,
    put: (key, bytes) => (isDown && key[0] === 'runs' ? fault(tries++) : store.put(key, bytes)),
  });
  const { pawl } = await short.hostWithStore(testAgent({ script: obedient, tools: [hang] }), flaky);
  const chat = chatOn(short, pawl);
  for (const text of 'abcdef') expect((await ask(chat, text)).status).toBe('completed');
  const last = await chat.send('call hang');
  await eventually(() => hang.runs).toHaveLength(1);
  await last.cancel();
  expect([(await last.result()).status, tries > 0, (await short.executions(chat)).length]).toEqual([
    'cancelled',
    true,
    1,
  ]);

  isDown = false;
  // A rollover that has failed is put off for half a minute.
  while ((await short.executions(chat)).length === 1) await Promise.all([ask(chat, 'more'), sleep(3_000)]);
  expect((await chat.transcript())[0].content).toBe('a');
});

test.concurrent('a page token that is always refused ends the wait', async ({ bench }) => {
  const pawl = await clientThrough(bench, 'getWorkflowExecutionHistory', async (request, fetchPage) =>
    request.nextPageToken ? Promise.reject(BRANCH_CHANGED) : fetchPage(request),
  );
  await expect(eventsOf(await pawl.start('tester', { input: 'Go.' }))).rejects.toBe(BRANCH_CHANGED);
});
