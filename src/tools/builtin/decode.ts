/**
 * Decodes as a browser does: by the byte order mark, else by `charset`, else as UTF-8. An unknown `charset` counts
 * as none, and a byte that does not fit the encoding becomes U+FFFD.
 */
export async function decodeText(bytes: Uint8Array, charset?: string): Promise<string> {
  const { legacyHookDecode, normalizeEncoding } = await import('@exodus/bytes/encoding.js');
  return legacyHookDecode(bytes, normalizeEncoding(charset ?? 'utf-8') ?? 'utf-8');
}

/** Tells the model if decoding lost something. */
export function decodingNote(text: string): string | undefined {
  if (!text.includes('\ufffd')) return undefined;
  return 'Some characters could not be decoded, and show as \ufffd. A copy saved as UTF-8 would have them.';
}
