import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { keepEnd, keepStart } from '../../../src/sources/sandbox/output.js';
import { attach } from '../../../src/sources/sandbox/processes.js';
import { superviseFor } from '../../../src/sources/sandbox/supervise.js';
import { startGroup } from '../../../src/system/process-group.js';
import { folderOf } from './support.js';

test('output that waits to be read while the worker is busy is not lost', async () => {
  const marker = join(folderOf(), 'written');
  const stall = 'touch "$0.go"; until [ -e "$0" ]; do sleep 0.01; done; sleep 0.4';
  async function run(job) {
    // The delay stands for a worker that hears of an exit before it has read the last output.
    const command = '(until [ -e "$0.go" ]; do sleep 0.01; done; echo late; touch "$0") &';
    const { leader, end } = startGroup('/bin/sh', ['-c', command, marker], { env: process.env });
    leader.on('exit', () => setImmediate(() => execFileSync('/bin/sh', ['-c', stall, marker])));
    return { code: await attach(leader, job).finally(end) };
  }
  expect(await superviseFor(30_000, run)).toMatchObject({ code: 0, stdout: 'late\n' });
});

test('no part of a secret is left where a stream is cut, or where it arrives in pieces', () => {
  const secret = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ';
  const parts = fc.array(fc.oneof(fc.constant(secret), fc.stringMatching(/^[0-9]{0,30}$/)), {
    maxLength: 60,
    size: 'max',
  });
  const property = fc.property(
    parts,
    fc.integer({ min: 1, max: 300 }),
    fc.integer({ min: 1, max: 50 }),
    (all, length, step) => {
      const text = all.join('');
      const kept = [keepStart(length, [secret], () => {}), keepEnd(length, [secret])];
      for (let at = 0; at < text.length; at += step) for (const each of kept) each.write(text.slice(at, at + step));
      const whole = text.replaceAll(secret, '[redacted]');
      const [start, end] = kept.map((each) => each.read());
      expect([whole.startsWith(start.text), whole.endsWith(end.text)]).toEqual([true, true]);
      for (const { text: shown, isCut } of [start, end])
        expect(shown.length <= length && (isCut || shown === whole)).toBe(true);
    },
  );
  fc.assert(property, { numRuns: 300 });
});
