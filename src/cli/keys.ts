/** Reads the HTTP API's keys. They never come from an argument, which other users of the machine can see. */
import { readFile } from 'node:fs/promises';
import { type ParseError, parse } from 'jsonc-parser';
import { messageOf, PawlError } from '../core/errors.js';
import type { ServeOptions } from '../server/index.js';
import { decodeText } from '../tools/builtin/decode.js';

type Keys = ServeOptions['apiKeys'];

/** RFC 6750's form of a token, so that a line such as `NAME=key` is not taken whole. */
const BARE_KEY = /^[\w.~+/-]+=*$/;
/** A shorter word is more likely what is left of a lost secret, such as `null` or `//TODO`, and would open everything. */
const MIN_BARE_KEY_LENGTH = 16;
const FORMS =
  'It must hold one key and nothing else, in letters, digits and - . _ ~ + /, or a JSON list such as [{ "key": "…", "role": "approver" }]';

/** A source that is there but has no key is an error, so that a lost secret never leaves the server open. */
export async function readKeys(file: string | undefined): Promise<Keys> {
  const { PAWL_API_KEYS } = process.env;
  if (file === undefined) return PAWL_API_KEYS === undefined ? undefined : parseKeys(PAWL_API_KEYS, 'PAWL_API_KEYS');
  const bytes = await readFile(file).catch((cause: unknown) => {
    throw new PawlError('invalid_argument', `Cannot read the keys: ${messageOf(cause)}. Check --keys-file.`, { cause });
  });
  return parseKeys(await decodeText(bytes), file);
}

/** No message quotes the text. `serve` checks each key. */
function parseKeys(text: string, source: string): Keys {
  const bare = text.trim();
  if (BARE_KEY.test(bare)) {
    if (bare.length >= MIN_BARE_KEY_LENGTH) return [bare];
    const fault = `holds one word of under ${MIN_BARE_KEY_LENGTH} characters, too short for a key with every right`;
    throw new PawlError('invalid_argument', `${source} ${fault}. Make one with "openssl rand -hex 32".`);
  }
  const errors: ParseError[] = [];
  const keys: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (!error && Array.isArray(keys) && keys.length > 0) return keys;
  const fault = error ? `cannot be read at line ${text.slice(0, error.offset).split('\n').length}` : 'lists no keys';
  throw new PawlError('invalid_argument', `${source} ${fault}. ${FORMS}.`);
}
