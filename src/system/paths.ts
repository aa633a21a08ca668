import { statSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The absolute form of a path or a file URL. Any other URL has none. */
export function toPath(given: string | URL): string | undefined {
  try {
    return typeof given === 'string' && !/^\w{2,}:\//.test(given) ? resolve(given) : fileURLToPath(given);
  } catch {
    return undefined;
  }
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The way from a folder to a path, if the path is that folder or lies below it. */
export function pathWithin(folder: string, path: string): string | undefined {
  const way = relative(folder, path);
  return way.split(sep)[0] === '..' || isAbsolute(way) ? undefined : way;
}
