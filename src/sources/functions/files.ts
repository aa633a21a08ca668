import { dirname, extname, join } from 'node:path';
import { PawlError } from '../../errors/errors.js';
import { isFile, toPath } from '../../system/paths.js';

/** The files that one path can stand for, before and after compiling. */
export interface ModuleFiles {
  /** The one that was named, or else its twin. */
  module: string;
  /** The TypeScript file, if it is there. */
  source?: string;
  /** Where a manifest would be. */
  manifest: string;
}

/** Each compiled extension, with those that it is compiled from. */
const FAMILIES = [
  ['.js', '.ts', '.tsx'],
  ['.mjs', '.mts'],
  ['.cjs', '.cts'],
];

export function locate(given: string | URL): ModuleFiles {
  const path = toPath(given);
  if (!path)
    throw new PawlError('invalid_definition', 'The module of functions must be given as a path or a file: URL.');
  const twins = twinsOf(path);
  if (twins.length === 0 || /\.d\.[cm]?ts$/.test(path)) {
    const advice = `Name a file that ends in one of ${FAMILIES.flat().join(' ')}`;
    throw new PawlError('invalid_definition', `${path} is not a module that can be run. ${advice}.`);
  }
  const module = [path, ...twins].find(isFile);
  if (!module) {
    const advice = "A relative path starts at the working directory; new URL('./tools.js', import.meta.url) does not";
    throw new PawlError('invalid_definition', `There is no ${twins.join(' or ')}. ${advice}.`);
  }
  const source = [path, ...twins].filter(isTypeScript).find(isFile);
  return { module, source, manifest: `${stemOf(path)}.pawl.json` };
}

/** The same module under each extension that it may have, the compiled one first. */
export function twinsOf(path: string): string[] {
  const family = FAMILIES.find((extensions) => extensions.includes(extname(path))) ?? [];
  return family.map((extension) => stemOf(path) + extension);
}

function stemOf(path: string): string {
  return path.slice(0, -extname(path).length);
}

export function isTypeScript(path: string): boolean {
  return extname(path).includes('ts');
}

/** The folders that hold a file, from the nearest to the root. */
export function foldersAbove(path: string): string[] {
  const folder = dirname(path);
  return folder === path ? [] : [folder, ...foldersAbove(folder)];
}

export function findAbove(path: string, name: string): string | undefined {
  return foldersAbove(path)
    .map((folder) => join(folder, name))
    .find(isFile);
}
