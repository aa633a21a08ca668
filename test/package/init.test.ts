import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../support/ports.js';
import { launch } from '../support/processes.js';

const INSTALL = ['install', '--prefer-offline', '--no-audit'];
const CLEAN_UP_MS = 120_000;

async function succeed(cwd: string, command: string, ...args: string[]): Promise<string> {
  const { code, stdout, output } = await launch(command, args, { cwd }).exited;
  expect(code, output).toBe(0);
  return stdout.trim();
}

test('init from the packed package gives a project that installs, type-checks and completes a run', async () => {
  const [tools, project] = ['tools', 'project'].map((name) => mkdtempSync(join(tmpdir(), `pawl-${name}-`)));
  onTestFinished(() => {
    for (const folder of [tools, project]) rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
  }, CLEAN_UP_MS);
  const packed = await succeed('.', 'npm', 'pack', '--silent', '--pack-destination', tools);
  await succeed(tools, 'npm', 'init', '--yes');
  await succeed(tools, 'npm', ...INSTALL, `./${packed}`);

  await succeed(tools, 'npx', '--no', 'pawl', 'init', project);
  // The project must outlive the copy that made it.
  rmSync(tools, { recursive: true });
  await succeed(project, 'npm', ...INSTALL);
  await succeed(project, 'npm', 'run', 'typecheck');

  const pawl = join(project, 'node_modules/.bin/pawl');
  const dev = launch(pawl, ['dev', '--port', `${await freePort()}`], { cwd: project });
  onTestFinished(async () => void (await dev.end('SIGINT')), CLEAN_UP_MS);
  const [, address] = await dev.printed(/Temporal is at (\S+),.*polling/s);
  const run = ['run', 'Please refund order A1', '--id', 'first', '--address', address];
  expect((await launch(pawl, run, { cwd: project }).exited).code).toBe(4);
  await succeed(project, pawl, 'approve', 'first', '--address', address);
  expect(await succeed(project, pawl, ...run)).toBe('Done. Refunded 12900 cents on order A1.');
});
