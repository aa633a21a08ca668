import { ApplicationFailure, CancelledFailure } from '@temporalio/common';
import { expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { agent, createAuth, PawlError, ToolError } from '../../src/index.js';
import { guardStore } from '../../src/storage/store.js';
import { startWorker } from '../../src/worker/index.js';
import { keysIn } from './support.js';

const METHODS = ['put', 'get', 'swap', 'list', 'delete'];
const storeOf = (method) => ({ location: 'mine', ...Object.fromEntries(METHODS.map((name) => [name, method])) });
const use = (store, name) => (name === 'list' ? keysIn(store, ['a']) : store[name](['a', 'key']));

test.for(['location', ...METHODS])('a store with no %s is refused before anything starts', async (name) => {
  const store = { ...storeOf(() => {}), [name]: undefined };
  const message = /"store" must be .*"location" and all of the methods put, get, swap, list, delete/;
  await expect(startWorker({ agents: [agent({ name: 'tester' })], store })).rejects.toThrow(message);
  await expect(connect({ store })).rejects.toThrow(message);
  expect(() => createAuth({ providers: {}, store })).toThrow(message);
});

test.for([
  new Error('down.'),
  'down',
  new AggregateError([new Error('down')]),
  new ToolError('down'),
  new PawlError('cannot_decrypt', 'down'),
  new CancelledFailure('down'),
  ApplicationFailure.nonRetryable('down'),
])('a store that throws %s fails as store_failed, in every method', async (cause) => {
  const store = guardStore(
    guardStore(
      storeOf(() => {
        throw cause;
      }),
    ),
  );
  for (const name of METHODS) {
    await expect(use(store, name)).rejects.toMatchObject({
      code: 'store_failed',
      message: 'Cannot use mine: down.',
      cause,
    });
  }
});

const entry = { key: ['a', 'key'], bytes: 1, writtenAt: new Date() };

test.for([
  ['get', null, 'must give a Uint8Array, or undefined'],
  ['get', 'text', 'must give a Uint8Array, or undefined'],
  ['swap', 1, 'must give true or false'],
  ['list', [['a', 'key']], 'must give { key'],
  ['list', [{ ...entry, writtenAt: new Date('soon') }], 'must give { key'],
  ['list', [{ ...entry, key: ['ab', 'key'] }], 'gave a key that does not start with'],
])('a %s that gives %j is not believed', async ([name, answer, fault]) => {
  await expect(use(guardStore(storeOf(() => answer)), name)).rejects.toThrow(`Cannot use mine: its "${name}" ${fault}`);
});
