/** Reads the HTTP API's keys. They never come from an argument, which other users of the machine can see. */
import { readFile } from 'node:fs/promises';
import { type ParseError, parse } from 'jsonc-parser';
import { messageOf, PawlError } from '../core/errors.js';
import type { ServeOptions } from '../server/index.js';
import { decodeText } from '../tools/builtin/decode.js';

type Keys = ServeOptions['apiKeys'];

const BARE_KEY = /^[\w.~+/=-]+$/;
const FORMS = 'It must hold one key, or a JSON list such as [{ "key": "…", "role": "approver" }]';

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
  if (BARE_KEY.test(text.trim())) return [text.trim()];
  const errors: ParseError[] = [];
  const keys: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (!error && Array.isArray(keys) && keys.length > 0) return keys;
  const fault = error ? `cannot be read at line ${text.slice(0, error.offset).split('\n').length}` : 'lists no keys';
  throw new PawlError('invalid_argument', `${source} ${fault}. ${FORMS}.`);
}
