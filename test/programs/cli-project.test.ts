import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import { type Bench, test } from '../support/harness.js';
import { freePort } from '../support/ports.js';
import { launch } from '../support/processes.js';
import { CLI, commandLine } from './command-line.js';
import { userProject } from './project.js';

const KEY = 'k'.repeat(40);

function pawlIn(bench: Bench, cwd: string, env = {}) {
  return (...args: string[]) => {
    const cli = launch(process.execPath, [CLI, ...args], { cwd, env });
    bench.cleanups.push(cli.end);
    return cli;
  };
}

/** Stands in for `npm install`, which the tests of the package run. */
function install(cwd: string) {
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(resolve('.'), join(cwd, 'node_modules/pawl'));
  symlinkSync(resolve('node_modules/zod'), join(cwd, 'node_modules/zod'));
}

test('--version prints the package’s', async ({ bench }) => {
  const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect(await pawlIn(bench, '.')('--version').exited).toMatchObject({ code: 0, stdout: `${version}\n` });
});

describe.concurrent('pawl init', () => {
  test('makes a project that depends on an archive of this copy', async ({ bench }) => {
    const parent = await bench.tempDir();
    const cwd = join(parent, 'My Shop');
    expect((await pawlIn(bench, parent)('init', 'My Shop').exited).stdout).toContain("cd 'My Shop'\n  npm install\n");
    const { name, dependencies } = JSON.parse(readFileSync(join(cwd, 'package.json'), 'utf8'));
    expect([name, existsSync(join(cwd, /^file:(.*)/.exec(dependencies.pawl)[1]))]).toEqual(['my-shop', true]);
  });

  test('keeps an existing project’s files, and pawl dev serves its agent over HTTP', async ({ bench }) => {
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
});

test('the worker’s log escapes the control characters in an error', async ({ bench }) => {
  const config = `const model = scriptedModel(() => { throw new Error('Bad\\u001b[2J'); });
    export default { agents: [agent({ name: 'faulty', model })], ...${JSON.stringify(bench.settings)} };`;
  const worker = (await userProject(bench, 'module', config))('worker', '--log-format', 'text');
  await bench.pawl.start('faulty', { input: 'Go.' });

  await worker.printed(/Activity failed.*Bad\\u001b\[2J/s);

  expect((await worker.end()).output).not.toContain('\u001b[2J');
});

describe.concurrent('pawl serve', () => {
  test('takes keys from a file and agents from the config, and stops on SIGTERM mid-stream', async ({ bench }) => {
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
});
