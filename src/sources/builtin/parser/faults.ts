/** How a parser says what it could not read: an error for a whole document, and notes for its parts. */
import { messageOf } from '../../../errors/errors.js';
import { preview } from '../../../text/fit.js';
import { MAX_TEXT_LENGTH } from '../bounds.js';

const MAX_PLACES_NAMED = 20;

export const PICTURES = 'Pictures are not read';
export const MEDIA = 'Sound and video are not read';
export const EMBEDDED_FILES = 'Embedded files are not read';

/**
 * A document cannot be read, and no retry will help. The message completes "Cannot read the file: …" with the cause and
 * the fix. It is not a `ToolError`, so that a parser process need not load the runtime.
 */
export class Unreadable extends Error {
  override readonly name = 'Unreadable';
}

export function encrypted(): Unreadable {
  return new Unreadable('it is encrypted. Ask for a copy that is saved without a password.');
}

export function unsupported(what: string): Unreadable {
  return new Unreadable(`it is ${what}. Ask for a copy as text, Markdown, CSV, HTML, PDF, DOCX, PPTX or XLSX.`);
}

/** `cause` is a detail, or what a library threw. An error that already names another cause is kept. */
export function damaged(cause: unknown): Unreadable {
  if (cause instanceof Unreadable) return cause;
  return new Unreadable(`it is damaged (${preview(messageOf(cause), 200).replace(/\.$/, '')}). Ask for another copy.`);
}

export function checkTextLength(length: number): void {
  if (length > MAX_TEXT_LENGTH) {
    throw new Unreadable(
      `its text has more than ${MAX_TEXT_LENGTH / 1e6} million characters. Split it into smaller files.`,
    );
  }
}

/** What a document's text lacks, or may have wrong, and where. It becomes the `note` of a result. */
export class Notes {
  private readonly places = new Map<string, Set<string>>();

  /** `remark` is a sentence without its full stop. */
  add(remark: string, place?: string): void {
    const places = this.places.get(remark) ?? new Set();
    if (place) places.add(place);
    this.places.set(remark, places);
  }

  write(): string | undefined {
    const sentences = [...this.places].map(([remark, places]) =>
      places.size > 0 ? `${remark} (${listOf([...places])}).` : `${remark}.`,
    );
    return joinNotes(...sentences);
  }
}

export function joinNotes(...notes: (string | undefined)[]): string | undefined {
  return notes.filter(Boolean).join(' ') || undefined;
}

/** A list that is short enough to go with every result. */
export function listOf(places: readonly (string | number)[]): string {
  return places.slice(0, MAX_PLACES_NAMED).join(', ') + (places.length > MAX_PLACES_NAMED ? ', …' : '');
}
