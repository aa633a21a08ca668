import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect } from 'vitest';
import { connect } from '../../src/client/index.js';
import { eventually } from '../support/eventually.js';
import { type Bench, test } from '../support/harness.js';
import { freePort } from '../support/ports.js';
import { launch, launchScript } from '../support/processes.js';
import { userProject } from './project.js';

/** A folder with this project's manifest and packages, for the licence audit to work in. */
async function auditedProject(bench: Bench) {
  const cwd = await bench.tempDir();
  cpSync('package.json', join(cwd, 'package.json'));
  symlinkSync(resolve('node_modules'), join(cwd, 'node_modules'));
  return cwd;
}

test('the demo audits real files, approves for want of a terminal, and exits 0', async ({ bench }) => {
  const cwd = await auditedProject(bench);

  const { code, stdout } = await launchScript(resolve('examples/licence-audit/main.ts'), { cwd }).exited;

  expect(stdout).toMatch(
    /scripted model.*http:\/\/127\.0\.0\.1:\d+\/namespaces.*makes \d\d calls.*No terminal.*completed/s,
  );
  expect(readFileSync(join(cwd, '.pawl/licences.md'), 'utf8')).toContain('| @temporalio/worker | 1.28.0 | MIT |');
  expect(code).toBe(0);
});

test('worker.ts and client.ts run side by side, on the provider in the environment', async ({ bench }) => {
  const provider = await bench.provider(({ step }) =>
    step ? { text: 'Saved \u001b[2J.' } : { calls: [{ name: 'write_report', input: { markdown: 'All MIT.' } }] },
  );
  const options = {
    cwd: await auditedProject(bench),
    env: { TEMPORAL_ADDRESS: bench.settings.address, ...provider.env('responses') },
  };
  const worker = launchScript(resolve('worker.ts'), options);
  bench.cleanups.push(worker.end);
  await worker.printed(/mock-model.*is polling/s);

  expect(await launchScript(resolve('client.ts'), options).exited).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('completed: Saved  [2J.'),
  });
  expect((await worker.end('SIGINT')).code).toBe(0);
});

test('pawl dev serves the config’s agents with a store, and Ctrl-C stops it and its server', async ({ bench }) => {
  const pawlCli = await userProject(bench, 'module', 'export const agents = [greeter];');
  const dev = pawlCli('dev', '--port', `${await freePort()}`);
  const [, address, uiUrl] = await dev.printed(/Temporal is at (\S+), and its UI at (\S+).*polling "pawl"/s);
  const pawl = await connect({ address });
  bench.cleanups.push(pawl.close);

  expect((await (await pawl.start('greeter', { input: 'Hi.' })).result()).text).toBe('Hello.');

  // This is too large for a client that has not found the store.
  expect((await (await pawl.start('greeter', { input: 'x'.repeat(3_000_000) })).result()).text).toBe('Hello.');

  const { code, output } = await dev.end('SIGINT');
  expect([code, output.match(/.*(WARN|ERROR).*/g)]).toEqual([0, null]);
  await expect(fetch(uiUrl)).rejects.toThrow();
});

test('the dev server does not outlive a process that is killed', async ({ bench }) => {
  const pawlCli = await userProject(bench, 'module', 'export const agents = [greeter];');
  const dev = pawlCli('dev', '--port', `${await freePort()}`);
  const [, uiUrl] = await dev.printed(/its UI at (\S+)\n/);

  await dev.end('SIGKILL');

  await eventually(() => fetch(uiUrl).catch(() => 'gone')).toBe('gone');
});

test('pawl worker reads the config of a CommonJS project, and stops on SIGTERM', async ({ bench }) => {
  const pawlCli = await userProject(
    bench,
    'commonjs',
    `export default { agents: [greeter], ...${JSON.stringify(bench.settings)} };`,
  );
  const worker = pawlCli('worker');
  await worker.printed(/is polling/);

  expect((await (await bench.pawl.start('greeter', { input: 'Hi.' })).result()).text).toBe('Hello.');
  expect((await worker.end('SIGTERM')).code).toBe(0);
});

test.for([
  [['--config', 'gone.ts'], '', /^pawl: There is no .*gone\.ts\. Create it/],
  [[], 'export default [greeter];', /^pawl: .*exports no agents/],
  [[], 'export default { agents: [greeter], taskqueue: "x" };', /^pawl: .*"taskqueue" is not one of the fields/],
  [[], 'export default {', /^pawl: Cannot load .*pawl\.config\.ts:\d+/s],
])('a bad config is named, with exit code 1: %$', async ([args, config, message], { bench }) => {
  const pawlCli = await userProject(bench, 'module', config);
  expect(await pawlCli('worker', ...args).exited).toMatchObject({ code: 1, output: expect.stringMatching(message) });
});

test('the client loads no native code, provider SDK or tool code', async () => {
  const script = `
    import { createRequire, register } from 'node:module';
    register('data:text/javascript,import { writeSync } from "node:fs"; export const load = (url, context, next) => (writeSync(1, url + "\\\\n"), next(url, context));');
    await import('pawl/client');
    console.log(Object.keys(createRequire(import.meta.url).cache).join('\\n'));`;
  const { stdout } = await launch(process.execPath, ['--input-type=module', '--eval', script]).exited;

  expect(stdout).toMatch(/dist\/client\/run\.js.*@grpc/s);
  expect(stdout.match(/.*(core-bridge|openai|anthropic|\/zod\/|\/ajv|dist\/(tools|models|activities)).*/g)).toBeNull();
});
