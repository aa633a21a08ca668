import { createHash } from 'node:crypto';
import { mkdir, mkdtemp, readdir, realpath, rm, stat, symlink } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { messageOf } from '../../errors/errors.js';
import { MAX_BUILD_MS } from './bounds.js';

/** No process that is still alive has been filling a draft for this long. */
const ABANDONED_AFTER_MS = 2 * MAX_BUILD_MS;

/**
 * Gives the folder that is cached for `key`, filling a new one if there is none. Processes that do so at once each fill
 * a draft, and all use the first to be finished. A link marks that one, as what a build installs cannot be moved.
 */
export async function cachedFolder(
  cache: string,
  key: unknown,
  fill: (folder: string) => Promise<void>,
): Promise<string> {
  const entry = join(cache, createHash('sha256').update(JSON.stringify(key)).digest('hex').slice(0, 32));
  const link = join(entry, 'ready');
  const findReady = (): Promise<string | undefined> => realpath(link).catch(() => undefined);
  const found = await findReady();
  if (found) return found;

  const draft = await makeDraft(entry).catch((error: unknown) => {
    throw new Error(
      `its cache cannot be written (${messageOf(error)}). Set "cacheDir" to a folder that the worker owns`,
    );
  });
  try {
    await fill(draft);
    await symlink(basename(draft), link).catch((error: unknown) => {
      // Unless another process has just made the link, it is an old one whose folder was deleted.
      throw new Error(`its cache is damaged (${messageOf(error)}). Delete ${entry}`);
    });
  } catch (error) {
    await discard(draft);
    const winner = await findReady();
    if (winner) return winner;
    throw error;
  }
  await discardAbandoned(entry);
  return draft;
}

async function makeDraft(entry: string): Promise<string> {
  await mkdir(entry, { recursive: true, mode: 0o700 });
  return mkdtemp(join(await realpath(entry), 'v-'));
}

async function discardAbandoned(entry: string): Promise<void> {
  const ready = basename(await realpath(join(entry, 'ready')));
  for (const name of await readdir(entry)) {
    if (name === 'ready' || name === ready) continue;
    const draft = await stat(join(entry, name)).catch(() => undefined);
    if (draft && Date.now() - draft.mtimeMs > ABANDONED_AFTER_MS) await discard(join(entry, name));
  }
}

/** What cannot be removed only takes up room. */
export async function discard(folder: string): Promise<void> {
  await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => undefined);
}
