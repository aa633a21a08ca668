import { createHash } from 'node:crypto';
import { lstat, mkdir, readdir, readFile, readlink, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { MAX_FOLDER_BYTES, MAX_FOLDER_ENTRIES, MB } from '../bounds.js';

/** A folder as it was when read, so that what is built is exactly what was hashed. */
interface Snapshot {
  hash: string;
  entries: Entry[];
}

export interface Entry {
  path: string;
  kind: 'folder' | 'file' | 'executable' | 'link';
  /** For a link, its target. A link is never followed, as it may lead to a file of the worker's. */
  content: Buffer;
}

/** Files that belong to the author's machine, and change when the tool does not. */
const LEFT_OUT = ['.git', '.venv', '__pycache__', '.DS_Store'];

/** `cache` is left out, in case it lies within the folder. */
export async function takeSnapshot(folder: string, cache: string): Promise<Snapshot> {
  const entries: Entry[] = [];
  let bytes = 0;
  async function visit(parent: string): Promise<void> {
    for (const name of (await readdir(join(folder, parent))).sort()) {
      const path = join(parent, name);
      const whole = join(folder, path);
      if (LEFT_OUT.includes(name) || whole === cache) continue;
      const stats = await lstat(whole);
      bytes += stats.isFile() ? stats.size : 0;
      if (bytes > MAX_FOLDER_BYTES || entries.length >= MAX_FOLDER_ENTRIES) {
        const limit = `${MAX_FOLDER_BYTES / MB} MB or ${MAX_FOLDER_ENTRIES} files`;
        throw new Error(`its folder holds more than ${limit}. Leave dependencies to the build, and data to "mounts"`);
      }
      if (stats.isSymbolicLink()) entries.push({ path, kind: 'link', content: await readlink(whole, 'buffer') });
      if (stats.isFile()) {
        entries.push({ path, kind: stats.mode & 0o100 ? 'executable' : 'file', content: await readFile(whole) });
      }
      if (stats.isDirectory()) {
        entries.push({ path, kind: 'folder', content: Buffer.alloc(0) });
        await visit(path);
      }
    }
  }
  await visit('');
  const hash = createHash('sha256');
  for (const { path, kind, content } of entries)
    hash.update(JSON.stringify([path, kind, content.length])).update(content);
  return { hash: hash.digest('hex'), entries };
}

export async function writeSnapshot({ entries }: Snapshot, folder: string): Promise<void> {
  await mkdir(folder);
  for (const { path, kind, content } of entries) {
    const target = join(folder, path);
    if (kind === 'folder') await mkdir(target);
    else if (kind === 'link') await symlink(content, target);
    else await writeFile(target, content, { mode: kind === 'executable' ? 0o755 : 0o644 });
  }
}
