import { randomUUID } from 'node:crypto';
import { chmodSync, existsSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { pocketTool } from '../../../src/index.js';
import { eventually } from '../../support/eventually.js';
import { launch } from '../../support/processes.js';
import {
  allow,
  call,
  commandLinesWith,
  folderOf,
  get,
  noBubblewrap,
  outputOf,
  program,
  serverOf,
  toolFolder,
  uniqueSeconds,
} from './support.js';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

const auth = { auth_provider: 'github' };

describe.skipIf(noBubblewrap)('in the sandbox', () => {
  test('a planted file cannot be read, by its path or through a link, unless it is mounted', async () => {
    const planted = join(folderOf({ 'planted.txt': 'the secret' }), 'planted.txt');
    const folder = toolFolder({ run: 'cat "$PLANTED" || cat link', variables: { PLANTED: planted } });
    symlinkSync(planted, join(folder, 'link'));
    const read = (options) => call(pocketTool(folder, { cacheDir: folderOf(), ...options }));
    expect(await read()).toEqual({
      isError: true,
      content: expect.stringMatching(/planted.txt: No such.*\n.*link: No such/),
    });
    expect((await read({ mounts: [planted] })).content).toBe('the secret');
    expect((await read({ sandbox: 'none' })).content).toBe('the secret');
  });

  test('a worker that is deployed among the system’s files is hidden too', async () => {
    const run = 'ls -A /usr/share/doc | wc -l';
    expect(await outputOf(run)).not.toBe('0');
    const source = program({ run });
    vi.spyOn(process, 'cwd').mockReturnValue('/usr/share/doc');
    expect((await call(source)).content).toBe('0');
  });

  test('neither a call nor a build sees a planted variable or the worker’s processes', async () => {
    vi.stubEnv('PLANTED', 'the secret');
    const look = 'env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline';
    const { content } = await call(program({ build: `(${look}) > seen; true`, run: `cat seen; ${look}; true` }));
    expect(content).toContain('PAWL_IDEMPOTENCY_KEY=');
    expect(content).not.toMatch(/the secret|vitest/);
  });

  test('an allowed server is reached only with auth, or a grant of the network', async () => {
    const { url, requests } = await serverOf();
    const reach = (manifest, options) =>
      call(program({ run: get(url), ...manifest }, { allow, ...options }), {}, { token: 'a-token' });
    const refused = { isError: true, content: expect.stringMatching(/not been granted the network.*\nECONNREFUSED/) };
    expect([await reach(), await reach({ auth }, { network: false })]).toEqual([refused, refused]);
    expect(requests).toEqual([]);
    expect(await reach({ auth })).toEqual({ isError: false, content: 'reached' });
    expect(await reach({}, { network: true })).toEqual({ isError: false, content: 'reached' });
  });

  test('with no network, a program has a localhost of its own', async () => {
    expect(
      await outputOf(`node -e 'dns.promises.lookup("localhost").then((found) => console.log(found.address))'`),
    ).toBe('127.0.0.1');
  });

  test('an error that is not the network’s is not blamed on it', async () => {
    expect(await outputOf('echo ModuleNotFoundError >&2; exit 1')).toBe(
      'The program exited with code 1. The end of its stderr:\nModuleNotFoundError',
    );
  });

  test('only the scratch folder can be written, and no call sees another’s', async () => {
    const mounted = folderOf();
    const run = `ls /tmp/x; for at in . /env / /dev /usr/bin ${mounted} "$HOME"; do touch $at/x && echo $at; done`;
    const source = program({ run }, { mounts: [mounted] });
    expect([(await call(source)).content, (await call(source)).content]).toEqual(['/tmp', '/tmp']);
  });

  test('a program has no capabilities, and a limit on its processes', async () => {
    const seen = await outputOf('grep CapEff /proc/self/status; grep processes /proc/self/limits; id -un');
    expect(seen).toMatch(/^CapEff:\s0+\nMax processes +1024 +1024 .*\ntool$/);
  });

  test('a build cannot read or write outside its folders', async () => {
    const outside = folderOf({ planted: 'the secret' });
    const build = `cat ${outside}/planted > seen 2>&1; mkdir -p ${outside} && touch ${outside}/left`;
    expect((await call(program({ build, run: 'cat seen' }))).content).toContain('No such file');
    expect(existsSync(join(outside, 'left'))).toBe(false);
  });

  test('memory and the scratch folder are bounded', async () => {
    const allocate = (mb) => outputOf(`node -p 'Buffer.alloc(${mb} * 2 ** 20).length / 2 ** 20'`, { memoryMb: 800 });
    expect([await allocate(20), await allocate(850)]).toEqual(['20', expect.stringContaining('allocation failed')]);
    for (const folder of ['/tmp', '/dev/shm']) {
      expect(await outputOf(`head -c 2000000 /dev/zero > ${folder}/x`, { scratchMb: 1 })).toContain('No space left');
    }
  });

  test('the token is on no command line while the program runs', async () => {
    const token = randomUUID();
    const { url } = await serverOf(() => JSON.stringify([commandLinesWith(token), commandLinesWith(url).length > 0]));
    const run = `[ -n "$GITHUB_TOKEN" ] && ${get(url)}`;
    expect((await call(program({ run, auth }, { allow }), {}, { token })).content).toBe('[[],true]');
  });

  test('a file that the worker was started with is not open in a program', async () => {
    const script = `const [{ pocketTool }, { callTool }] = [await import('pawl'), await import('pawl/testing')];
      console.log((await callTool(...pocketTool(process.argv[1], { cacheDir: process.argv[2] }))).content);`;
    const planted = join(folderOf({ planted: '' }), 'planted');
    const folders = [toolFolder({ run: 'ls -l /proc/self/fd | grep -c planted; true' }), folderOf()];
    const worker = [process.execPath, '--input-type=module', '-e', script, ...folders];
    expect((await launch('bash', ['-c', 'exec "$@" 77<"$0"', planted, ...worker]).exited).output).toBe('0\n');
  });

  test('a program does not outlive a worker that is killed', async () => {
    const seconds = uniqueSeconds();
    const script = `const [{ pocketTool }, { callTool }] = [await import('pawl'), await import('pawl/testing')];
      await callTool(...pocketTool(process.argv[1], { cacheDir: process.argv[2] }));`;
    const args = ['--input-type=module', '-e', script, toolFolder({ run: `sleep ${seconds}` }), folderOf()];
    const worker = launch(process.execPath, args, { cwd: resolve('.') });
    await eventually(() => commandLinesWith(`sleep\0${seconds}`)).toHaveLength(1);
    await worker.end();
    await eventually(() => commandLinesWith(seconds)).toEqual([]);
  });
});

describe('with no sandbox to be had, opening says what to do', () => {
  test('on macOS', async () => {
    vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
    await expect(program({ run: 'true' }).open()).rejects.toThrow(/needs Linux.*\{ sandbox: 'none' \}/);
    expect(await outputOf('echo ran', { sandbox: 'none' })).toBe('ran');
  });

  test.runIf(process.platform === 'linux')('where bubblewrap is missing, or may not make namespaces', async () => {
    const source = program({ run: 'true' });
    vi.stubEnv('PATH', folderOf());
    await expect(source.open()).rejects.toThrow('apt-get install bubblewrap');
    const bin = folderOf({ bwrap: '#!/bin/sh\necho "No permissions to create new namespace" >&2; exit 1' });
    chmodSync(join(bin, 'bwrap'), 0o755);
    vi.stubEnv('PATH', bin);
    await expect(source.open()).rejects.toThrow(/No permissions to create.*user namespaces/);
  });
});
