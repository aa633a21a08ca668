/**
 * Decodes as a browser does: by the byte order mark, else by `charset`, else as UTF-8. An unknown `charset` counts
 * as none, and a byte that does not fit the encoding becomes U+FFFD.
 */
export async function decodeText(bytes: Uint8Array, charset?: string): Promise<string> {
  const { legacyHookDecode, normalizeEncoding } = await import('@exodus/bytes/encoding.js');
  return legacyHookDecode(bytes, normalizeEncoding(charset ?? 'utf-8') ?? 'utf-8');
}
