/** Tells binary data from text. */
import { decodeText } from './decode.js';

const TEXT_TYPE = /^text\/|[/+.-](json|json-seq|ndjson|jsonl|xml|yaml|toml|javascript|graphql|sql|sh|urlencoded)$/;
/** Servers give this type to any file that they do not know, and many of those are text. */
const UNKNOWN_TYPE = 'application/octet-stream';
/** Any control character of ASCII but a tab, a line or page break, an escape, or the mark that ends a DOS file. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: These are the characters that it looks for.
const CONTROL = /[\x01-\x08\x0b\x0e-\x19\x1c-\x1f]/;

/** Whether a media type, in lower case and with no parameters, is that of a text format. */
export function isTextType(mediaType: string): boolean {
  return TEXT_TYPE.test(mediaType);
}

/**
 * Whether bytes are anything but text. No text holds a NUL. Servers give all sorts of media types to text, so a type
 * that is not a text format's counts only if the bytes bear it out.
 */
export function isBinary(
  bytes: Uint8Array,
  { mediaType = 'text/plain', charset }: { mediaType?: string; charset?: string } = {},
): boolean {
  const text = decodeText(bytes, charset);
  if (text.includes('\0')) return true;
  if (isTextType(mediaType)) return false;
  if (text.startsWith('%PDF-')) return true;
  // Text in a legacy encoding does not decode either, but it has no control characters.
  return text.includes('\ufffd') && (mediaType !== UNKNOWN_TYPE || CONTROL.test(text));
}
