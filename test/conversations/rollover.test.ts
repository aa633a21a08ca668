import { expect } from 'vitest';
import { scriptedModel } from '../../src/testing/index.js';
import { eventually } from '../support/eventually.js';
import { eventsOf, gate, pausesOf, spyTool, test, testAgent } from '../support/harness.js';
import { ask, chatOn, obedient, openChat } from './support.js';

const counter = () => spyTool('count', { state: { n: 0 }, execute: (_, { state }) => ++state.n });

test.concurrent('messages that arrive through rollovers are each taken once, in order', async ({ short }) => {
  const chat = await openChat(short, {
    tools: [counter()],
    script: ({ messages }) => {
      const { role, content } = messages.at(-1);
      return role === 'user' ? { calls: [{ name: 'count' }] } : content;
    },
  });
  const ids = Array.from({ length: 12 }, (_, n) => `m${n}`);
  const everything = [];
  const runs = [await chat.send('m0', { id: 'm0' })];
  const following = eventsOf(short.pawl.get(chat.id)).then((events) => everything.push(...events));
  const handle = short.temporal.workflow.getHandle(chat.id);
  for (const [at, id] of ids.slice(1).entries()) {
    runs.push(await chat.send(id, { id }));
    await handle.signal('message', { id: ids[at >> 1], input: 'again' });
  }

  const results = await Promise.all(runs.map((run) => run.result()));
  expect(results.map(({ text }) => text)).toEqual(ids.map((_, n) => `${n + 1}`));
  expect(await chat.send('again', { id: 'm1' })).toMatchObject({ created: false });
  await chat.close();
  await following;
  expect(everything.filter(({ type }) => type === 'finished').map(({ turn }) => turn)).toEqual(ids);
  expect((await chat.transcript()).filter(({ role }) => role === 'user').map(({ content }) => content)).toEqual(ids);
  expect((await short.executions(chat)).length).toBeGreaterThan(3);
});

test.concurrent('with a store, old turns are whole after their executions are deleted', async ({ short }) => {
  const { pawl } = await short.hostWithStore(testAgent({ script: obedient }));
  const chat = chatOn(short, pawl);
  for (const id of 'abcdef') await ask(chat, id, { id, user: 'ann' });
  await short.deleteExecutions((await short.executions(chat)).slice(0, -1));

  expect((await ask(chat, 'b', { id: 'b' })).text).toBe('a|b');
  expect(await chat.transcript()).toHaveLength(12);
  await expect(chat.send('g', { user: 'bob' })).rejects.toMatchObject({ code: 'wrong_user' });
});

test.concurrent('with none, a deleted turn is not run again, and the conversation goes on', async ({ short }) => {
  const chat = await openChat(short);
  for (const id of 'abcdef') await ask(chat, id, { id });
  await short.deleteExecutions((await short.executions(chat)).slice(0, -1));

  await expect(ask(chat, 'a', { id: 'a' })).rejects.toThrow(/deleted its record/);
  expect((await ask(chat, 'g')).text).toBe('a|b|c|d|e|f|g');
});

test.concurrent('with none, a turn’s events say that its early steps are gone', async ({ short }) => {
  const script = ({ step }) => ({ calls: [{ name: step < 8 ? 'count' : 'pay' }] });
  const chat = await openChat(short, { tools: [counter(), spyTool('pay', { approval: true })], script });
  const run = await chat.send('Go.', { id: 'a' });
  await pausesOf(run);
  await short.deleteExecutions((await short.executions(chat)).slice(0, -1));

  expect((await eventsOf(run, { follow: false }))[0]).toMatchObject({ type: 'compacted', reason: 'deleted' });
});

test.concurrent('a turn that is cancelled while the execution is being archived still has its result', async ({
  short,
}) => {
  const [reached, hold] = [gate(), gate()];
  const { pawl } = await short.hostWithStore(testAgent({ script: obedient }), (store) => ({
    ...store,
    put: async (key, bytes) => {
      if (key.includes('archives')) await Promise.all([reached.open(), hold]);
      return store.put(key, bytes);
    },
  }));
  const chat = chatOn(short, pawl);
  for (const id of 'abcd') await chat.send(id, { id });
  await reached;
  const late = await chat.send('late');
  await late.cancel();
  await eventually(async () => (await short.describe(chat)).raw.pendingWorkflowTask).toBeNull();
  hold.open();

  expect((await ask(chat, 'e')).text).toBe('a|b|c|d|e');
  expect((await late.result()).status).toBe('cancelled');
});

test.concurrent('a refused message is taken back even if a rollover has carried it', async ({ short }) => {
  const provider = await short.provider(({ raw }) => (raw.includes('poison') ? { status: 400 } : { text: 'Fine.' }));
  const chat = await openChat(short, { model: provider.model('chat') });
  await ask(chat, 'one');
  for (let n = 0; n < 4; n++) await ask(chat, 'poison', { limits: { costUsd: 1 } });
  expect((await short.executions(chat)).length).toBeGreaterThan(1);

  expect([(await ask(chat, 'two')).status, (await ask(chat, 'three')).status]).toEqual(['failed', 'completed']);
  expect(provider.requests.at(-1).body.messages.map(({ content }) => content)).toEqual(['one', 'Fine.', 'three']);
});

test.concurrent('a long conversation is compacted, and rolls over between turns before the server asks', async ({
  bench,
}) => {
  const script = ({ step, messages }) => (step ? `${messages.length} ${'.'.repeat(2_000)}` : 'Much was said.');
  const chat = await openChat(bench, { model: scriptedModel(script, { contextTokens: 4_000 }) });
  const sizes = [];
  for (let turn = 0; turn < 20; turn++) sizes.push(Number.parseInt((await ask(chat, 'More.')).text, 10));

  expect(Math.max(...sizes)).toBeLessThan(16);
  expect(await chat.transcript()).toHaveLength(40);
  expect(await bench.executions(chat)).toHaveLength(2);
});
