/**
 * A lock that is safe to break. It is a folder, taken by renaming another onto it, which fails while it holds
 * anything. What it holds is its owner's workspace, and the owner commits by a rename out of or into that. So once a
 * lock is broken, by removing the workspace, an owner that was only frozen can no longer commit.
 */
import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rename, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PawlError } from '../errors/errors.js';
import { hasCode, ifMissing, inFolderOf } from './file-system.js';

/** An owner needs the lock for milliseconds. The waiter times this limit, so the hosts' clocks need not agree. */
const BREAK_AFTER_MS = 3_000;
const MAX_WAIT_MS = 30_000;
/** Windows refuses to rename onto any folder, even an empty one. */
const HELD = process.platform === 'win32' ? ['EPERM'] : ['ENOTEMPTY', 'EEXIST'];

/** Runs `commit` under the lock, again if it fails for a missing file, as it does when the lock was broken. */
export async function underLock<T>(
  { lock, drafts }: { lock: string; drafts: string },
  commit: (workspace: string) => Promise<T>,
  tries = 5,
): Promise<T> {
  const owner = randomUUID();
  const [draft, workspace] = [join(drafts, owner), join(lock, owner)];
  try {
    await inFolderOf(draft, async () => void (await mkdir(join(draft, owner), { recursive: true })));
    await take(lock, draft);
    return await commit(workspace);
  } catch (error) {
    if (!hasCode(error, 'ENOENT')) throw error;
    if (tries === 1) throw tooSlow(`The lock ${lock} was lost each time that it was taken`, error);
  } finally {
    for (const folder of [draft, workspace]) await rm(folder, { recursive: true, force: true }).catch(() => {});
    await rmdir(lock).catch(() => {});
  }
  return underLock({ lock, drafts }, commit, tries - 1);
}

async function take(lock: string, draft: string): Promise<void> {
  let seen: { owner?: string; sinceMs: number } = { sinceMs: 0 };
  for (const deadlineMs = performance.now() + MAX_WAIT_MS; performance.now() < deadlineMs; ) {
    try {
      return await inFolderOf(lock, () => rename(draft, lock));
    } catch (error) {
      if (!hasCode(error, ...HELD)) throw error;
    }
    const [owner] = (await readdir(lock).catch(ifMissing)) ?? [];
    if (owner !== seen.owner) seen = { owner, sinceMs: performance.now() };
    if (!owner) await rmdir(lock).catch(() => {});
    else if (performance.now() - seen.sinceMs > BREAK_AFTER_MS) {
      await rm(join(lock, owner), { recursive: true, force: true, maxRetries: 3 });
    }
    await sleep(5 + 10 * Math.random());
  }
  throw tooSlow(`The lock ${lock} did not come free in ${MAX_WAIT_MS / 1000} s`);
}

function tooSlow(what: string, cause?: unknown): PawlError {
  return new PawlError('store_failed', `${what}. Use a faster file system, or postgresStore.`, { cause });
}
