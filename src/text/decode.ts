/** Turns bytes into text. */
import { isAscii, isUtf8 } from 'node:buffer';
import { legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';

/**
 * Decodes as the WHATWG standard does: by the byte order mark, else by `charset`, else as UTF-8. An unknown `charset`
 * counts as none, and a byte that does not fit the encoding becomes U+FFFD.
 */
export function decodeText(bytes: Uint8Array, charset = 'utf-8'): string {
  return legacyHookDecode(bytes, normalizeEncoding(charset) ?? 'utf-8');
}

/** Tells the model if decoding lost something. */
export function decodingNote(text: string): string | undefined {
  if (!text.includes('\ufffd')) return undefined;
  return 'Some characters could not be decoded, and show as \ufffd. A copy saved as UTF-8 would have them.';
}

/**
 * The encodings that the detector may choose from, by its own names, each with its label for the decoder. Others
 * would win wrongly: Windows-1250 over a third of short Windows-1252 tables, KOI8-R over Shift-JIS with half-width
 * katakana, and UTF-16 over short texts that hold one stray NUL.
 */
const GUESSES = new Map([
  ['ascii', 'utf-8'],
  ['utf-8', 'utf-8'],
  ...[1251, 1252, 1253, 1254, 1255, 1256, 874].map((n) => [`cp${n}`, `windows-${n}`] as const),
  ['cp932', 'shift_jis'],
  ['shift_jis_2004', 'shift_jis'],
  ['euc_jis_2004', 'euc-jp'],
  ['iso2022_jp_2', 'iso-2022-jp'],
  ['gb18030', 'gb18030'],
  ['big5hkscs', 'big5'],
  ['cp949', 'euc-kr'],
  ['euc_kr', 'euc-kr'],
]);

/** A browser looks through 1,024 bytes at first, but pages often declare their encoding later than that. */
const MAX_DECLARATION_BYTES = 4096;
/** ISO-2022-JP is all ASCII, and only its escapes tell it from UTF-8. */
const ESCAPE = 0x1b;

/**
 * Decodes a file or page that may be in a legacy encoding. If no `charset` is given and the bytes are not UTF-8, it goes
 * by a declaration such as `<meta charset>`, or else by a guess, which `note` then tells the model of.
 */
export async function decodeDocument(bytes: Uint8Array, charset?: string): Promise<{ text: string; note?: string }> {
  if (charset || (isAscii(bytes) ? !bytes.includes(ESCAPE) : isUtf8(bytes)))
    return { text: decodeText(bytes, charset) };
  const { chardet } = await import('jschardet');
  const { ResultType, Sniffer } = await import('encoding-sniffer/sniffer');
  const guess = chardet.detect(bytes, {
    includeEncodings: GUESSES.keys(),
    compatNames: false,
    maxBytes: bytes.length + 1,
  });
  const defaultEncoding = GUESSES.get(guess.encoding ?? '') ?? 'utf-8';
  const sniffer = new Sniffer({ defaultEncoding, maxBytes: MAX_DECLARATION_BYTES });
  sniffer.write(bytes);
  const isGuess = sniffer.resultType === ResultType.DEFAULT && defaultEncoding !== 'utf-8';
  const note = `The text names no encoding, and was read as ${defaultEncoding}. That is a guess, so some letters may be wrong.`;
  return { text: decodeText(bytes, sniffer.encoding), note: isGuess ? note : undefined };
}
