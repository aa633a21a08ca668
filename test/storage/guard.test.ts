import { ApplicationFailure, CancelledFailure } from '@temporalio/common';
import { expect, onTestFinished, test, vi } from 'vitest';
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

test.for(METHODS)('a %s that hangs fails after two minutes', async (name) => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const hang = () => new Promise(() => {});
  const store = guardStore({ ...storeOf(hang), list: () => ({ [Symbol.asyncIterator]: () => ({ next: hang }) }) });
  const failure = use(store, name).catch((error) => error);
  await vi.advanceTimersByTimeAsync(120_000);
  const message = `Cannot use mine: its "${name}" did not answer within 120 s.`;
  expect(await failure).toMatchObject({ code: 'store_failed', message });
});

test('a list may take any time between entries, and is closed when it is left early', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const close = vi.fn();
  const store = storeOf(async function* () {
    try {
      for (;;) yield entry;
    } finally {
      close();
    }
  });
  let count = 0;
  for await (const _ of guardStore(store).list(['a'])) {
    await vi.advanceTimersByTimeAsync(200_000);
    if (++count === 2) break;
  }
  expect(close).toHaveBeenCalledOnce();
});

test('a list that gives a promise is told how to be written', async () => {
  const store = guardStore(storeOf(() => Promise.reject(new Error('down'))));
  await expect(use(store, 'list')).rejects.toThrow('not a promise. Write it as "async *list"');
});
