import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { connect } from '../../src/client/index.js';
import { startDevServer } from '../../src/worker/index.js';
import { findTemporalCli } from '../../src/worker/temporal-cli.js';
import { test } from '../support/harness.js';
import { freePort } from '../support/ports.js';

test('a port that is taken is an error, unless a Temporal server has it and may be reused', async ({ bench }) => {
  const { address, shutdown } = await startDevServer({ port: 0, dbFile: join(await bench.tempDir(), 'db') });
  bench.cleanups.push(shutdown);
  const port = Number(address.split(':')[1]);
  await expect(startDevServer({ port })).rejects.toThrow(`Port ${port} is in use`);

  await (await startDevServer({ port, reuse: true })).shutdown();

  const pawl = await connect({ address });
  bench.cleanups.push(pawl.close);
  expect((await pawl.start('tester', { input: 'Still there?' })).created).toBe(true);
});

test('a damaged database file is named', async ({ bench }) => {
  const dbFile = join(await bench.tempDir(), 'temporal.db');
  await writeFile(dbFile, 'This is not a database. '.repeat(100));
  await expect(startDevServer({ port: 0, dbFile })).rejects.toThrow(
    new RegExp(`did not start on ${dbFile}.*not a database`),
  );
});

test('a server that crashes as it starts is tried once more, and the cause is told before its stack', async ({
  bench,
}) => {
  const folder = await bench.tempDir();
  const script = `#!/bin/sh\necho >> ${folder}/starts; echo 'panic: address already in use'; seq 2000; exit 2`;
  await writeFile(join(folder, 'temporal'), script, { mode: 0o755 });
  vi.stubEnv('PAWL_TEMPORAL_CLI', join(folder, 'temporal'));
  bench.cleanups.push(vi.unstubAllEnvs);

  const options = { port: await freePort(), dbFile: join(folder, 'temporal.db') };
  await expect(startDevServer(options)).rejects.toThrow('address already in use');
  expect(await readFile(join(folder, 'starts'), 'utf8')).toBe('\n\n');
});

test('the CLI is looked for in the variable, on the PATH and in the cache, and then installed', async ({ bench }) => {
  const [bin, cache] = [await bench.tempDir(), await bench.tempDir()];
  async function program(folder, name = 'temporal') {
    await writeFile(join(folder, name), '', { mode: 0o755 });
    return join(folder, name);
  }
  const broken = () => Promise.reject(new Error('offline'));
  const find = (installers, env = {}) => findTemporalCli({ env: { PATH: bin, ...env }, cache, installers });

  await expect(find({ mirror: broken })).rejects.toThrow(/mirror: offline.*brew install temporal/);
  expect(await find({ mirror: broken, other: program })).toBe(join(cache, 'temporal'));
  expect(await readdir(cache)).toEqual(['temporal']);
  expect(await find({})).toBe(join(cache, 'temporal'));
  const [onPath, named] = [await program(bin), await program(bin, 'mine')];
  expect([await find({}), await find({}, { PAWL_TEMPORAL_CLI: named })]).toEqual([onPath, named]);
  await expect(find({}, { PAWL_TEMPORAL_CLI: join(bin, 'gone') })).rejects.toThrow('which is not a program');
});
