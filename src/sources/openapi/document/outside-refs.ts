import { realpath } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { $RefParser, type FileInfo, JSONParserErrorGroup } from '@apidevtools/json-schema-ref-parser';
import PQueue from 'p-queue';
import { messageOf, PawlError } from '../../../errors/errors.js';
import type { JsonObject } from '../../../json/values.js';
import { pathWithin } from '../../../system/paths.js';
import { isRemote } from '../options.js';
import { documentError, NOT_ALLOWED, NOTHING_THERE } from './document.js';
import { type ReadOptions, readData } from './read.js';

const MAX_OUTSIDE_FILES = 5_000;
const MAX_READS_AT_ONCE = 16;

/**
 * Brings into `root` what its references name in other files, so that they all point within it. A reference that may not or
 * cannot be followed stays as it is, and the result says why. It throws only if a server is out of reach for now.
 */
export async function bundleRefs(
  root: JsonObject,
  base: URL,
  allowRefs: readonly URL[],
  options: ReadOptions,
): Promise<Map<string, string>> {
  const reads = new PQueue({ concurrency: MAX_READS_AT_ONCE });
  const unread = new Map<string, string>();
  let outage: unknown;
  let files = 0;

  async function read({ url, reference = url }: FileInfo): Promise<object> {
    try {
      if (++files > MAX_OUTSIDE_FILES)
        throw documentError(`The document refers to more than ${MAX_OUTSIDE_FILES} files.`);
      if (!URL.canParse(url, 'file:///')) throw documentError('It is not a valid URL. Correct it.');
      // The library gives a file as a path, encoded as in a URL.
      const data = await reads.add(() => readAllowed(new URL(url, 'file:///'), allowRefs, options));
      // A reference to this file now stays only if it names a part that the file lacks.
      if (!unread.has(reference)) unread.set(reference, NOTHING_THERE);
      return { data };
    } catch (error) {
      if (!(error instanceof PawlError)) outage ??= error;
      unread.set(reference, messageOf(error));
      throw error;
    }
  }

  const unwrap = ({ data }: FileInfo): unknown => (data as unknown as { data: unknown }).data ?? {};
  const parsed = { canParse: true, allowEmpty: true, parse: unwrap };
  try {
    // The library would encode a file URL a second time.
    await new $RefParser().bundle(isRemote(base) ? base.href : fileURLToPath(base), root, {
      continueOnError: true,
      resolve: { file: false, http: false, allowed: { order: 1, canRead: true, read } },
      parse: { json: false, yaml: false, text: false, binary: false, parsed },
    });
  } catch (error) {
    if (!(error instanceof JSONParserErrorGroup))
      throw documentError(`Its references cannot be read: ${messageOf(error)}`);
  }
  if (outage) throw outage;
  return unread;
}

async function readAllowed(url: URL, allowRefs: readonly URL[], options: ReadOptions): Promise<unknown> {
  function checkRedirect(next: URL): void {
    if (allowRefs.some((prefix) => isUnder(prefix, next))) return;
    throw documentError(`It redirects to a URL at ${next.host} that "allowRefs" does not cover.`);
  }
  const isAllowed = isRemote(url)
    ? allowRefs.some((prefix) => isUnder(prefix, url))
    : (await Promise.all(allowRefs.map((folder) => isInside(folder, url)))).includes(true);
  if (!isAllowed) throw documentError(NOT_ALLOWED);
  return (await readData(url, { ...options, checkRedirect })).data;
}

/** A prefix covers whole segments. Some servers decode a slash before they resolve `..`, so none may be encoded. */
function isUnder(prefix: URL, url: URL): boolean {
  if (!isRemote(prefix) || url.origin !== prefix.origin) return false;
  const folder = prefix.pathname.replace(/\/?$/, '/');
  return `${url.pathname}/`.startsWith(folder) && !/%2f|%5c|\/\.\.;/i.test(url.pathname.slice(folder.length - 1));
}

/** Links are resolved first. A file that is missing is judged by its path, so that reading it can say so. */
async function isInside(folder: URL, file: URL): Promise<boolean> {
  if (folder.protocol !== 'file:' || file.host !== folder.host || /%2f|%5c/i.test(file.pathname)) return false;
  const paths = [fileURLToPath(folder), fileURLToPath(file)] as const;
  const [top, path] = await Promise.all([realpath(paths[0]), realpath(paths[1])]).catch(() => paths);
  return pathWithin(top, path) !== undefined;
}
