import { StringDecoder } from 'node:string_decoder';
import { redactor } from '../../text/secrets.js';

/** Escaped for JSON or a URL, one byte of a secret takes at most this many characters. */
const MAX_ESCAPE_LENGTH = 6;

/** A bounded part of one of a job's streams. */
interface Kept {
  write(chunk: Uint8Array | string): void;
  /** What was kept, with no secret in it. */
  read(): { text: string; isCut: boolean };
}

/** Keeps the first `length` characters of a stream, and calls `onFull` if there are more. */
export function keepStart(length: number, secrets: readonly string[], onFull: () => void): Kept {
  const [margin, decoder] = [marginFor(secrets), new StringDecoder()];
  let kept = '';
  let isCut = false;
  return {
    write(chunk) {
      if (isCut) return;
      kept += decoder.write(chunk);
      isCut = kept.length > length + margin;
      if (isCut) onFull();
    },
    read() {
      const clean = redactor(secrets)(kept + decoder.end());
      const end = Math.min(length, isCut ? Math.max(0, clean.length - margin) : length);
      return { text: clean.slice(0, end).toWellFormed(), isCut: isCut || clean.length > length };
    },
  };
}

/** Keeps the last `length` characters of a stream. */
export function keepEnd(length: number, secrets: readonly string[]): Kept {
  const [margin, decoder] = [marginFor(secrets), new StringDecoder()];
  let kept = '';
  let isCut = false;
  return {
    write(chunk) {
      kept += decoder.write(chunk);
      isCut ||= kept.length > length + margin;
      kept = kept.slice(-(length + margin));
    },
    read() {
      const clean = redactor(secrets)(kept + decoder.end()).slice(isCut ? margin : 0);
      return { text: clean.slice(-length).toWellFormed(), isCut: isCut || clean.length > length };
    },
  };
}

/** Part of a secret, left where a stream was cut, would not be recognised. So this much more is read, and then dropped. */
function marginFor(secrets: readonly string[]): number {
  return MAX_ESCAPE_LENGTH * Math.max(0, ...secrets.map((secret) => Buffer.byteLength(secret)));
}
