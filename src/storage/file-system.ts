import { existsSync, statSync } from 'node:fs';
import { mkdir, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { isObject } from '../json/values.js';

/** Another process can remove an empty folder between its being made and its being used, so this tries again. */
export async function inFolderOf(file: string, write: () => Promise<void>, tries = 3): Promise<void> {
  try {
    await mkdir(dirname(file), { recursive: true });
    await write();
  } catch (error) {
    if (tries === 1 || !hasCode(error, 'ENOENT')) throw error;
    await inFolderOf(file, write, tries - 1);
  }
}

/** The file that keeps an absolute path from being a folder, if there is one. */
export function findFileInTheWay(path: string): string | undefined {
  if (existsSync(path)) return statSync(path).isDirectory() ? undefined : path;
  return dirname(path) === path ? undefined : findFileInTheWay(dirname(path));
}

export async function flush(folder: string): Promise<void> {
  // Windows cannot flush a folder.
  if (process.platform === 'win32') return;
  const handle = await open(folder).catch(ifMissing);
  await handle?.sync().finally(() => handle.close());
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return isObject(error) && codes.includes(String(error.code));
}

export function ifMissing(error: unknown): undefined {
  if (hasCode(error, 'ENOENT')) return undefined;
  throw error;
}
