import { execFileSync } from 'node:child_process';
import { appendFileSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { blocksOf, TSC_FLAGS } from '../support/markdown.js';
import { lacksValkey, startValkey } from '../support/valkey.js';

const sources = {
  'npm pack': (cwd) => {
    const packed = execFileSync('npm', ['pack', '--silent', '--pack-destination', cwd], { encoding: 'utf8' });
    return join(cwd, packed.trim());
  },
  // This installs what is committed.
  'a git URL': () => `git+${pathToFileURL(resolve('.'))}`,
};

const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

/** An empty project that then installs Pawl, TypeScript and these other packages, at the versions that Pawl uses. */
function projectWith(source: string, others: string[] = []) {
  const cwd = mkdtempSync(join(tmpdir(), 'pawl-user-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const env = { ...process.env, FORCE_COLOR: '0' };
  const run = (command, ...args) => execFileSync(command, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });
  const packages = ['typescript', ...others].map((name) => `${name}@${dependencies[name] ?? devDependencies[name]}`);
  run('npm', 'init', '--yes');
  run('npm', 'install', '--prefer-offline', '--no-audit', sources[source](cwd), ...packages);
  return { cwd, run };
}

test.for(Object.keys(sources))('installed from %s, the README’s example runs and type-checks', (source) => {
  const { cwd, run } = projectWith(source);
  writeFileSync(join(cwd, 'refund.mts'), blocksOf('README.md', 'ts')[0]);

  expect(run('npx', '--no', 'tsx', 'refund.mts')).toBe(blocksOf('README.md', 'text')[0]);
  expect(run('npx', '--no', '--', 'tsc', ...TSC_FLAGS, 'refund.mts')).toBe('');
  expect(run('npx', '--no', '--', 'pawl', '--help')).toContain('worker');
});

test.skipIf(lacksValkey)(
  'the model, source, store and sandbox of Extending serve one run in another project',
  async () => {
    const { cwd, run } = projectWith('npm pack', ['@redis/client']);
    run('npm', 'pkg', 'set', 'type=module');
    const names = ['model.ts', 'source.ts', 'store.ts', 'sandbox.ts'];
    for (const [n, code] of blocksOf('docs/extending.md', 'ts').slice(1).entries())
      writeFileSync(join(cwd, names[n]), code);
    cpSync('test/package/extending.mjs', join(cwd, 'main.mjs'));
    const valkey = await startValkey(cwd);
    onTestFinished(() => valkey.end());

    expect(JSON.parse(run('npx', '--no', 'tsx', 'main.mjs', valkey.url))).toEqual({
      status: 'completed',
      text: '70 and /tool',
      isInputWhole: true,
      isStored: true,
    });
    expect(run('npx', '--no', '--', 'tsc', ...TSC_FLAGS, ...names)).toBe('');
  },
);

/** Prints the files that go into the bundle of the order's workflow. */
const LIST_BUNDLE = `
  import { resolve } from 'node:path';
  import { bundleWorkflowCode } from '@temporalio/worker';
  const { code } = await bundleWorkflowCode({ workflowsPath: resolve('order-workflow/workflows.ts') });
  const { sources } = JSON.parse(Buffer.from(code.slice(code.lastIndexOf('base64,') + 7), 'base64'));
  console.log(sources.join('\\n'));`;

test('runAgent works from the packed package, and brings no Node, provider or tool code into a bundle', () => {
  const { cwd, run } = projectWith('npm pack', ['@temporalio/client', '@temporalio/worker', '@temporalio/workflow']);
  run('npm', 'pkg', 'set', 'type=module');
  for (const folder of ['order-workflow', 'shared'])
    cpSync(`examples/${folder}`, join(cwd, folder), { recursive: true });
  // Temporal's bundler refuses this module, so the worker starts only if the agent's tools stay out of the bundle.
  appendFileSync(join(cwd, 'order-workflow/agent.ts'), "export { readFileSync } from 'node:fs';\n");

  expect(run('npx', '--no', 'tsx', 'order-workflow/main.ts')).toMatch(/was approved.*Shipped one blue kettle/s);
  expect(run('npx', '--no', '--', 'tsc', ...TSC_FLAGS, 'order-workflow/main.ts')).toBe('');
  const files = run(process.execPath, '--input-type=module', '--eval', LIST_BUNDLE);
  expect(new Set(files.match(/(?<=pawl\/dist\/)[^/\n]+/g))).toEqual(
    new Set(['core', 'errors', 'json', 'options', 'protocol', 'text', 'workflows']),
  );
  expect(files.match(/.*node_modules\/(openai|@anthropic-ai|@modelcontextprotocol|zod|ajv|pg)\/.*/g)).toBeNull();
});
