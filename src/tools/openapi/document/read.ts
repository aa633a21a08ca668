import { readFile, stat } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { messageOf, PawlError } from '../../../core/errors.js';
import { preview } from '../../../core/text.js';
import { decodeText } from '../../builtin/decode.js';
import { exchange, isPassing, MAX_REDIRECTS, redirectOf, statusLine, typeOf } from '../request/http.js';

const MAX_DOCUMENT_BYTES = 100_000_000;
/** The library's default of 10,000 is within reach of a large document that merges its error responses everywhere. */
const MAX_MERGED_KEYS = 1_000_000;

export interface ReadOptions {
  signal: AbortSignal;
  /** For the URL's own origin only. */
  headers?: Record<string, string>;
  /** Throws if a redirect may not lead there. */
  checkRedirect?(url: URL): void;
}

/** Reads and parses a file or URL. A `PawlError` says that it is wrong, and any other that it is out of reach. */
export async function readData(place: URL, options: ReadOptions): Promise<{ data: unknown; url: URL }> {
  if (place.protocol === 'file:') {
    const path = fileURLToPath(place);
    return { data: await parse(`The file ${path}`, await readLocal(path)), url: place };
  }
  const { text, url } = await download(place, options);
  return { data: await parse(`The document at ${place.host}`, text), url };
}

export function mistake(message: string, cause?: unknown): PawlError {
  return new PawlError('invalid_definition', message, { cause });
}

async function readLocal(path: string): Promise<string> {
  try {
    const stats = await stat(path);
    if (!stats.isFile()) throw new Error('it is not a file');
    if (stats.size > MAX_DOCUMENT_BYTES) throw new Error(`it is over the limit of ${MAX_DOCUMENT_BYTES} bytes`);
    return await decodeText(await readFile(path));
  } catch (cause) {
    const reason = (cause as NodeJS.ErrnoException).code === 'ENOENT' ? 'it does not exist' : messageOf(cause);
    throw mistake(`The file ${path} cannot be read: ${reason}. Correct the path.`, cause);
  }
}

/** Errors name only the host, since the rest of a URL may hold a token. */
async function download(start: URL, options: ReadOptions): Promise<{ text: string; url: URL }> {
  let url = start;
  let { headers = {} } = options;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const reply = await exchange({ method: 'GET', url, headers }, { ...options, maxBytes: MAX_DOCUMENT_BYTES });
    const next = redirectOf(reply, url);
    if (next) {
      options.checkRedirect?.(next);
      if (next.origin !== url.origin) headers = {};
      url = next;
      continue;
    }
    const answer = `${url.host} answered ${statusLine(reply)} when asked for the document.`;
    if (isPassing(reply.status)) throw new Error(answer);
    if (reply.status >= 300) throw mistake(`${answer} Correct its URL.`);
    if (reply.loss) throw (reply.loss.isPassing ? Error : mistake)(`The document at ${url.host} ${reply.loss.what}.`);
    return { text: await decodeText(reply.bytes, typeOf(reply).charset), url };
  }
  throw mistake(`The document at ${start.host} redirects more than ${MAX_REDIRECTS} times. Correct its URL.`);
}

/** YAML covers JSON, but is read many times more slowly. */
async function parse(subject: string, text: string): Promise<unknown> {
  let jsonError: unknown;
  try {
    if (/^\s*\{/.test(text)) return JSON.parse(text);
  } catch (error) {
    jsonError = error;
  }
  const { CORE_SCHEMA, load, mergeTag } = await import('js-yaml');
  try {
    // With `json`, the last of two equal keys wins, as it does in JSON.
    return load(text, { schema: CORE_SCHEMA.withTags(mergeTag), json: true, maxTotalMergeKeys: MAX_MERGED_KEYS });
  } catch (yamlError) {
    const [reason = ''] = messageOf(jsonError ?? yamlError).split('\n');
    throw mistake(`${subject} is not valid ${jsonError ? 'JSON' : 'YAML'}: ${preview(reason, 200)}. Correct it.`);
  }
}
