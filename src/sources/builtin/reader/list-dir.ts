import { opendir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { jsonBytes } from '../../../json/values.js';
import { DEFAULT_PAGE_ENTRIES, MAX_FOLDER_ENTRIES, MAX_PAGE_BYTES, MAX_PAGE_ENTRIES } from '../bounds.js';
import { cannotRead } from '../parser/faults.js';
import type { Range } from './page.js';
import { hides, type Place, whyOffLimits, withoutPath } from './root.js';

type Entry = { name: string; type: 'file'; bytes: number } | { name: string; type: 'folder' | 'unreadable' };

export interface Listing {
  path: string;
  total: number;
  /** Absent at the end of the folder. */
  next_offset?: number;
  note?: string;
  entries: Entry[];
}

/** One page of a folder's entries, in order of name. */
export async function listDir(folder: Place, { offset = 0, length = DEFAULT_PAGE_ENTRIES }: Range): Promise<Listing> {
  const { names, isCut } = await namesIn(folder).catch((error: unknown) => {
    throw withoutPath(folder.name, error);
  });
  const entries: Entry[] = [];
  let bytes = 0;
  for (const name of names.sort().slice(offset, offset + Math.min(length, MAX_PAGE_ENTRIES))) {
    const entry = await describe(folder, name);
    bytes += jsonBytes(entry) + 1;
    if (bytes > MAX_PAGE_BYTES) break;
    entries.push(entry);
  }
  const end = offset + entries.length;
  return {
    path: folder.name,
    total: names.length,
    next_offset: end < names.length ? end : undefined,
    note: isCut
      ? `The list is cut at ${MAX_FOLDER_ENTRIES} entries. The others can still be opened by name.`
      : undefined,
    entries,
  };
}

async function namesIn({ name, realPath, realRoot }: Place): Promise<{ names: string[]; isCut: boolean }> {
  if (!(await stat(realPath)).isDirectory()) throw cannotRead(name, 'it is not a folder. Use open.');
  const names: string[] = [];
  for await (const entry of await opendir(realPath, { bufferSize: 512 })) {
    if (hides(realRoot, entry.name)) continue;
    if (names.length === MAX_FOLDER_ENTRIES) return { names, isCut: true };
    names.push(entry.name);
  }
  return { names, isCut: false };
}

/** A link that leads outside, or to something hidden, looks like one that leads nowhere. */
async function describe({ realPath, realRoot }: Place, name: string): Promise<Entry> {
  const stats = await realpath(join(realPath, name))
    .then((target) => (whyOffLimits(realRoot, target) ? undefined : stat(target)))
    .catch(() => undefined);
  if (stats?.isFile()) return { name, type: 'file', bytes: stats.size };
  return { name, type: stats?.isDirectory() ? 'folder' : 'unreadable' };
}
