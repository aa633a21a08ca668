import { expect } from 'vitest';
import { connector, TokenError } from '../../src/index.js';
import { NEED, openAuth } from '../auth/support.js';
import { ask, chatOn } from '../conversations/support.js';
import { eventually } from '../support/eventually.js';
import { calling, contentsOf, eventsOf, pausesOf, test, testAgent } from '../support/harness.js';

/** A connector that lists its one tool only to a user who has signed in. */
function guarded(name) {
  const operation = { name: `${name}_read`, description: 'Read.', schema: { type: 'object' }, call: () => 'read' };
  const list = (ctx) => (ctx?.token ? { operations: [operation] } : Promise.reject(new TokenError()));
  return connector({ kind: 'test', name, isPersonal: true, list }, { auth: NEED });
}

test.concurrent('a sign-in before a turn names its connector, is judged with no call, and is listed in order', async ({
  bench,
}) => {
  const { auth } = await openAuth(bench);
  const [names, user] = [['e', 'b', 'f', 'a', 'd', 'c'], bench.settings.taskQueue];
  await bench.host(testAgent({ tools: names.map(guarded), script: ['Hello.'] }), { auth });
  const run = await bench.pawl.start('tester', { input: 'Go.', user });
  const pauses = await pausesOf(run, names.length);

  expect(pauses).toMatchObject(names.map((name) => ({ kind: 'sign_in', connector: name, tool: name, callId: '' })));
  expect((await run.info()).pauses).toMatchObject(pauses.map(({ id, connector }) => ({ id, connector })));
  await eventually(async () => (await bench.pawl.pending({ user })).pauses).toMatchObject(pauses);
  const details = await bench.details(run);
  expect(details).toContain('**Waiting for the user to sign in for the tools of** `e`, until');
  expect(details).not.toContain(pauses[0].url);

  await Promise.all(pauses.map(({ id }) => run.deny(id)));
  expect(await run.result()).toMatchObject({ text: 'Hello.', summary: { toolCalls: {} } });
  const judged = (await bench.history(run)).events
    .map((event) => event.activityTaskScheduledEventAttributes)
    .filter((activity) => activity?.activityType.name === 'pawl.checkAnswer')
    .map(({ input }) => Object.keys(JSON.parse(Buffer.from(input.payloads[0].data))).sort());
  expect(judged).toEqual(Array(2 * names.length).fill(['answer', 'pause', 'pausedAt', 'run']));
});

test.concurrent('a refusal to sign in outlasts a rollover and a resume', async ({ short }) => {
  const { auth } = await openAuth(short);
  await short.host(testAgent({ tools: [guarded('docs')], script: () => 'Hello.' }), { auth });
  const chat = chatOn(short);
  const first = await chat.send('Hi.', { user: 'u1' });
  await first.deny((await pausesOf(first))[0].id);
  await first.result();
  await eventually(async () => (await short.executions(chat)).length).toBeGreaterThan(1);
  await short.temporal.workflow.getHandle(chat.id).terminate();
  const whole = short.pawl.get(chat.id);
  await whole.resume();

  expect((await ask(chat, 'Again.')).text).toBe('Hello.');
  expect((await eventsOf(whole, { follow: false })).filter(({ type }) => type === 'paused')).toHaveLength(1);
});

test.concurrent('a sub-agent’s sign-in before its turn is answered on the root', async ({ bench }) => {
  const { auth, finish } = await openAuth(bench);
  const clerk = testAgent({ name: 'clerk', tools: [guarded('docs')], script: [calling('docs_read'), 'Read it.'] });
  const script = [calling(['clerk', { input: 'Read.' }]), 'Done.'];
  await bench.host(testAgent({ tools: [clerk.asTool()], script }), { auth });
  const run = await bench.pawl.start('tester', { input: 'Go.', user: 'u1' });
  const [pause] = await pausesOf(run);
  await finish(pause.url);

  expect(pause).toMatchObject({ connector: 'docs', via: { agent: 'clerk' } });
  expect([await contentsOf(run), await contentsOf(bench.pawl.get(pause.via.runId))]).toEqual([['Read it.'], ['read']]);
});
