import { splitsPair, startOf } from '../../../text/fit.js';
import { ToolError } from '../../../tools/tool-error.js';
import { DEFAULT_PAGE_LENGTH, MAX_PAGE_BYTES } from '../bounds.js';
import type { Document } from './documents.js';

export interface Range {
  offset?: number;
  length?: number;
}

export interface Page {
  doc_id: string;
  /** Of the whole text. */
  length: number;
  offset: number;
  /** Absent at the end of the text. */
  next_offset?: number;
  note?: string;
  text: string;
}

/** As much of a range as fits a result. It ends between two characters, so pages join up to the whole text. */
export function pageOf({ id, text, note }: Document, { offset = 0, length = DEFAULT_PAGE_LENGTH }: Range): Page {
  if (offset > text.length) {
    throw new ToolError(`Offset ${offset} is past the end of the document, whose length is ${text.length}.`);
  }
  const part = startOf(
    text.slice(offset, offset + length + (splitsPair(text, offset + length) ? 1 : 0)),
    MAX_PAGE_BYTES,
  );
  const end = offset + part.length;
  return {
    doc_id: id,
    length: text.length,
    offset,
    next_offset: end < text.length ? end : undefined,
    note,
    text: part,
  };
}
