import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { unshareSandbox } from '../../../examples/extending/sandbox.js';
import { bubblewrap } from '../../../src/sources/sandbox/isolation/bubblewrap.js';
import { calling, contentsOf, test } from '../../support/harness.js';
import { call, folderOf, get, lacksProgram, noBubblewrap, outputOf, program, serverOf } from './support.js';

const sandbox = unshareSandbox();

describe.skipIf(lacksProgram('unshare'))('the example’s sandbox', () => {
  test('builds a program, and runs it for an agent', async ({ bench }) => {
    const main = `const { text } = JSON.parse(require('fs').readFileSync('/dev/stdin'));
      console.log(require('fs').readFileSync('unit', 'utf8'), text.split(' ').length);`;
    const tools = [program({ build: 'printf words: > unit', run: 'main.js', files: { 'main.js': main } }, { sandbox })];
    const run = await bench.start({ tools, script: [calling(['program', { text: 'one two three' }]), '.'] });
    expect(await contentsOf(run)).toEqual(['words: 3']);
  });

  test('shows only what is mounted, and lets a call write only to its own scratch folder', async () => {
    const [hidden, mounted] = [folderOf({ file: 'hidden' }), folderOf({ file: 'mounted' })];
    const run = `cat ${hidden}/file ${mounted}/file; echo; grep CapEff /proc/self/status; ls /tmp/x
      for at in . /env / /usr/bin ${mounted} "$HOME"; do touch $at/x && echo $at; done`;
    const source = program({ run }, { sandbox, mounts: [mounted] });
    for (const _ of [1, 2]) expect((await call(source)).content).toMatch(/^mounted\nCapEff:\s0+\n\/tmp$/);
    expect(existsSync(join(mounted, 'x'))).toBe(false);
    expect(await outputOf('head -c 2000000 /dev/zero > /tmp/x', { sandbox, scratchMb: 1 })).toContain('No space left');
  });

  test('gives a call or a build the network only with allowPrivate', async () => {
    const { url, requests } = await serverOf();
    expect(await outputOf(get(url), { sandbox })).toContain('It has not been granted the network');
    const build = (options) => call(program({ build: `${get(url)} > got`, run: 'cat got' }, { sandbox, ...options }));
    await expect(build()).rejects.toThrow('It had no network, as its sandbox cannot guard one');
    expect(requests).toEqual([]);
    expect(await outputOf(get(url), { sandbox, network: true, allowPrivate: true })).toBe('reached');
    expect((await build({ allowPrivate: true })).content).toBe('reached');
  });
});

test.skipIf(noBubblewrap)('bubblewrap works as a user’s sandbox, and passes the trial of one', async () => {
  const { url } = await serverOf();
  const options = { sandbox: bubblewrap(), allow: ['127.0.0.1'] };
  expect(await outputOf(get(url), options)).toContain('It has not been granted the network');
  expect(await outputOf(get(url), { ...options, network: true })).toBe('reached');
});
