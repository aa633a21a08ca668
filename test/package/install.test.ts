import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { blocksOf, TSC_FLAGS } from '../support/markdown.js';

const sources = {
  'npm pack': (cwd) => {
    const packed = execFileSync('npm', ['pack', '--silent', '--pack-destination', cwd], { encoding: 'utf8' });
    return join(cwd, packed.trim());
  },
  // This installs what is committed.
  'a git URL': () => `git+${pathToFileURL(resolve('.'))}`,
};

test.for(Object.keys(sources))('installed from %s, the README’s example runs and type-checks', (source) => {
  const cwd = mkdtempSync(join(tmpdir(), 'pawl-user-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const env = { ...process.env, FORCE_COLOR: '0' };
  const run = (command, ...args) => execFileSync(command, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });
  const { typescript } = JSON.parse(readFileSync('package.json', 'utf8')).devDependencies;
  run('npm', 'init', '--yes');
  run('npm', 'install', '--prefer-offline', '--no-audit', sources[source](cwd), `typescript@${typescript}`);
  writeFileSync(join(cwd, 'refund.mts'), blocksOf('README.md', 'ts')[0]);

  expect(run('npx', '--no', 'tsx', 'refund.mts')).toBe(blocksOf('README.md', 'text')[0]);
  expect(run('npx', '--no', '--', 'tsc', ...TSC_FLAGS, 'refund.mts')).toBe('');
  expect(run('npx', '--no', '--', 'pawl', '--help')).toContain('worker');
});
