/** Cuts a document's text, or a folder's entries, into pages that each fit one result. */
import { opendir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { jsonBytes } from '../../../json/values.js';
import { splitsPair, startOf } from '../../../text/fit.js';
import { ToolError } from '../../../tools/public.js';
import {
  DEFAULT_PAGE_ENTRIES,
  DEFAULT_PAGE_LENGTH,
  MAX_FOLDER_ENTRIES,
  MAX_PAGE_BYTES,
  MAX_PAGE_ENTRIES,
} from '../bounds.js';
import { cannotRead } from '../parser/parse-apart.js';
import type { Document } from './documents.js';
import { hides, type RootedPath, whyOffLimits, withoutPath } from './root.js';

interface Range {
  offset?: number;
  length?: number;
}

/** What a reader gives for `open` and `read`. */
export interface Page {
  doc_id: string;
  /** The length of the whole text. */
  length: number;
  offset: number;
  /** Where the next page starts. It is absent at the end of the text. */
  next_offset?: number;
  note?: string;
  text: string;
}

export type FolderEntry =
  { name: string; type: 'file'; bytes: number } | { name: string; type: 'folder' | 'unreadable' };

/** What a reader gives for `list_dir`. */
export interface FolderListing {
  path: string;
  total: number;
  /** Where the next page starts. It is absent at the end of the folder. */
  next_offset?: number;
  note?: string;
  entries: FolderEntry[];
}

/** As much of a range as fits a result. It ends between two characters, so pages join up to the whole text. */
export function pageOf({ id, text, note }: Document, { offset = 0, length = DEFAULT_PAGE_LENGTH }: Range): Page {
  if (offset > text.length) {
    throw new ToolError(`Offset ${offset} is past the end of the document, whose length is ${text.length}.`);
  }
  const part = startOf(
    text.slice(offset, offset + length + (splitsPair(text, offset + length) ? 1 : 0)),
    MAX_PAGE_BYTES,
  );
  const end = offset + part.length;
  return {
    doc_id: id,
    length: text.length,
    offset,
    next_offset: end < text.length ? end : undefined,
    note,
    text: part,
  };
}

/** One page of a folder's entries, in order of name. */
export async function listDir(
  folder: RootedPath,
  { offset = 0, length = DEFAULT_PAGE_ENTRIES }: Range,
): Promise<FolderListing> {
  const { names, isCut } = await namesIn(folder).catch((error: unknown) => {
    throw withoutPath(folder.name, error);
  });
  const entries: FolderEntry[] = [];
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

async function namesIn({ name, realPath, realRoot }: RootedPath): Promise<{ names: string[]; isCut: boolean }> {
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
async function describe({ realPath, realRoot }: RootedPath, name: string): Promise<FolderEntry> {
  const stats = await realpath(join(realPath, name))
    .then((target) => (whyOffLimits(realRoot, target) ? undefined : stat(target)))
    .catch(() => undefined);
  if (stats?.isFile()) return { name, type: 'file', bytes: stats.size };
  return { name, type: stats?.isDirectory() ? 'folder' : 'unreadable' };
}
