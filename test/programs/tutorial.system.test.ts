/** Follows the tutorial as a reader does: saves each file, restarts the worker where it says, and runs each command. */
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { allBlocksOf, TSC_FLAGS } from '../support/markdown.js';
import { freePort } from '../support/ports.js';
import { launch } from '../support/processes.js';

test('the tutorial’s program type-checks, and prints what the page shows', async () => {
  // Inside the package, so that "pawl" resolves to the build.
  const cwd = resolve('.pawl', `tutorial-${process.pid}`);
  mkdirSync(cwd, { recursive: true });
  const port = await freePort();
  const env = { FORCE_COLOR: '0', TEMPORAL_ADDRESS: `127.0.0.1:${port}` };
  const files = new Set<string>();
  const payments = [];
  let dev: ReturnType<typeof launch> | undefined;
  const crash = async () => payments.push(...((await dev?.end())?.stdout.match(/^Paying/gm) ?? []));
  onTestFinished(async () => {
    await dev?.end();
    rmSync(cwd, { recursive: true, maxRetries: 10 });
  });

  for (const { language, code } of allBlocksOf('docs/tutorial.md')) {
    if (language === 'ts') {
      const [, name] = /^\/\/ (\S+)\n/.exec(code);
      writeFileSync(join(cwd, name), code);
      files.add(name);
    } else if (code === 'npx pawl dev\n') {
      await crash();
      dev = launch(process.execPath, [resolve('dist/cli/main.js'), 'dev', '--port', `${port}`], { cwd });
      await dev.printed(/Press Ctrl-C/);
    } else if (language === 'console') {
      for (const [, command, stdout] of code.matchAll(/^\$ (.*)\n((?:[^$].*\n)*)/gm))
        expect(await launch('sh', ['-c', command], { cwd, env }).exited).toMatchObject({ code: 0, stdout });
    }
  }

  await crash();
  expect(payments).toEqual(['Paying']);
  const tsc = launch(process.execPath, [resolve('node_modules/typescript/bin/tsc'), ...TSC_FLAGS, ...files], { cwd });
  expect(await tsc.exited).toMatchObject({ code: 0, output: '' });
});
