import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../../core/errors.js';
import { mistake } from '../../mistake.js';
import { GIT_TIMEOUT_MS } from '../bounds.js';
import { cachedFolder, discard } from '../cache.js';
import { findOnHost, runOnHost } from '../host-command.js';
import type { GitLocation } from './location.js';

const COMMIT = /^[\da-f]{40}$/i;
/** A worker that was started from a git hook has these, and they name that repository. */
const REPOSITORY_VARIABLE = /^GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR|NAMESPACE)$/;
const SETTINGS = ['core.hooksPath=/dev/null', 'core.autocrlf=false', 'core.fsmonitor=false', 'maintenance.auto=false'];

/** Finds the commit that a location means now, and gives the tool's folder at it. A cached commit needs no network. */
export async function checkOut(
  subject: string,
  location: GitLocation,
  cache: string,
): Promise<{ folder: string; commit: string }> {
  try {
    const { commit, path } = await pin(location);
    const entry = await cachedFolder(join(cache, 'checkouts'), { commit, path }, async (draft) => {
      const [repository, files] = [join(draft, 'git'), join(draft, 'files')];
      const inRepository = (...args: string[]): Promise<string[]> => git(`--git-dir=${repository}`, ...args);
      await git('init', '--quiet', '--bare', '--template=', repository);
      await inRepository('remote', 'add', '--', 'origin', location.repository);
      // One tool is often a small part of its repository, so files are fetched only as they are needed.
      await inRepository('fetch', '--quiet', '--no-tags', '--depth=1', '--filter=blob:none', 'origin', commit);
      await mkdir(files);
      await inRepository(`--work-tree=${files}`, 'read-tree', '--reset', '-u', `${commit}:${path}`);
      await discard(repository);
    });
    return { folder: join(entry, 'files'), commit };
  } catch (error) {
    throw mistake(subject, `it could not be fetched: ${messageOf(error)}`);
  }
}

async function pin({ repository, readings }: GitLocation): Promise<{ commit: string; path: string }> {
  const [first] = readings;
  if (first && COMMIT.test(first.ref)) return { commit: first.ref.toLowerCase(), path: first.path };
  const lines = await git('ls-remote', '--', repository, ...readings.flatMap(({ ref }) => namesOf(ref)));
  const commits = new Map(lines.map((line) => line.split('\t').reverse() as [string, string]));
  for (const { ref, path } of readings) {
    const commit = namesOf(ref)
      .map((name) => commits.get(name))
      .find((found) => found && COMMIT.test(found));
    if (commit) return { commit, path };
  }
  throw new Error(`there is no branch or tag ${JSON.stringify(first?.ref)}. Name one, or all 40 digits of a commit`);
}

/** An annotated tag is listed twice, and the name that ends in `^{}` has its commit. */
function namesOf(ref: string): string[] {
  if (ref === 'HEAD' || ref.startsWith('refs/')) return [`${ref}^{}`, ref];
  return [`refs/heads/${ref}`, `refs/tags/${ref}^{}`, `refs/tags/${ref}`];
}

/** It has the worker's environment, and so its credentials and proxy. Nothing in the repository is run. */
async function git(...args: string[]): Promise<string[]> {
  await findOnHost('git').catch((error: unknown) => {
    throw new Error(`${messageOf(error)}. Install it`);
  });
  const inherited = Object.entries(process.env).filter(([name]) => !REPOSITORY_VARIABLE.test(name));
  const env = { ...Object.fromEntries(inherited), GIT_TERMINAL_PROMPT: '0' };
  const settings = SETTINGS.flatMap((setting) => ['-c', setting]);
  return runOnHost(['git', ...settings, ...args], { env, timeoutMs: GIT_TIMEOUT_MS }).catch((error: unknown) => {
    const advice = 'Check the URL and its path, and that git can read the repository without asking for a password';
    throw new Error(`${messageOf(error)}. ${advice}`);
  });
}
