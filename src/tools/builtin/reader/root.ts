import { realpath } from 'node:fs/promises';
import { resolve, sep } from 'node:path';
import { pathWithin } from '../../host/paths.js';
import { cannotRead } from '../parser/faults.js';

/** Something that exists inside the root. */
export interface Place {
  /** The path from the root, with forward slashes, which means the same on every worker. */
  name: string;
  /** Where it is on this host, with no links left. The model is never shown this, nor `realRoot`. */
  realPath: string;
  realRoot: string;
}

/** One answer for all that is missing or outside, as a difference would tell the model what exists outside. */
export const NOT_INSIDE =
  "it does not exist, or it is outside the reader's folder. Give a path from that folder; list_dir shows what is there.";

/** What a path that leads nowhere gives. Any other fault, such as EIO or EMFILE, may pass, and is retried. */
const DEAD_ENDS = new Set(['ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG', 'EACCES', 'EPERM', 'ERR_INVALID_ARG_VALUE']);

/** Finds what a path from the model names. `root` is absolute. */
export async function locate(root: string, path: string): Promise<Place> {
  const realRoot = await realpath(root).catch((error: unknown) => {
    throw new Error(`The reader's "root" cannot be opened on this worker (${codeOf(error)}). Create it or correct it.`);
  });
  const target = resolve(root, path);
  const name = pathWithin(root, target) ?? pathWithin(realRoot, target);
  if (name === undefined) throw cannotRead(path, NOT_INSIDE);
  const realPath = await realpath(resolve(realRoot, name)).catch((error: unknown) => {
    throw DEAD_ENDS.has(codeOf(error)) ? cannotRead(path, NOT_INSIDE) : withoutPath(path, error);
  });
  if (pathWithin(realRoot, realPath) === undefined) throw cannotRead(path, NOT_INSIDE);
  return { name: name.replaceAll(sep, '/') || '.', realPath, realRoot };
}

/** Rewords a fault of the file system, whose own message holds an absolute path. Other errors pass unchanged. */
export function withoutPath(name: string, error: unknown): unknown {
  if (!(error instanceof Error && 'syscall' in error)) return error;
  const code = codeOf(error);
  if (code === 'EACCES' || code === 'EPERM') return cannotRead(name, 'the worker has no permission to read it.');
  if (DEAD_ENDS.has(code)) return cannotRead(name, NOT_INSIDE);
  return new Error(cannotRead(name, `the file system failed with ${code}.`).message);
}

function codeOf(error: unknown): string {
  return String((error as NodeJS.ErrnoException).code);
}
