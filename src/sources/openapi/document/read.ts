import { isUtf8 } from 'node:buffer';
import { readFile, stat } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { stripComments } from 'jsonc-parser';
import { messageOf, PawlError } from '../../../errors/errors.js';
import { markNumbers } from '../../../json/number-marks.js';
import { AddressError, type Guard } from '../../../net/address-guard.js';
import { isPassing, MAX_REDIRECTS, typeOf } from '../../../net/http.js';
import { decodeText } from '../../../text/decode.js';
import { preview } from '../../../text/fit.js';
import { redactor, secretsAmong, secretsInUrl } from '../../../text/secrets.js';
import { exchange, redirectOf, statusLine } from '../request/http.js';
import { causeOf } from '../request/result.js';

const MAX_DOCUMENT_BYTES = 100_000_000;

const SIGN_IN_ADVICE =
  'Set "baseUrl" to the same origin and "headers" to an object with its key, or save it as a file.';

export interface ReadOptions {
  signal: AbortSignal;
  guard: Guard;
  /** The one origin that is sent headers. */
  guarded?: { origin: string; headers: Record<string, string> };
  /** Throws if a redirect may not lead there. */
  checkRedirect?(url: URL): void;
}

/** Reads and parses a file or URL. A `PawlError` says that it is wrong, and any other that it is out of reach. */
export async function readData(place: URL, options: ReadOptions): Promise<{ data: unknown; url: URL }> {
  if (place.protocol === 'file:') {
    const path = fileURLToPath(place);
    return { data: await parse(`The file ${path}`, await readLocal(path), place), url: place };
  }
  const { text, url } = await download(place, options);
  return { data: await parse(`The document at ${place.host}`, text, url), url };
}

export function documentError(message: string, cause?: unknown): PawlError {
  return new PawlError('invalid_definition', message, { cause });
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

async function decode(subject: string, bytes: Uint8Array, charset?: string): Promise<string> {
  const text = await decodeText(bytes, charset);
  // A damaged letter in a name or an `enum` would be sent to the API.
  if (isUtf8(bytes) || !text.includes('\ufffd')) return text;
  const line = text.slice(0, text.indexOf('\ufffd')).split('\n').length;
  throw documentError(`${subject} cannot be read: line ${line} is not UTF-8. Save it as UTF-8.`);
}

/** Errors name only the host, since the rest of a URL may hold a token. */
async function download(start: URL, options: ReadOptions): Promise<{ text: string; url: URL }> {
  let url = start;
  let { guarded } = options;
  const { signal, guard } = options;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (url.origin !== guarded?.origin) guarded = undefined;
    const request = { method: 'GET', url, headers: guarded?.headers ?? {} };
    const reply = await exchange(request, { signal, guard, maxBytes: MAX_DOCUMENT_BYTES }).catch((error: unknown) => {
      throw error instanceof AddressError ? documentError(`The document cannot be read. ${error.message}`) : error;
    });
    const next = redirectOf(reply, url);
    if (next) {
      options.checkRedirect?.(next);
      url = next;
      continue;
    }
    const secrets = [...secretsAmong(request.headers), ...secretsInUrl(url.href), ...secretsInUrl(start.href)];
    const cause = reply.status >= 300 ? preview(await causeOf(reply, redactor(secrets)), 300) : '';
    const answer = `${url.host} answered ${statusLine(reply)} when asked for the document${cause && `: ${cause}`}.`;
    if (isPassing(reply.status)) throw new Error(answer);
    if (reply.status === 401 || reply.status === 403) throw documentError(`${answer} ${SIGN_IN_ADVICE}`);
    if (reply.status >= 300) throw documentError(`${answer} Correct its URL.`);
    if (reply.loss)
      throw (reply.loss.isPassing ? Error : documentError)(`The document at ${url.host} ${reply.loss.what}.`);
    return { text: await decode(`The document at ${url.host}`, reply.bytes, typeOf(reply).charset), url };
  }
  throw documentError(`The document at ${start.host} redirects more than ${MAX_REDIRECTS} times. Correct its URL.`);
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(markNumbers(text));
  } catch {
    // The error must give its place in the text as it was written.
    return JSON.parse(text);
  }
}

/** YAML covers JSON, but is read many times more slowly. */
async function parse(subject: string, text: string, url: URL): Promise<unknown> {
  const { pathname } = url;
  let jsonError: unknown;
  try {
    if (pathname.endsWith('.json') || /^\s*\{/.test(text)) return parseJson(text);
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
