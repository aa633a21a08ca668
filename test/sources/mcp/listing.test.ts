import { afterEach, expect, test, vi } from 'vitest';
import { eventually } from '../../support/eventually.js';
import { declare, reach, remoteServer } from './support.js';

afterEach(() => vi.useRealTimers());

function pass(ms) {
  vi.setSystemTime(Date.now() + ms);
}

test('every page is read, and all of them again when the server announces a change', async () => {
  let last = 'b';
  const list = (cursor) => (cursor ? { tools: [declare(last)] } : { tools: [declare('a')], nextCursor: 'next' });
  const remote = await remoteServer({ list });
  const { names } = reach({ url: remote.url });
  expect(await Promise.all([names(), names(), names()])).toEqual(Array(3).fill(['a', 'b']));
  await eventually(() => remote.count('GET')).toBe(1);
  await names();
  expect([remote.count('initialize'), remote.count('tools/list')]).toEqual([1, 2]);
  last = 'c';
  await remote.servers.at(-1).sendToolListChanged();
  await eventually(names, 5_000).toEqual(['a', 'c']);
});

test('a cursor that never advances ends the listing', async () => {
  const { url } = await remoteServer({ list: () => ({ tools: [declare('a')], nextCursor: 'same' }) });
  const { names, faults } = reach({ url });
  expect([await names(), await faults()]).toEqual([['a'], []]);
});

test('a listing with no end is cut, and says so', async () => {
  const page = (at) => Array.from({ length: 2000 }, (_, n) => declare(`t${at}_${n}`));
  const { url } = await remoteServer({ list: (at = '0') => ({ tools: page(at), nextCursor: String(+at + 1) }) });
  const { names, faults } = reach({ url });
  expect(await names()).toHaveLength(5000);
  expect(await faults()).toMatchObject([{ reason: expect.stringContaining('more than 5000 tools') }]);
});

test('an unannounced change is seen once the listing is old, and no change keeps the same tools', async () => {
  const remote = await remoteServer();
  const { names, find } = reach({ url: remote.url });
  const before = await find('work');
  pass(31_000);
  expect(await find('work')).toBe(before);
  remote.tools = [declare('other')];
  expect(await names()).toEqual(['work']);
  pass(31_000);
  expect([await names(), remote.count('tools/list')]).toEqual([['other'], 3]);
});

test('the last listing stands while the server is away', async () => {
  const remote = await remoteServer();
  const { names } = reach({ url: remote.url });
  await names();
  await remote.stop();
  pass(31_000);
  expect(await names()).toEqual(['work']);
});

test('a server that offers only prompts or resources has no tools, and no fault', async () => {
  const remote = await remoteServer({ capabilities: { prompts: {} } });
  const { names, faults } = reach({ url: remote.url });
  expect([await names(), await faults()]).toEqual([[], []]);
});

test('a server that offers tools and cannot list them is reported', async () => {
  const { url } = await remoteServer({ list: () => Promise.reject({ code: -32601, message: 'Method not found' }) });
  expect(await reach({ url }).faults()).toMatchObject([{ reason: expect.stringContaining('Method not found') }]);
});

test('a malformed tool costs only itself, and a bad output schema nothing', async () => {
  const tools = [
    null,
    { name: 'bare' },
    declare('fine', { description: 7, annotations: 'x' }),
    declare('fine', { description: 'A twin.' }),
    declare('odd', { outputSchema: { type: 'object', properties: { a: { $ref: '#/nowhere' } } } }),
    declare('strict', { outputSchema: { type: 'object', required: ['missing'] } }),
    declare('task', { execution: { taskSupport: 'required' } }),
    declare('huge', { inputSchema: { description: 'x'.repeat(200_001) } }),
  ];
  const { url } = await remoteServer({ tools, call: () => ({ content: [], structuredContent: { ran: true } }) });
  const { names, faults, call } = reach({ url });
  expect(await names()).toEqual(['fine', 'odd', 'strict']);
  expect((await faults()).map(({ tool }) => tool)).toEqual(['#1', 'bare', 'fine', 'task', 'huge']);
  expect([await call('odd'), await call('strict')]).toEqual(Array(2).fill('{"ran":true}'));
});
