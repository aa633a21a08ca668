import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { test } from '../support/harness.js';
import { launch } from '../support/processes.js';
import { pawlIn, userProject } from './project.js';

test.concurrent('--version prints the package’s', async ({ bench }) => {
  const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect(await pawlIn(bench, '.')('--version').exited).toMatchObject({ code: 0, stdout: `${version}\n` });
});

test.concurrent('pawl init makes a project that depends on an archive of this copy', async ({ bench }) => {
  const parent = await bench.tempDir();
  const cwd = join(parent, 'My Shop');
  expect((await pawlIn(bench, parent)('init', 'My Shop').exited).stdout).toContain("cd 'My Shop'\n  npm install\n");
  const { name, dependencies } = JSON.parse(readFileSync(join(cwd, 'package.json'), 'utf8'));
  expect([name, existsSync(join(cwd, /^file:(.*)/.exec(dependencies.pawl)[1]))]).toEqual(['my-shop', true]);
});

test.concurrent.for([
  [['--config', 'gone.ts'], '', /^pawl: There is no .*gone\.ts\. Create it/],
  [[], 'export default [greeter];', /^pawl: .*exports no agents/],
  [[], 'export default { agents: [greeter], taskqueue: "x" };', /^pawl: .*"taskqueue" is not one of the fields/],
  [[], 'export default {', /^pawl: Cannot load .*pawl\.config\.ts:\d+/s],
])('a bad config is named, with exit code 1: %$', async ([args, config, message], { bench }) => {
  const pawlCli = await userProject(bench, 'module', config);
  expect(await pawlCli('worker', ...args).exited).toMatchObject({ code: 1, output: expect.stringMatching(message) });
});

test.concurrent('the client loads no native code, provider SDK or tool code', async () => {
  const script = `
    import { createRequire, register } from 'node:module';
    register('data:text/javascript,import { writeSync } from "node:fs"; export const load = (url, context, next) => (writeSync(1, url + "\\\\n"), next(url, context));');
    await import('pawl/client');
    console.log(Object.keys(createRequire(import.meta.url).cache).join('\\n'));`;
  const { stdout } = await launch(process.execPath, ['--input-type=module', '--eval', script]).exited;

  expect(stdout).toMatch(/dist\/client\/run\.js.*@grpc/s);
  expect(stdout.match(/.*(core-bridge|openai|anthropic|\/zod\/|\/ajv|dist\/(tools|models|activities)).*/g)).toBeNull();
});
