/** Compiles `src` into `dist` and bundles the workflow, unless `dist` is newer than all that it is made from. */
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { BUNDLE_PATH } from '../src/worker/bundle.js';

const sources = readdirSync('src', { recursive: true, encoding: 'utf8' }).map((path) => join('src', path));
const inputs = [...sources, 'src', 'package.json', 'tsconfig.json', 'tsconfig.build.json', 'scripts/build.ts'];
const builtAtMs = statSync(BUNDLE_PATH, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (inputs.some((path) => statSync(path).mtimeMs >= builtAtMs)) {
  rmSync('dist', { recursive: true, force: true });
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '--project', 'tsconfig.build.json'], { stdio: 'inherit' });
  chmodSync('dist/cli/main.js', 0o755);

  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const workflowsPath = resolve('dist/workflows/index.js');
  const { code } = await bundleWorkflowCode({
    workflowsPath,
    payloadConverterPath: resolve('dist/workflows/payload-converter.js'),
    logger: new DefaultLogger('WARN'),
  });
  writeFileSync(BUNDLE_PATH, code);
}
