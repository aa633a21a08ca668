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

/**
 * Decodes by the byte order mark, else by `charset`, else as UTF-8. An unknown `charset` counts as none, and a byte
 * that does not fit the encoding becomes U+FFFD.
 */
export async function decodeText(bytes: Uint8Array, charset?: string): Promise<string> {
  const { legacyHookDecode, normalizeEncoding } = await import('@exodus/bytes/encoding.js');
  return legacyHookDecode(bytes, normalizeEncoding(charset ?? 'utf-8') ?? 'utf-8');
}

/**
 * Decodes what any program may have saved, as a browser does: by the byte order mark, by `charset`, by a declaration
 * such as `<meta charset>`, and last by how often bytes occur. `note` tells the model when it came to that.
 */
export async function decodeDocument(bytes: Uint8Array, charset?: string): Promise<{ text: string; note?: string }> {
  if (charset) return { text: await decodeText(bytes, charset) };
  const [{ chardet }, { ResultType, Sniffer }] = await Promise.all([
    import('jschardet'),
    import('encoding-sniffer/sniffer'),
  ]);
  const options = { includeEncodings: GUESSES.keys(), compatNames: false, maxBytes: bytes.length + 1 };
  const guess = chardet.detect(bytes, options).encoding ?? '';
  const sniffer = new Sniffer({
    // Valid UTF-8 is no accident, while a declaration may be stale, or only quoted.
    userEncoding: guess === 'utf-8' ? guess : undefined,
    defaultEncoding: GUESSES.get(guess) ?? 'utf-8',
    maxBytes: MAX_DECLARATION_BYTES,
  });
  sniffer.write(bytes);
  const label = sniffer.encoding.toLowerCase();
  const isGuess = sniffer.resultType === ResultType.DEFAULT && label !== 'utf-8';
  const note = `The text names no encoding, and was read as ${label}. That is a guess, so some letters may be wrong.`;
  return { text: await decodeText(bytes, label), note: isGuess ? note : undefined };
}

/** Tells the model if decoding lost something. */
export function decodingNote(text: string): string | undefined {
  if (!text.includes('\ufffd')) return undefined;
  return 'Some characters could not be decoded, and show as \ufffd. A copy saved as UTF-8 would have them.';
}
