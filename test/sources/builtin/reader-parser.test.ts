import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { deflateSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { parseApart } from '../../../src/sources/builtin/parser/parse-apart.js';
import { pdf } from '../../support/documents.js';
import { eventually } from '../../support/eventually.js';
import { folderWith, readerOn, refusalOf } from './reader-bench.js';

/** A small file that unpacks to 100 MB of drawing. */
const HEAVY = pdf([deflateSync(Buffer.alloc(100e6, 'q Q '), { level: 1 })]);

/** The processes that are started during this test. */
function watchChildren() {
  const children = [];
  const add = ({ process }) => children.push(process);
  subscribe('child_process', add);
  onTestFinished(() => void unsubscribe('child_process', add));
  return children;
}

test('a parser that takes too long is ended, and the model is told why', async () => {
  const { root } = await folderWith({ 'a.pdf': HEAVY });
  const children = watchChildren();
  expect(await refusalOf(readerOn({ root, timeoutMs: 250 }).open('a.pdf'))).toMatch(/more than 0.2 seconds/);
  await eventually(() => children.map((child) => child.signalCode)).toEqual(['SIGKILL']);
});

test('a parser that takes too much memory is ended, even if that is outside its heap', async () => {
  const job = { bytes: HEAVY, claimed: 'pdf', maxMemoryBytes: 160 * 2 ** 20 };
  const parsed = parseApart('a.pdf', job, { timeoutMs: 100_000, signal: new AbortController().signal });
  expect(await refusalOf(parsed)).toMatch(/more than 160 MB of memory/);
});

test('four parsers run at once, and an abort ends those that run and those that wait', async () => {
  const { call, open } = await folderWith({ 'a.pdf': HEAVY, 'b.txt': 'Hello' });
  const children = watchChildren();
  const stop = new AbortController();
  const calls = Promise.allSettled(
    Array.from({ length: 7 }, () => call({ action: 'open', path: 'a.pdf' }, stop.signal)),
  );
  await eventually(() => children.length).toBe(4);
  stop.abort('Cancelled.');
  expect(await calls).toEqual(Array(7).fill({ status: 'rejected', reason: 'Cancelled.' }));
  await eventually(() => children.map((child) => child.signalCode)).toEqual(Array(4).fill('SIGKILL'));
  expect((await open('b.txt')).text).toBe('Hello');
});

test('a parser ends itself when its worker goes, and a lost parser is an error that is retried', async () => {
  const { open } = await folderWith({ 'a.pdf': HEAVY });
  const children = watchChildren();
  const outcome = open('a.pdf').catch((error) => error);
  await eventually(() => children[0]?.connected).toBe(true);
  const exited = once(children[0], 'exit');
  children[0].disconnect();
  await exited;
  expect(await outcome).toMatchObject({ name: 'Error', message: expect.stringMatching(/parser process failed/) });
});
