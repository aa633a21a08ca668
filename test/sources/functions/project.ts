import { mkdirSync, mkdtempSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, inject } from 'vitest';
import { buildManifest } from '../../../src/sources/functions/build.js';
import { launch } from '../../support/processes.js';

/** A small standard library keeps each compilation short. */
export function tsconfig(compilerOptions = {}) {
  return JSON.stringify({ compilerOptions: { lib: ['es2015'], target: 'es2022', ...compilerOptions } });
}

/** A user's project, with Pawl's build installed. Its name has a space, which a URL must escape. */
export function project(files: Record<string, string | Buffer | undefined>) {
  const dir = realpathSync(mkdtempSync(join(inject('folder'), 'my app-')));
  const path = (name: string) => join(dir, name);
  function write(name: string, text: string | Buffer) {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), text);
  }
  const all = { 'package.json': '{ "type": "module" }', 'tsconfig.json': tsconfig(), ...files };
  for (const [name, text] of Object.entries(all)) if (text !== undefined) write(name, text);
  mkdirSync(path('node_modules'), { recursive: true });
  symlinkSync(resolve('.'), path('node_modules/pawl'));
  const node = (...args: string[]) => launch(process.execPath, args, { cwd: dir, env: { NODE_OPTIONS: '' } }).exited;
  return {
    dir,
    path,
    write,
    node,
    pawl: (...args: string[]) => node(resolve('dist/cli/main.js'), ...args),
    /** Writes a manifest, after which `functionTools` needs no compiler. */
    build(name: string, outDir?: string) {
      const built = buildManifest(path(name), outDir && path(outDir));
      mkdirSync(dirname(built.path), { recursive: true });
      writeFileSync(built.path, built.text);
      return built;
    },
  };
}

export function byName(source) {
  return Object.fromEntries([...source].map((tool) => [tool.name, tool]));
}

/** Matches the error of a bad definition. */
export function refusal(message: RegExp | string) {
  const matcher = typeof message === 'string' ? expect.stringContaining(message) : expect.stringMatching(message);
  return expect.objectContaining({ name: 'PawlError', code: 'invalid_definition', message: matcher });
}
