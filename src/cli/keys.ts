/** Reads the HTTP API's keys. They never come from an argument, which other users of the machine can see. */
import { readFile } from 'node:fs/promises';
import { type ParseError, parse, stripComments } from 'jsonc-parser';
import { messageOf, PawlError } from '../errors/errors.js';
import { findNumberFault } from '../json/numbers.js';
import { cleanVariable } from '../options/rules.js';
import { findRepeatedKey } from '../options/settings-file.js';
import type { ServeOptions } from '../server/index.js';
import { decodeText } from '../text/decode.js';

type Keys = ServeOptions['apiKeys'];

/** RFC 6750's form of a token, so that a line such as `NAME=key` is not taken whole. */
const BARE_KEY = /^[\w.~+/-]+=*$/;
/** With no value, such a line would pass for a key that ends in padding. */
const ASSIGNMENT = /^(export +)?([A-Z][A-Z0-9]*_[A-Z0-9_]* *=$|\w+ *= *[^=\s])/m;
/** A shorter word is more likely what is left of a lost secret, such as `null` or `//TODO`, and would open everything. */
const MIN_BARE_KEY_LENGTH = 16;
const FORMS =
  'It must hold one key and nothing else, in letters, digits and - . _ ~ + /, or a JSON list such as [{ "key": "…", "role": "approver" }]';

/** A source that is there but has no key is an error, so that a lost secret never leaves the server open. */
export async function readKeys(file: string | undefined): Promise<Keys> {
  const PAWL_API_KEYS = cleanVariable(process.env.PAWL_API_KEYS);
  if (file === undefined) return PAWL_API_KEYS === undefined ? undefined : parseKeys(PAWL_API_KEYS, 'PAWL_API_KEYS');
  const bytes = await readFile(file).catch((cause: unknown) => {
    throw new PawlError('invalid_argument', `Cannot read the keys: ${messageOf(cause)}. Check --keys-file.`, { cause });
  });
  return parseKeys(decodeText(bytes), file);
}

/** No message quotes a key. `serve` checks each. */
function parseKeys(text: string, source: string): Keys {
  const refusal = (fault: string): PawlError => new PawlError('invalid_argument', `${source} ${fault}.`);
  if (text.includes('\0')) throw refusal('is not UTF-8, and may be UTF-16 with no byte order mark. Save it as UTF-8');
  const bare = cleanVariable(text.replace(/^[ \t]*(#|\/\/ ).*/gm, '')) ?? '';
  if (BARE_KEY.test(bare) && !ASSIGNMENT.test(bare)) {
    if (bare.length >= MIN_BARE_KEY_LENGTH) return [bare];
    const fault = `holds one word of under ${MIN_BARE_KEY_LENGTH} characters, too short for a key with every right`;
    throw refusal(`${fault}. Make one with "openssl rand -hex 32"`);
  }
  const errors: ParseError[] = [];
  const keys: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  // Two users whose names lost their accents would become one.
  const offset = errors[0]?.offset ?? text.indexOf('\ufffd');
  if (offset >= 0) {
    const line = text.slice(0, offset).split(/\r\n?|\n/).length;
    throw refusal(`cannot be read at line ${line}, ${explain(text, offset)}. ${FORMS}`);
  }
  if (!Array.isArray(keys) || keys.length === 0) throw refusal(`lists no keys. ${FORMS}`);
  // The later `role` or `user` would silently win.
  const repeated = findRepeatedKey(text);
  if (repeated) throw refusal(`has a field a second time at line ${repeated.line}. Remove one of the two`);
  const numberFault = findNumberFault(stripComments(text));
  if (numberFault !== undefined) throw refusal(`cannot be used: ${numberFault}`);
  return keys;
}

function explain(text: string, offset: number): string {
  const character = text.charAt(offset);
  if (character === '\ufffd') return 'which is not UTF-8. Save it as UTF-8';
  if (ASSIGNMENT.test(text)) return 'as it has NAME=value, like a .env file. Give the value alone';
  if (/['‘’“”]/.test(character)) return 'where JSON needs straight double quotes';
  if (!/^\s*[[{]/m.test(text)) return 'as it is neither one key nor JSON';
  if (character === '#') return 'as a comment in JSON begins with //';
  return /[^\s!-~]|\u00a0/.test(character)
    ? 'which has a character that is not ASCII outside a string'
    : 'which is not JSON';
}
