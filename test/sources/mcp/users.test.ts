import { afterEach, expect, test, vi } from 'vitest';
import { NoEffectError } from '../../../src/index.js';
import { Pool } from '../../../src/sources/mcp/pool.js';
import { callTool } from '../../../src/testing/index.js';
import { declare, reach, remoteServer, text } from './support.js';

afterEach(() => vi.useRealTimers());

test('each set of headers has its own connection and tools, whoever listed the tool', async () => {
  const userOf = ({ requestInfo }) => requestInfo.headers['x-user'];
  const remote = await remoteServer({
    list: (_, extra) => ({ tools: [declare('whoami'), declare(`only_${userOf(extra)}`)] }),
    call: (_name, _input, extra) => text(`${userOf(extra)} of ${extra.requestInfo.headers['x-org']}`),
  });
  const entry = { url: remote.url, headers: { 'X-Org': 'acme', 'X-User': 'nobody' } };
  const { names, find, source } = reach(entry, { headers: ({ user }) => ({ 'x-user': user }) });
  await source.open();
  expect(remote.requests).toEqual([]);
  expect(await names({ user: 'ann' })).toEqual(['whoami', 'only_ann']);
  expect(await names({ user: 'bob' })).toEqual(['whoami', 'only_bob']);
  const anns = await find('whoami', { user: 'ann' });
  expect((await callTool(anns, {}, { user: 'bob' })).content).toBe('bob of acme');
  await source.close();
  const pairs = remote.requests.flatMap(({ headers }) =>
    headers['mcp-session-id'] ? `${headers['mcp-session-id']} ${headers['x-user']}` : [],
  );
  expect([new Set(pairs).size, remote.count('initialize'), remote.count('DELETE')]).toEqual([2, 2, 2]);
});

test('closing while the headers are being fetched leaves no connection', async () => {
  const remote = await remoteServer();
  const { names, source } = reach({ url: remote.url, headers: () => source.close().then(() => ({})) });
  await expect(names()).rejects.toThrow('closed');
  expect(remote.requests).toEqual([]);
});

test('the pool closes what has been idle for longest or too long, and never what is in use', async () => {
  vi.useFakeTimers();
  const closed = [];
  const pool = new Pool({ maxSize: 3, idleMs: 1000 });
  const use = (key, work = async () => key) => pool.use(key, () => ({ close: async () => closed.push(key) }), work);
  const hold = (key) => void use(key, () => new Promise(() => {}));
  await use('busy');
  hold('busy');
  for (const key of ['a', 'b', 'a', 'c']) await use(key);
  expect(closed).toEqual(['b']);
  await vi.advanceTimersByTimeAsync(1000);
  expect(closed).toEqual(['b', 'a', 'c']);
  for (const key of ['d', 'e']) hold(key);
  await expect(use('f')).rejects.toBeInstanceOf(NoEffectError);
  await pool.close();
  expect(closed.slice(3)).toEqual(['busy', 'd', 'e']);
});
