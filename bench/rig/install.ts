import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

/** Installs the packages of a folder in `bench`, unless npm has done so since its lockfile changed. */
export function install(name: 'ai-sdk' | 'github'): void {
  const cwd = new URL(`../${name}/`, import.meta.url);
  const modifiedAtMs = (path: string): number => statSync(new URL(path, cwd), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (modifiedAtMs('node_modules/.package-lock.json') > modifiedAtMs('package-lock.json')) return;
  console.error(`Installing bench/${name}.`);
  execSync('npm ci --ignore-scripts --no-audit --no-fund --loglevel=error', { cwd, stdio: ['ignore', 2, 2] });
}
