import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect } from 'vitest';
import { connect } from '../../src/client/index.js';
import { eventually } from '../support/eventually.js';
import { type Bench, test } from '../support/harness.js';
import { freePort } from '../support/ports.js';
import { launchScript } from '../support/processes.js';
import { commandLine } from './command-line.js';
import { pawlIn, userProject } from './project.js';

const KEY = 'k'.repeat(40);

/** Stands in for `npm install`, which the tests of the package run. */
function install(cwd: string) {
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(resolve('.'), join(cwd, 'node_modules/pawl'));
  symlinkSync(resolve('node_modules/zod'), join(cwd, 'node_modules/zod'));
}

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

test('pawl init keeps an existing project’s files, and pawl dev serves its agent over HTTP', async ({ bench }) => {
  const cwd = await bench.tempDir();
  const own = { 'package.json': '{ "name": "shop" }', '.gitignore': 'mine' };
  for (const [name, text] of Object.entries(own)) writeFileSync(join(cwd, name), text);
  const provider = await bench.provider(() => ({ calls: [{ name: 'refund', input: { orderId: 'B2', cents: 5 } }] }));
  const pawl = pawlIn(bench, cwd, provider.env('responses'));

  const { stdout } = await pawl('init').exited;

  expect(stdout).toMatch(/Kept your \.gitignore\. It should list \.pawl.*npm install \.\/vendor\/pawl-/s);
  for (const [name, text] of Object.entries(own)) expect(readFileSync(join(cwd, name), 'utf8')).toBe(text);
  install(cwd);
  const dev = pawl('dev', '--port', `${await freePort()}`);
  const [, uiUrl, url] = await dev.printed(/its UI at (\S+).*page are at (\S+).*polling/s);
  const get = async (path) => (await fetch(new URL(path, url))).json();
  const post = { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"input":"Hi."}' };

  await fetch(new URL('/v1/runs', url), post);

  // Only the model that the environment names would ask for five cents.
  await eventually(() => get('/v1/pending')).toMatchObject({ pauses: [{ tool: 'refund', input: { cents: 5 } }] });
  expect(await get('/v1/me')).toMatchObject({ temporalUiUrl: uiUrl });
  expect((await dev.end('SIGINT')).code).toBe(0);
});

test('the worker’s log escapes the control characters in an error', async ({ bench }) => {
  const config = `const model = scriptedModel(() => { throw new Error('Bad\\u001b[2J'); });
    export default { agents: [agent({ name: 'faulty', model })], ...${JSON.stringify(bench.settings)} };`;
  const worker = (await userProject(bench, 'module', config))('worker', '--log-format', 'text');
  await bench.pawl.start('faulty', { input: 'Go.' });

  await worker.printed(/Activity failed.*Bad\\u001b\[2J/s);

  expect((await worker.end()).output).not.toContain('\u001b[2J');
});

test('pawl serve takes keys from a file and agents from the config, and stops on SIGTERM mid-stream', async ({
  bench,
}) => {
  const { cwd, start } = await commandLine(bench);
  install(cwd);
  const config = "import { agent } from 'pawl'; export const agents = [agent({ name: 'greeter' })];";
  writeFileSync(join(cwd, 'agents.mts'), config);
  writeFileSync(join(cwd, 'keys.json'), `\ufeff[\r\n// Ours\r\n{ "key": "${KEY}", "role": "caller" },\r\n]`);
  const flags = ['--keys-file', 'keys.json', '--config', 'agents.mts', '--temporal-ui-url', 'http://127.0.0.1:1'];
  const server = start('serve', '--port', '0', ...flags);
  const [, url] = await server.printed(/are at (\S+)\n/);
  const headers = { authorization: `Bearer ${KEY}`, 'content-type': 'application/json' };
  const get = (path) => fetch(new URL(path, url), { headers });

  expect((await fetch(new URL('/v1/me', url))).status).toBe(401);
  expect(await (await get('/v1/me')).json()).toMatchObject({ role: 'caller', temporalUiUrl: 'http://127.0.0.1:1' });
  const run = await (
    await fetch(new URL('/v1/runs', url), { method: 'POST', headers, body: '{"input":"Hi."}' })
  ).json();
  expect(await bench.pawl.get(run.id).info()).toMatchObject({ agent: 'greeter' });
  expect((await get(`/v1/runs/${run.id}/events`)).status).toBe(200);
  expect((await server.end('SIGTERM')).code).toBe(0);
});

test('pawl worker refuses a server that is not on loopback, until the config says store: false', async ({ bench }) => {
  // This is no loopback address, but the system takes it for this machine, so that the test's own server answers.
  const settings = { ...bench.settings, address: bench.settings.address.replace('127.0.0.1', '0.0.0.0') };
  const projectWith = (more) =>
    userProject(
      bench,
      'module',
      `export default { agents: [agent({ name: 'a', model: scriptedModel([]) })], ...${JSON.stringify({ ...settings, ...more })} };`,
    );
  expect(await (await projectWith({}))('worker').exited).toMatchObject({
    code: 1,
    output: expect.stringMatching(
      /on loopback.*retention.*"store", or set PAWL_STORE.*"store: false".*PAWL_STORE=false/,
    ),
  });
  await (await projectWith({ store: false }))('worker').printed(/is polling/);
});
