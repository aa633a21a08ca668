/** Compiles `src` into `dist` and bundles the page and the workflow, unless `dist` is newer than all its inputs. */
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { PAGE_FOLDER } from '../src/server/page/files.js';
import { BUNDLE_PATH, ENCRYPTING_BUNDLE_PATH } from '../src/worker/bundle.js';

const PAGE_SOURCE = 'src/server/page/app';
const PAGE_LIBRARIES = ['preact', 'eventsource-parser'];

const sources = readdirSync('src', { recursive: true, encoding: 'utf8' }).map((path) => join('src', path));
const inputs = [...sources, 'src', 'package.json', 'tsconfig.json', 'tsconfig.build.json', 'scripts/build.ts'];
const builtAtMs = statSync(BUNDLE_PATH, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (inputs.some((path) => statSync(path).mtimeMs >= builtAtMs)) {
  rmSync('dist', { recursive: true, force: true });
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '--project', 'tsconfig.build.json'], { stdio: 'inherit' });
  chmodSync('dist/cli/main.js', 0o755);
  await bundlePage();
  await bundleWorkflow(ENCRYPTING_BUNDLE_PATH, resolve('dist/storage/failure-converter.cjs'));
  // This comes last, as its file's time stands for the whole build.
  await bundleWorkflow(BUNDLE_PATH);
}

async function bundlePage(): Promise<void> {
  const { build } = await import('esbuild');
  const licences = PAGE_LIBRARIES.map(
    (name) => `/*! ${name}\n${readFileSync(`node_modules/${name}/LICENSE`, 'utf8')}*/`,
  );
  await build({
    entryPoints: ['index.html', 'icon.svg', 'main.tsx', 'main.css'].map((name) => join(PAGE_SOURCE, name)),
    outdir: PAGE_FOLDER,
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome111', 'firefox121', 'safari16.4'],
    footer: { js: licences.join('\n') },
  });
}

async function bundleWorkflow(path: string, failureConverterPath?: string): Promise<void> {
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const workflowsPath = resolve('dist/workflows/run.js');
  const { code } = await bundleWorkflowCode({
    workflowsPath,
    payloadConverterPath: resolve('dist/workflows/payload-converter.js'),
    failureConverterPath,
    logger: new DefaultLogger('WARN'),
  });
  writeFileSync(path, code);
}
