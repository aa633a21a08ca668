import { once } from 'node:events';
import { createServer } from 'node:net';
import { inspect } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { resolveSettings } from '../../src/client/settings.js';
import { directoryStore, postgresStore } from '../../src/index.js';
import { runWithStore } from './support.js';

test.for([
  ['postgres://app:hunter2@127.0.0.1:6543/shop?sslmode=verify-full', 'postgres://127.0.0.1:6543/shop'],
  ['postgresql://app:hunter@2@[::1]/shop', 'postgres://[::1]/shop'],
  ['postgres://127.0.0.1/shop?password=hunter2', 'postgres://127.0.0.1/shop'],
  ['postgres://app:hunter2@/shop?host=/sockets', 'postgres:///shop?host=/sockets'],
])('the location of %s has no password', ([url, location]) => {
  const store = postgresStore(url);
  expect([store.location, inspect(store).includes('hunter')]).toEqual([location, false]);
});

test.for([
  'postgres://app:12/hunter@127.0.0.1/shop',
  'postgres://app:12?hunter@127.0.0.1/shop',
  'postgres://app:hunter#2@127.0.0.1/shop',
  'postgres://app:hunter2',
  'postgres:/app:hunter2@127.0.0.1/shop',
  'mysql://app:hunter2@127.0.0.1/shop',
])('%s is refused at once, without being quoted', (url) => {
  expect(() => postgresStore(url)).toThrow(/^postgresStore: "url" must be like postgres:(?!.*hunter).*percent-encoded/);
  expect(() => resolveSettings({}, { PAWL_STORE: url })).toThrow(/^PAWL_STORE must be (?!.*hunter)/);
});

test('a URL is not taken for a directory', () => {
  expect(() => directoryStore('postgres://app:hunter2@127.0.0.1/shop')).toThrow(/^(?!.*hunter).*not a URL/);
});

test('pg is not loaded until the store is used', async () => {
  const code = `
    await import('pawl/client');
    const { createRequire } = await import('node:module');
    console.log(Object.keys(createRequire(import.meta.url).cache).filter((path) => path.includes('/node_modules/pg')));`;
  expect(await runWithStore('postgres://127.0.0.1/unused', code)).toMatchObject({ code: 0, output: '[]\n' });
});

test('a server that never answers is given up on', async () => {
  const server = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const store = postgresStore(`postgres://app@127.0.0.1:${server.address().port}/shop?connect_timeout=0.1`);
  await expect(store.get(['key'])).rejects.toThrow(/^Cannot use postgres:.*timeout/);
});
