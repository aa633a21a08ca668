/** Reads the body of a request or a response into memory, within a limit on its size. */
import type { IncomingMessage } from 'node:http';
import { promisify } from 'node:util';
import { brotliDecompress, unzip } from 'node:zlib';

/** Why a response's body is missing. */
export interface BodyLoss {
  kind: 'too_large' | 'cut_short' | 'corrupt' | 'unknown_compression';
  /** Completes the sentence "The body …". */
  what: string;
}

export interface Body {
  /** Empty if there is a `loss`. */
  bytes: Uint8Array;
  loss?: BodyLoss;
}

const DECOMPRESSORS = new Map([
  ['gzip', promisify(unzip)],
  ['x-gzip', promisify(unzip)],
  ['deflate', promisify(unzip)],
  ['br', promisify(brotliDecompress)],
]);

/** Servers also put words such as "utf-8" or "none" in `Content-Encoding`, and those mean no compression. */
const COMPRESSION = /\b(gzip|deflate|br|zstd|compress)\b/;

/** All the bytes of a stream, or `undefined` as soon as there are more than `maxBytes`. */
export async function readAtMost(
  stream: AsyncIterable<Uint8Array> | null | undefined,
  maxBytes: number,
): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream ?? []) {
    size += chunk.length;
    if (size > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Reads and decompresses a response. `maxBytes` bounds it both before and after that. It never throws. */
export async function readBody(response: IncomingMessage, maxBytes: number): Promise<Body> {
  const lost = (kind: BodyLoss['kind'], what: string): Body => ({ bytes: new Uint8Array(), loss: { kind, what } });
  const tooLarge = lost('too_large', `is over the limit of ${maxBytes} bytes`);
  // A response to HEAD, or a 304, is complete with its headers, whatever length they give.
  if (!response.complete && Number(response.headers['content-length']) > maxBytes) return tooLarge;
  let bytes: Buffer | undefined;
  try {
    bytes = await readAtMost(response, maxBytes);
  } catch {
    return lost('cut_short', 'was cut short');
  }
  if (!bytes) return tooLarge;

  const encoding = response.headers['content-encoding']?.toLowerCase() ?? '';
  // Servers name a compression even for an empty body.
  if (bytes.length === 0 || !COMPRESSION.test(encoding)) return { bytes };
  const decompress = DECOMPRESSORS.get(encoding);
  if (!decompress) return lost('unknown_compression', 'has a compression other than gzip or Brotli');
  try {
    return { bytes: await decompress(bytes, { maxOutputLength: maxBytes }) };
  } catch (error) {
    return error instanceof RangeError ? tooLarge : lost('corrupt', 'is malformed, and could not be decompressed');
  }
}
