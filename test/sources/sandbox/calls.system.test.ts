import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { unshareSandbox } from '../../../examples/extending/sandbox.js';
import { NoEffectError } from '../../../src/index.js';
import { eventually } from '../../support/eventually.js';
import {
  call,
  commandLinesWith,
  folderOf,
  lacksProgram,
  noBubblewrap,
  outputOf,
  program,
  uniqueSeconds,
} from './support.js';

describe.each([
  ['bubblewrap', 'bubblewrap', noBubblewrap],
  ['none', 'none', false],
  ['of the example', unshareSandbox(), lacksProgram('unshare')],
])('with the sandbox %s', (_, sandbox, isMissing) => {
  const it = test.skipIf(isMissing);
  const output = (run, options = {}, ctx = {}) => outputOf(run, { sandbox, ...options }, ctx);

  it('arguments arrive as JSON on stdin, and stderr is no part of a result', async () => {
    const input = { text: '$(echo no) `x` \' " € \n', long: 'x'.repeat(500_000) };
    const { content } = await call(program({ run: 'echo noise >&2; cat /dev/stdin' }, { sandbox }), input);
    expect(JSON.parse(content)).toEqual(input);
    expect((await call(program({ run: 'true # unread' }, { sandbox }), input)).content).toMatch(/printed nothing/);
  });

  it('variables come from the manifest, then the options, then Pawl, and stay text', async () => {
    const variables = { A: 1, B: 'default', C: 'kept', GITHUB_TOKEN: 'default' };
    const run = 'echo "$A|$B|$C|$(printf %s "$GITHUB_TOKEN" | wc -c | tr -d " ")|$PAWL_IDEMPOTENCY_KEY"';
    const given = { B: '$(echo no) --bind / /', C: undefined };
    const options = { sandbox, variables: given, auth: { provider: 'other' }, allowPrivate: true };
    const source = program({ run, variables, auth: { auth_provider: 'GitHub' } }, options);
    const { content } = await call(source, {}, { token: 'twelve-chars', idempotencyKey: 'key-1' });
    expect(content).toBe('1|$(echo no) --bind / /|kept|12|key-1');
  });

  it('a variable keeps every character, and the shell acts on none', async () => {
    const V = `${String.fromCodePoint(...Array.from({ length: 0x17f }, (_, n) => n + 1))} '\\'' $(exit) "$HOME" 😀\\\n\n`;
    const variables = { V, IFS: 'x', EMPTY: '', PAWL_NEWLINE: 'mine' };
    const run = `node -p 'JSON.stringify([process.env.V, process.env.EMPTY, process.env.PAWL_NEWLINE])'`;
    expect(JSON.parse(await output(run, { variables }))).toEqual([V, '', 'mine']);
  });

  it('a bare script runs in the shell that it names', async () => {
    const files = { 'run.sh': '#!/usr/bin/env bash\nset -o pipefail\ncat <<< "from bash"' };
    expect((await call(program({ run: 'run.sh', files }, { sandbox }))).content).toBe('from bash');
  });

  it('a non-zero exit gives the code and the end of stderr', async () => {
    const { content, isError } = await call(program({ run: 'seq 100000 >&2; exit 3' }, { sandbox }));
    expect(content).toMatch(/^The program exited with code 3\..* The end of its stderr:\n…[\d\n]{1990,2000}$/);
    expect(content.includes('It may have taken effect.')).toBe(sandbox === 'none');
    expect([content.endsWith('\n100000'), isError]).toEqual([true, true]);
    expect(await output('echo "no such repo"; exit 1')).toMatch(/code 1\..* The end of its stdout:\nno such repo$/);
    expect(await output('no-such-program')).toMatch(/code 127.*\n.*no-such-program.*not found/);
  });

  it('a token or a secret variable that is printed is redacted', async () => {
    const variables = { API_KEY: 'key-12345', REGION: 'europe' };
    const options = { auth: { provider: 'acme' }, variables, allowPrivate: true };
    const print = (then) => output(`echo "$ACME_TOKEN $API_KEY $REGION" ${then}`, options, { token: 'tok-12345' });
    expect(await print('')).toBe('[redacted] [redacted] europe');
    expect(await print('>&2; exit 1')).toMatch(/\n\[redacted\] \[redacted\] europe$/);
  });

  it('a process left in the background neither holds up the result nor survives', async () => {
    const seconds = uniqueSeconds();
    expect(await output(`sleep ${seconds} & echo done`)).toBe('done');
    await eventually(() => commandLinesWith(seconds)).toEqual([]);
  });

  it('endless output is cut, and the program is ended', async () => {
    const word = uniqueSeconds();
    const content = await output(`yes ${word}`, { outputLength: 1_000 });
    const [notice, ...lines] = content.split('\n');
    expect([notice, lines[0], lines.join('\n').length]).toEqual([
      expect.stringMatching(/^\[Cut.*stopped/),
      word,
      1_000,
    ]);
    await eventually(() => commandLinesWith(word)).toEqual([]);
  });

  it('a character that arrives in two writes is whole', async () => {
    expect(await output(String.raw`printf '\342'; sleep 0.05; printf '\202\254 \377'`)).toBe('€ \ufffd');
  });

  it('a program that runs out of time is ended, whatever signals it ignores', async () => {
    const word = uniqueSeconds();
    expect(await output(`trap '' TERM; yes ${word} >&2`, { timeoutMs: 200 })).toContain('within 200 ms');
    await eventually(() => commandLinesWith(word)).toEqual([]);
  });

  // The example cannot tell its own set-up's failure from the program's.
  if (typeof sandbox === 'object') return;

  it('a program that cannot be started may be tried again', async () => {
    const cacheDir = folderOf();
    const source = program({ run: 'true' }, { sandbox, cacheDir });
    await source.open();
    rmSync(cacheDir, { recursive: true });
    const ctx = { signal: new AbortController().signal, idempotencyKey: 'key' };
    await expect([...source][0].internals.execute({}, ctx)).rejects.toBeInstanceOf(NoEffectError);
  });
});

test('a hundred programs run at once, and the next waits for one of them', async () => {
  const folder = folderOf();
  // Each program notes its start, and then waits for a file.
  const run = `echo >> ${folder}/started; until [ -e ${folder}/open ]; do sleep 1; done; echo done`;
  const source = program({ run }, { sandbox: 'none', timeoutMs: 100_000 });
  await source.open();
  const started = () => readFileSync(join(folder, 'started'), 'utf8').length;
  const calls = Array.from({ length: 103 }, () => call(source));

  await eventually(started).toBe(100);
  await sleep(500);
  expect(started()).toBe(100);

  writeFileSync(join(folder, 'open'), '');
  expect(new Set((await Promise.all(calls)).map(({ content }) => content.trim()))).toEqual(new Set(['done']));
});
