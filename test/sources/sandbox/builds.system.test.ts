import { readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { create } from 'tar';
import { describe, expect, test } from 'vitest';
import { pocketTool } from '../../../src/index.js';
import { eventually } from '../../support/eventually.js';
import { launch } from '../../support/processes.js';
import {
  allow,
  call,
  commandLinesWith,
  folderOf,
  get,
  lacksProgram,
  noBubblewrap,
  program,
  serverOf,
  toolFolder,
  uniqueSeconds,
} from './support.js';

const draftsIn = (cacheDir) =>
  readdirSync(join(cacheDir, 'builds')).flatMap((key) => readdirSync(join(cacheDir, 'builds', key)));

describe.skipIf(noBubblewrap)('a build', () => {
  test('runs once for the same files, wherever they are, and again when they change', async () => {
    const { url, requests } = await serverOf(() => String(requests.length));
    const definition = { build: `${get(url)} > built`, run: 'cat built data', files: { data: 'a' } };
    const [cacheDir, folder] = [folderOf(), toolFolder(definition)];
    const result = async (path) => (await call(pocketTool(path, { cacheDir, allow }))).content;
    expect([await result(folder), await result(toolFolder(definition))]).toEqual(['1\na', '1\na']);
    writeFileSync(join(folder, 'data'), 'b');
    expect(await result(folder)).toBe('2\nb');
    expect(readdirSync(folder)).toEqual(['data', 'pocket.json']);
  });

  test('runs again when one of its variables changes, unless that is a secret', async () => {
    const [cacheDir, folder] = [
      folderOf(),
      toolFolder({ build: 'echo $EDITION $INDEX_TOKEN > built', run: 'cat built' }),
    ];
    const result = async (EDITION, INDEX_TOKEN) =>
      (await call(pocketTool(folder, { cacheDir, build: { variables: { EDITION, INDEX_TOKEN } } }))).content;
    const results = [await result('a', 'first'), await result('a', 'second'), await result('b', 'third')];
    expect(results).toEqual(['a first', 'a first', 'b third']);
  });

  test('by two workers at once leaves one, which both use', async () => {
    let release: () => void;
    const both = new Promise((resolve) => {
      release = resolve;
    });
    const { url, requests } = await serverOf(async () => {
      const place = requests.length;
      if (place === 2) release();
      await both;
      return String(place);
    });
    const [cacheDir, folder] = [folderOf(), toolFolder({ build: `${get(url)} > built`, run: 'cat built' })];
    const script = `const [{ pocketTool }, { callTool }] = [await import('pawl'), await import('pawl/testing')];
      console.log((await callTool(...pocketTool(process.argv[1], { cacheDir: process.argv[2], allow: ['127.0.0.1'] }))).content);`;
    const work = () => launch(process.execPath, ['--input-type=module', '-e', script, folder, cacheDir]).exited;
    const [first, second] = await Promise.all([work(), work()]);
    expect([first.output, second.output]).toEqual([expect.stringMatching(/^[12]\n$/), first.output]);
    expect(draftsIn(cacheDir)).toEqual(['ready', expect.stringMatching(/^v-/)]);
  });

  test('has its own variables and mounts, which a call has not, and none of a call’s', async () => {
    const mirror = folderOf({ package: 'from the mirror' });
    const look = `echo "$MIRROR|$REGION|$GITHUB_TOKEN|$(cat ${mirror}/package)"`;
    const options = { variables: { REGION: 'europe' }, build: { variables: { MIRROR: 'm' }, mounts: [mirror] } };
    const source = program(
      { build: `${look} > built`, run: `cat built; ${look}`, auth: { auth_provider: 'github' } },
      options,
    );
    expect((await call(source, {}, { token: 'a-token' })).content).toBe('m|||from the mirror\n|europe|[redacted]|');
  });

  test('that fails says why, without its secrets, and is not cached', async () => {
    const { url, requests } = await serverOf(() => (requests.length === 1 ? 'down' : 'up'));
    const cacheDir = folderOf();
    const build = `echo "Asking $INDEX"; [ "$(${get(url)})" = up ] || exit 7`;
    const source = program(
      { build, run: 'echo ran' },
      { cacheDir, allow, build: { variables: { INDEX: 'https://me:hunter22@mirror.test' } } },
    );
    await expect(source.open()).rejects.toThrow('exited with code 7:\nAsking https://me:[redacted]@mirror.test\n');
    expect(draftsIn(cacheDir)).toEqual([]);
    expect((await call(source)).content).toBe('ran');
  });

  test('that fails names the toolchain that stood in for the image', async () => {
    const source = program({ baseImage: 'node:99', build: 'exit 1', run: 'true' });
    await expect(source.open()).rejects.toThrow(`It used the worker’s ${process.execPath} (${process.version}).`);
  });

  test('says what to do about a cache that cannot be written, or is half deleted', async () => {
    const [folder, cacheDir] = [toolFolder({ run: 'true' }), folderOf({ file: '' })];
    await expect(pocketTool(folder, { cacheDir: join(cacheDir, 'file') }).open()).rejects.toThrow('Set "cacheDir"');
    await pocketTool(folder, { cacheDir }).open();
    const entry = join(cacheDir, 'builds', readdirSync(join(cacheDir, 'builds'))[0]);
    rmSync(realpathSync(join(entry, 'ready')), { recursive: true });
    await expect(pocketTool(folder, { cacheDir }).open()).rejects.toThrow(`Delete ${entry}.`);
  });

  test('that runs out of time is ended', async () => {
    const seconds = uniqueSeconds();
    const source = program({ build: `sleep ${seconds}`, run: 'true' }, { build: { timeoutMs: 100 } });
    await expect(source.open()).rejects.toThrow(/within 100 ms.*"build.timeoutMs"/);
    await eventually(() => commandLinesWith(seconds)).toEqual([]);
  });

  test('that runs out of time is explained by what it had written, less any secret', async () => {
    const build = { timeoutMs: 3_000, variables: { MIRROR_TOKEN: 'hunter2' } };
    const source = program({ build: 'echo "Retrying with $MIRROR_TOKEN"; sleep 600', run: 'true' }, { build });
    await expect(source.open()).rejects.toThrow('within 3000 ms (its stderr ends: Retrying with [redacted])');
  });

  test.skipIf(lacksProgram('dpkg-query'))('that uses apt-get needs the worker to have the packages', async () => {
    const installing = (names) => program({ build: `apt-get update && apt-get install -y ${names}`, run: 'echo ran' });
    expect((await call(installing('coreutils awk'))).content).toBe('ran');
    await expect(installing('coreutils no-such-lib').open()).rejects.toThrow(
      'Install these on the worker: no-such-lib\n',
    );
  });

  test('with npm installs from the registry that it is given', async () => {
    const files = {
      'package/package.json': { name: 'shout', version: '1.0.0' },
      'package/index.js': 'module.exports = (text) => text.toUpperCase();',
    };
    const tarball = await create({ gzip: true, cwd: folderOf(files) }, ['package']).concat();
    const { url } = await serverOf((request) =>
      request.url.endsWith('.tgz')
        ? tarball
        : JSON.stringify({
            name: 'shout',
            versions: { '1.0.0': { name: 'shout', version: '1.0.0', dist: { tarball: `${url}/shout.tgz` } } },
          }),
    );
    const main = `console.log(require('shout')(JSON.parse(require('fs').readFileSync('/dev/stdin')).text));`;
    const source = program(
      {
        language: 'node',
        build: 'npm i',
        run: 'main.js',
        files: { 'main.js': main, 'package.json': { dependencies: { shout: '1' } } },
      },
      { build: { variables: { npm_config_registry: url } } },
    );
    expect(await call(source, { text: 'hé' })).toEqual({ content: 'HÉ', isError: false });
  });

  test.skipIf(lacksProgram('go'))('of a bare Go file gives a program that starts in little memory', async () => {
    const main =
      'package main\nimport "os"\nfunc main() { os.Stdout.WriteString(os.Args[1]); os.Stdout.ReadFrom(os.Stdin) }';
    const source = program({ baseImage: 'golang', run: 'main.go got:', files: { 'main.go': main } }, { memoryMb: 256 });
    expect(await call(source, { a: 1 })).toEqual({ content: 'got:{"a":1}', isError: false });
  });

  test.skipIf(lacksProgram('python3')).each(['bubblewrap', 'none'])(
    'gives Python an environment of its own under %s',
    async (sandbox) => {
      const files = { 'my tool': 'import sys; print(sys.prefix != sys.base_prefix, sys.argv[1], input())' };
      const source = program({ language: 'Python', run: '"my tool" arg', files }, { sandbox });
      expect((await call(source, { a: '€' })).content).toBe('True arg {"a":"€"}');
    },
  );
});
