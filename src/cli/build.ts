import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import { messageOf, PawlError } from '../errors/errors.js';
import { buildManifest } from '../sources/functions/build.js';
import { print, tell } from './terminal.js';

export interface BuildFlags {
  outDir?: string;
}

/** `pawl build` */
export async function build(files: string[], { outDir }: BuildFlags): Promise<void> {
  // Every module is read first, so that one that cannot be leaves no manifest half of a set.
  const builds = [...new Set(files)].map((file) => buildManifest(file, outDir));
  const twin = builds.find(({ path, text }) => builds.some((other) => other.path === path && other.text !== text));
  if (twin) {
    const advice = 'Build each with an --out-dir of its own';
    throw new PawlError('invalid_argument', `Two modules would share the manifest ${twin.path}. ${advice}.`);
  }
  for (const { path, text, functions, isCompiled } of builds) {
    try {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
    } catch (cause) {
      throw new PawlError('invalid_argument', `Cannot write ${path}: ${messageOf(cause)}. Check --out-dir.`, { cause });
    }
    await print(`Wrote ${relative('.', path)}: ${functions.map(({ name }) => name).join(', ')}`);
    if (!isCompiled) {
      const advice = 'If you deploy compiled code, compile it first';
      await tell(`Warning: no compiled module is beside it, so a mismatch with one cannot be noticed. ${advice}.`);
    }
    // Only `functionTools` sees the options, which may leave such a function out or give it a schema.
    for (const { name, fault } of functions) if (fault) await tell(`Warning: function "${name}": ${fault}.`);
  }
}
