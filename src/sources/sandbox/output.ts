import type { Readable } from 'node:stream';
import { redactor } from '../../text/secrets.js';

/** Escaped for JSON or a URL, one byte of a secret takes at most this many characters. */
const MAX_ESCAPE_LENGTH = 6;

export interface Kept {
  /** What was kept, with no secret in it. */
  read(): { text: string; isCut: boolean };
}

/** Keeps the first `length` characters of a stream, and calls `onFull` if there are more. */
export function keepStart(stream: Readable, length: number, secrets: readonly string[], onFull: () => void): Kept {
  const margin = marginFor(secrets);
  let kept = '';
  let isCut = false;
  stream.setEncoding('utf8').on('data', (piece: string) => {
    if (isCut) return;
    kept += piece;
    isCut = kept.length > length + margin;
    if (isCut) onFull();
  });
  return {
    read() {
      const clean = redactor(secrets)(kept);
      const end = Math.min(length, isCut ? Math.max(0, clean.length - margin) : length);
      return { text: clean.slice(0, end).toWellFormed(), isCut: isCut || clean.length > length };
    },
  };
}

/** Keeps the last `length` characters of a stream. */
export function keepEnd(stream: Readable, length: number, secrets: readonly string[]): Kept {
  const margin = marginFor(secrets);
  let kept = '';
  let isCut = false;
  stream.setEncoding('utf8').on('data', (piece: string) => {
    isCut ||= kept.length + piece.length > length + margin;
    kept = (kept + piece).slice(-(length + margin));
  });
  return {
    read() {
      const clean = redactor(secrets)(kept).slice(isCut ? margin : 0);
      return { text: clean.slice(-length).toWellFormed(), isCut: isCut || clean.length > length };
    },
  };
}

/** Part of a secret, left where a stream was cut, would not be recognised. So this much more is read, and then dropped. */
function marginFor(secrets: readonly string[]): number {
  return MAX_ESCAPE_LENGTH * Math.max(0, ...secrets.map((secret) => Buffer.byteLength(secret)));
}
