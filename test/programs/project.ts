import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Bench } from '../support/harness.js';
import { launch } from '../support/processes.js';

/** A project that has Pawl installed, and a config with one agent. */
export async function userProject(bench: Bench, type: string, config: string) {
  const cwd = await bench.tempDir();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(resolve('.'), join(cwd, 'node_modules/pawl'));
  writeFileSync(join(cwd, 'package.json'), JSON.stringify({ type }));
  writeFileSync(join(cwd, 'reply.ts'), "export const reply: string = 'Hello.';");
  const imports = ["{ agent } from 'pawl'", "{ scriptedModel } from 'pawl/testing'", "{ reply } from './reply.js'"];
  const lines = [
    ...imports.map((what) => `import ${what};`),
    "const greeter = agent({ name: 'greeter', model: scriptedModel([reply]) });",
    config,
  ];
  // As an editor on Windows saves it.
  writeFileSync(join(cwd, 'pawl.config.ts'), `\ufeff${lines.join('\r\n')}`);
  return pawlIn(bench, cwd);
}

/** The command line, run in a folder. */
export function pawlIn(bench: Bench, cwd: string, env = {}) {
  return (...args: string[]) => {
    const cli = launch(process.execPath, [resolve('dist/cli/main.js'), ...args], { cwd, env });
    bench.cleanups.push(cli.end);
    return cli;
  };
}
