import { mkdir, mkdtemp, readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../../errors/errors.js';
import { allowedAddresses, type Guard, type GuardOptions, isTrusted } from '../../../net/address-guard.js';
import { MAX_REDIRECTS } from '../../../net/http.js';
import { mistake } from '../../../options/rules.js';
import { GIT_TIMEOUT_MS } from '../bounds.js';
import { cachedFolder, discard } from '../cache.js';
import { findOnHost, runOnHost } from '../processes.js';
import type { Variables } from '../variables.js';
import type { GitLocation } from './location.js';

const COMMIT = /^[\da-f]{40}$/i;
/** A worker that was started from a git hook has these variables, which name the hook's repository. */
const REPOSITORY_VARIABLE = /^GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR|NAMESPACE)$/;
const SETTINGS = [
  'core.hooksPath=/dev/null',
  'core.autocrlf=false',
  'core.fsmonitor=false',
  'maintenance.auto=false',
  'http.followRedirects=false',
];
/** curl's words for a redirect, which git does not translate. */
const REDIRECTED = /returned error: 30[12378]\b/;

/** A URL of the repository, with the settings by which git reaches it. */
interface Remote {
  url: string;
  settings: string[];
}

/** Finds the commit that a location means now, and gives the tool's folder at it. A cached commit needs no network. */
export async function checkOut(
  subject: string,
  { repository, readings }: GitLocation,
  cache: string,
  guard: GuardOptions,
): Promise<{ folder: string; commit: string }> {
  async function follow(remote: Remote, redirects: number): Promise<{ folder: string; commit: string }> {
    try {
      const { commit, path } = await pin(remote, readings);
      return { folder: await download(remote, { commit, path }, cache), commit };
    } catch (error) {
      if (!REDIRECTED.test(messageOf(error)) || redirects === MAX_REDIRECTS) throw error;
      return follow(await findRedirect(remote, { ...guard, trusted: [repository] }), redirects + 1);
    }
  }
  return follow({ url: repository, settings: [] }, 0).catch((error: unknown) => {
    throw mistake(subject, `it could not be fetched: ${messageOf(error).replace(/\.$/, '')}`);
  });
}

async function download(remote: Remote, wanted: { commit: string; path: string }, cache: string): Promise<string> {
  const { commit, path } = wanted;
  const entry = await cachedFolder(join(cache, 'checkouts'), wanted, async (draft) => {
    const [repository, files] = [join(draft, 'git'), join(draft, 'files')];
    const inRepository = (...args: string[]): Promise<string[]> =>
      git([...remote.settings, `--git-dir=${repository}`, ...args]);
    await git(['init', '--quiet', '--bare', '--template=', repository]);
    await inRepository('remote', 'add', '--', 'origin', remote.url);
    // One tool is often a small part of its repository, so files are fetched only as they are needed.
    await inRepository('fetch', '--quiet', '--no-tags', '--depth=1', '--filter=blob:none', 'origin', commit);
    await mkdir(files);
    await inRepository(`--work-tree=${files}`, 'read-tree', '--reset', '-u', `${commit}:${path}`);
    await discard(repository);
  });
  return join(entry, 'files');
}

/**
 * Git would follow a redirect to any address, so it follows none, and the guard judges each. Only git has the
 * credentials to ask where one leads, and it says so only in its trace, from which it leaves credentials out.
 */
async function findRedirect({ url, settings }: Remote, guard: Guard): Promise<Remote> {
  const folder = await mkdtemp(join(tmpdir(), 'pawl-git-'));
  const tracing = { GIT_TRACE_CURL: join(folder, 'trace'), GIT_TRACE_CURL_NO_DATA: '1' };
  await git([...settings, 'ls-remote', '--', url, 'HEAD'], tracing).catch(() => undefined);
  const trace = await readFile(tracing.GIT_TRACE_CURL, 'utf8').finally(() => discard(folder));
  const [, location = ''] = /<= Recv header: location: *(\S+)\/info\/refs\?/i.exec(trace) ?? [];
  const base = `${url.replace(/\/$/, '')}/info/refs`;
  const next = location && URL.canParse(location, base) ? new URL(location, base) : undefined;
  if (!next || !/^https?:$/.test(next.protocol) || next.username || next.password) {
    throw new Error('its server redirects to something that is not a repository. Check the URL');
  }
  if (isTrusted(next, guard)) return { url: next.href, settings: [] };
  const addresses = (await allowedAddresses(next, guard)).map((each) => (isIPv6(each) ? `[${each}]` : each));
  const port = next.port || (next.protocol === 'https:' ? 443 : 80);
  const pinned = ['-c', `http.curloptResolve=${next.hostname}:${port}:${addresses.join()}`];
  return { url: next.href, settings: next.hostname.startsWith('[') ? [] : pinned };
}

async function pin(
  { url, settings }: Remote,
  readings: GitLocation['readings'],
): Promise<{ commit: string; path: string }> {
  const [first] = readings;
  if (first && COMMIT.test(first.ref)) return { commit: first.ref.toLowerCase(), path: first.path };
  const lines = await git([...settings, 'ls-remote', '--', url, ...readings.flatMap(({ ref }) => namesOf(ref))]);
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

/** Runs git with the worker's environment, and so with its credentials and proxy. Nothing in the repository is run. */
async function git(args: string[], variables: Variables = {}): Promise<string[]> {
  await findOnHost('git').catch((error: unknown) => {
    throw new Error(`${messageOf(error)}. Install it`);
  });
  const inherited = Object.entries(process.env).filter(([name]) => !REPOSITORY_VARIABLE.test(name));
  const env = { ...Object.fromEntries(inherited), GIT_TERMINAL_PROMPT: '0', ...variables };
  const settings = SETTINGS.flatMap((setting) => ['-c', setting]);
  return runOnHost(['git', ...settings, ...args], { env, timeoutMs: GIT_TIMEOUT_MS }).catch((error: unknown) => {
    const advice = 'Check the URL and its path, and that git can read the repository without asking for a password';
    throw new Error(`${messageOf(error)}. ${advice}`);
  });
}
