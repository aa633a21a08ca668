import { isUtf8 } from 'node:buffer';
import { readFile, stat } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { findNodeAtLocation, getNodeValue, type Node, parseTree, stripComments } from 'jsonc-parser';
import { messageOf, type PawlError } from '../../../errors/errors.js';
import { markNumbers } from '../../../json/number-marks.js';
import type { Guard } from '../../../net/address-guard.js';
import { exchange, type HttpRequest, type Redirect, RequestError } from '../../../net/client.js';
import { isTransient, statusLine, toWebUrl, typeOf } from '../../../net/http.js';
import { decodeText } from '../../../text/decode.js';
import { preview } from '../../../text/fit.js';
import { redactor, secretsAmong, secretsInUrl } from '../../../text/secrets.js';
import { causeOf, mayComeAgain } from '../request/result.js';
import { documentError, repeatedPath } from './document.js';

const MAX_DOCUMENT_BYTES = 100_000_000;

const PATH_KEY = /"\\?\/[^"]*"(?=\s*:)/g;

const SIGN_IN_ADVICE =
  'Set "baseUrl" to the same origin and "headers" to an object with its key, or save it as a file.';

export interface ReadOptions {
  signal: AbortSignal;
  guard: Guard;
  /** The one origin that is sent headers, and those headers. */
  authorized?: { origin: string; headers: Record<string, string> };
  /** Throws if a redirect may not lead there. */
  checkRedirect?(url: URL): void;
}

/** Reads and parses a file or URL. A `PawlError` says that it is wrong, and any other that it is out of reach. */
export async function readData(location: URL, options: ReadOptions): Promise<{ data: unknown; url: URL }> {
  if (location.protocol === 'file:') {
    const path = fileURLToPath(location);
    return { data: await parse(`The file ${path}`, await readLocal(path), location), url: location };
  }
  const { text, url } = await download(location, options);
  return { data: await parse(`The document at ${location.host}`, text, url), url };
}

async function readLocal(path: string): Promise<string> {
  const unreadable = (reason: string, cause?: unknown): PawlError =>
    documentError(`The file ${path} cannot be read: ${reason}.`, cause);
  let bytes: Buffer;
  try {
    const stats = await stat(path);
    if (!stats.isFile()) throw new Error('it is not a file');
    if (stats.size > MAX_DOCUMENT_BYTES) throw new Error(`it is over the limit of ${MAX_DOCUMENT_BYTES} bytes`);
    bytes = await readFile(path);
  } catch (cause) {
    const reason = (cause as NodeJS.ErrnoException).code === 'ENOENT' ? 'it does not exist' : messageOf(cause);
    throw unreadable(`${reason}. Correct the path`, cause);
  }
  return decode(`The file ${path}`, bytes);
}

function decode(subject: string, bytes: Uint8Array, charset?: string): string {
  const text = decodeText(bytes, charset);
  // A damaged letter in a name or an `enum` would be sent to the API.
  if (isUtf8(bytes) || !text.includes('\ufffd')) return text;
  const line = text.slice(0, text.indexOf('\ufffd')).split('\n').length;
  throw documentError(`${subject} cannot be read: line ${line} is not UTF-8. Save it as UTF-8.`);
}

/** Errors name only the host, since the rest of a URL may hold a token. */
async function download(start: URL, options: ReadOptions): Promise<{ text: string; url: URL }> {
  const { signal, guard, authorized, checkRedirect } = options;
  // Once a redirect has left the authorized origin, even a way back to it is taken without the headers.
  function follow({ location, from }: Redirect): HttpRequest | undefined {
    const url = toWebUrl(location, from.url);
    if (url) checkRedirect?.(url);
    return url && { ...from, url, headers: url.origin === authorized?.origin ? from.headers : {} };
  }

  const headers = start.origin === authorized?.origin ? authorized.headers : {};
  const first = { method: 'GET', url: start, headers };
  const reply = await exchange(first, { signal, guard, maxBytes: MAX_DOCUMENT_BYTES, follow }).catch(
    (error: unknown) => {
      const isFinal = error instanceof RequestError && error.kind !== 'unconnected' && error.kind !== 'unanswered';
      if (!isFinal) throw error;
      throw documentError(
        `The document cannot be read. ${error.message}${error.kind === 'looping' ? ' Correct its URL.' : ''}`,
      );
    },
  );

  const {
    status,
    loss,
    request: { url },
  } = reply;
  if (status >= 300) {
    const secrets = [...secretsAmong(headers), ...secretsInUrl(url.href), ...secretsInUrl(start.href)];
    const cause = preview(await causeOf(reply, redactor(secrets)), 300);
    const answer = `${url.host} answered ${statusLine(status)} when asked for the document${cause && `: ${cause}`}.`;
    if (isTransient(status)) throw new Error(answer);
    throw documentError(`${answer} ${status === 401 || status === 403 ? SIGN_IN_ADVICE : 'Correct its URL.'}`);
  }
  if (loss) throw (mayComeAgain(reply) ? Error : documentError)(`The document at ${url.host} ${loss.what}.`);
  return { text: decode(`The document at ${url.host}`, reply.bytes, typeOf(reply).charset), url };
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(markNumbers(text));
  } catch {
    // The error must give its place in the text as it was written.
    return JSON.parse(text);
  }
}

/** `JSON.parse` would silently let a path that is written again take the place of its first operations. */
function findRepeatedPath(json: string): string | undefined {
  // A tree of a large document is slow to build, so it is built only if some key that looks like a path comes twice.
  const keys = json.match(PATH_KEY)?.map((key) => key.replaceAll('\\', '')) ?? [];
  const root = new Set(keys).size < keys.length ? parseTree(json) : undefined;
  // A file that the document refers to may hold its paths at the top.
  const paths = root && (findNodeAtLocation(root, ['paths']) ?? root);
  const seen = new Map<string, Node>();
  for (const { children: [key, item] = [] } of paths?.type === 'object' ? (paths.children ?? []) : []) {
    if (!key?.value.startsWith('/') || !item) continue;
    const earlier = seen.get(key.value);
    if (earlier && !isDeepStrictEqual(getNodeValue(earlier), getNodeValue(item))) {
      const lines = json.slice(0, key.offset).split('\n');
      return `${repeatedPath(key.value)} (${lines.length}:${(lines.at(-1)?.length ?? 0) + 1})`;
    }
    seen.set(key.value, item);
  }
  return undefined;
}

/** YAML covers JSON, but is read many times more slowly. */
async function parse(subject: string, text: string, url: URL): Promise<unknown> {
  const { pathname } = url;
  const isJson = pathname.endsWith('.json') || /^\s*\{/.test(text);
  const repeat = isJson && findRepeatedPath(text);
  if (repeat) throw documentError(`${subject} is not valid JSON: ${repeat}. Correct it.`);
  let jsonError: unknown;
  try {
    if (isJson) return parseJson(text);
  } catch (error) {
    jsonError = error;
  }
  // YAML would take a comment in JSON as part of the next key or the last value, and say nothing.
  const bare = /^\s*(\{\s*"|\{?\s*\/[/*])/.test(text) ? stripComments(text) : text;
  if (bare.length < text.length) return parse(subject, bare, url);
  const { parseYaml } = await import('./yaml.js');
  try {
    return parseYaml(text);
  } catch (yamlError) {
    const [reason = ''] = messageOf(jsonError ?? yamlError).split('\n');
    throw documentError(`${subject} is not valid ${jsonError ? 'JSON' : 'YAML'}: ${preview(reason, 200)}. Correct it.`);
  }
}
