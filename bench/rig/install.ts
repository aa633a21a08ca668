import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

const FOLDER = new URL('../ai-sdk/', import.meta.url);

const modifiedAtMs = (path: string): number => statSync(new URL(path, FOLDER), { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Installs the `@temporalio/ai-sdk` contender's packages, unless npm has done so since its lockfile changed. */
export function installAiSdk(): void {
  if (modifiedAtMs('node_modules/.package-lock.json') > modifiedAtMs('package-lock.json')) return;
  console.error('Installing bench/ai-sdk.');
  execSync('npm ci --ignore-scripts --no-audit --no-fund --loglevel=error', { cwd: FOLDER, stdio: ['ignore', 2, 2] });
}
