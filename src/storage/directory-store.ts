import { createHash, randomUUID } from 'node:crypto';
import { readdir, readFile, rename, rm, rmdir, stat, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { PawlError } from '../errors/errors.js';
import { aText, checkOptions, type Rule, required } from '../options/rules.js';
import { findFileInTheWay, flush, ifMissing, inFolderOf } from './file-system.js';
import { underLock } from './folder-lock.js';
import { type Store, type StoreKey, UNFINISHED } from './store.js';

/** File systems allow a name 255 bytes. A longer part of a key is split over folders whose names end in `+`. */
const MAX_NAME_LENGTH = 200;
const HEADER_BYTES = headerFor(new Uint8Array()).length;

/** A URL would otherwise become a folder, with its password in the name. */
const aPath: Rule = {
  expected: 'a path of 1 to 4096 characters, not a URL',
  accepts: (value) => aText(4096).accepts(value) && !String(value).includes('://'),
};

/** A store in a directory, which is made if it is missing. For several hosts, it must be on a shared file system. */
export function directoryStore(path: string): Store {
  checkOptions('directoryStore', { path }, { path: required(aPath) }, 'invalid_definition');
  const root = resolve(path);
  const obstacle = findFileInTheWay(root);
  if (obstacle !== undefined) {
    const message = `directoryStore: ${obstacle} is a file, and a store needs a directory. Choose another path.`;
    throw new PawlError('invalid_definition', message);
  }
  const fileOf = (key: StoreKey): string => join(root, toPath(key));

  async function* list(relative: string): ReturnType<Store['list']> {
    for (const entry of (await readdir(join(root, relative), { withFileTypes: true }).catch(ifMissing)) ?? []) {
      const child = relative ? `${relative}/${entry.name}` : entry.name;
      if (entry.isDirectory()) yield* list(child);
      const key = entry.isFile() ? toKey(child) : undefined;
      const stats = key && (await stat(join(root, child)).catch(ifMissing));
      if (key && stats) yield { key, bytes: stats.size, writtenAt: stats.mtime };
    }
  }

  async function get(key: StoreKey): Promise<Buffer | undefined> {
    const file = await readFile(fileOf(key)).catch(ifMissing);
    const bytes = file?.subarray(HEADER_BYTES);
    if (!file || !bytes || headerFor(bytes).equals(file.subarray(0, HEADER_BYTES))) return bytes;
    throw new PawlError('store_failed', `${fileOf(key)} is corrupt: it fails its checksum. Restore it from a backup.`);
  }

  async function write(key: StoreKey, bytes: Uint8Array, draft: string): Promise<void> {
    await writeFile(draft, [headerFor(bytes), bytes], { flush: true });
    await inFolderOf(fileOf(key), () => rename(draft, fileOf(key)));
  }

  /** A rename, and any folder that was made for it, last only once their parents are flushed. */
  async function settle(key: StoreKey): Promise<void> {
    for (const folder of [...foldersOf(root, fileOf(key)), root]) await flush(folder);
  }

  /** Removes the key's empty folders. `rmdir` refuses a folder that still holds something. */
  async function tidy(key: StoreKey): Promise<void> {
    for (const folder of foldersOf(root, fileOf(key))) await rmdir(folder).catch(() => {});
  }

  return {
    location: root,
    get,
    async put(key, bytes) {
      const draft = fileOf([...UNFINISHED, randomUUID()]);
      try {
        await inFolderOf(draft, () => write(key, bytes, draft));
      } catch (error) {
        await rm(draft, { force: true }).catch(() => {});
        throw error;
      }
      await settle(key);
    },
    async swap(key, expected, next) {
      // No key has a dot in its path, so a lock is never listed.
      const place = { lock: `${fileOf(key)}.lock`, drafts: fileOf(UNFINISHED) };
      const isSwapped = await underLock(place, async (workspace) => {
        const current = await get(key);
        if (current && expected ? !current.equals(expected) : current !== expected) return false;
        if (next) await write(key, next, join(workspace, 'next'));
        else if (current) await rename(fileOf(key), join(workspace, 'removed'));
        return true;
      });
      if (isSwapped) await settle(key);
      await tidy(key);
      return isSwapped;
    },
    list: (prefix) => list(toPath(prefix)),
    async delete(key) {
      await rm(fileOf(key), { force: true });
      await tidy(key);
    },
  };
}

function headerFor(bytes: Uint8Array): Buffer {
  return Buffer.from(`pawl-1 sha256=${createHash('sha256').update(bytes).digest('hex')}\n`);
}

/** Dots and capitals are escaped too, so no key leaves the root, and no two collide where case is ignored. */
function toPath(key: StoreKey): string {
  const escapeBytes = (text: string): string => Buffer.from(text).toString('hex').replace(/../g, '%$&');
  const pieces = new RegExp(`.{1,${MAX_NAME_LENGTH}}`, 'g');
  return key
    .map((part) =>
      part
        .replace(/[^a-z0-9_-]+/g, escapeBytes)
        .match(pieces)
        ?.join('+/'),
    )
    .join('/');
}

/** Gives `undefined` for a file that this store did not write. */
function toKey(path: string): StoreKey | undefined {
  try {
    const key = path.replaceAll('+/', '').split('/').map(decodeURIComponent);
    return toPath(key) === path ? key : undefined;
  } catch {
    return undefined;
  }
}

/** The folders between a file and the root, innermost first. */
function foldersOf(root: string, file: string): string[] {
  const folder = dirname(file);
  return folder.length > root.length ? [folder, ...foldersOf(root, folder)] : [];
}
