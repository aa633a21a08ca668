/**
 * A lock that is safe to break. It is a folder, taken by renaming another onto it, which fails while it holds
 * anything. What it holds is its owner's workspace, and the owner commits by a rename out of or into that. So once a
 * lock is broken, by removing the workspace, an owner that was only frozen can no longer commit.
 */
import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rename, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, ifMissing, inFolderOf } from './file-system.js';

/** An owner needs milliseconds. This is timed by whoever waits, so the hosts' clocks need not agree. */
const BREAK_AFTER_MS = 3_000;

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
    if (tries === 1 || !hasCode(error, 'ENOENT')) throw error;
  } finally {
    for (const folder of [draft, workspace]) await rm(folder, { recursive: true, force: true }).catch(() => {});
    await rmdir(lock).catch(() => {});
  }
  return underLock({ lock, drafts }, commit, tries - 1);
}

async function take(lock: string, draft: string): Promise<void> {
  let seen: { owner?: string; sinceMs: number } = { sinceMs: 0 };
  for (;;) {
    try {
      return await inFolderOf(lock, () => rename(draft, lock));
    } catch (error) {
      if (!hasCode(error, 'ENOTEMPTY', 'EEXIST')) throw error;
    }
    const [owner] = (await readdir(lock).catch(ifMissing)) ?? [];
    if (owner !== seen.owner) seen = { owner, sinceMs: performance.now() };
    if (owner && performance.now() - seen.sinceMs > BREAK_AFTER_MS) {
      await rm(join(lock, owner), { recursive: true, force: true, maxRetries: 3 });
    }
    await sleep(5 + 10 * Math.random());
  }
}
