import { jsonBytes } from '../json/values.js';

const NOTICE_BYTES = 80;

export function fits(text: string, maxBytes: number): boolean {
  return text.length <= maxBytes && jsonBytes(text) <= maxBytes;
}

/** Fits text into `maxBytes` of JSON. Text that had to be cut ends with a notice that says so. */
export function fitText(text: string, maxBytes: number): string {
  if (fits(text, maxBytes)) return text.toWellFormed();
  const start = startOf(text, maxBytes - NOTICE_BYTES);
  return `${start}\n[Cut: only the first ${start.length} of ${text.length} characters are shown.]`;
}

/** As much of a text as fits into `maxBytes` of JSON, ending between two characters. */
export function startOf(text: string, maxBytes: number): string {
  let start = text.slice(0, maxBytes);
  for (let size = jsonBytes(start); size > maxBytes; size = jsonBytes(start)) {
    start = start.slice(0, Math.floor((start.length * maxBytes) / size));
  }
  return (splitsPair(text, start.length) ? start.slice(0, -1) : start).toWellFormed();
}

/** Whether ending a text at `end` would part the two halves of a character. */
export function splitsPair(text: string, end: number): boolean {
  return (text.codePointAt(end - 1) ?? 0) > 0xffff;
}

/** The start of a text on one line, with no control characters, for labels and terminals. */
export function preview(text: string, maxLength: number): string {
  const line = text
    .slice(0, maxLength * 4)
    .replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ')
    .trim();
  const isCut = line.length > maxLength || text.length > maxLength * 4;
  return (isCut ? `${line.slice(0, maxLength - 1)}…` : line).toWellFormed();
}

/** Makes one line of text read literally in Markdown, which Temporal's UI renders. */
export function markdownCode(line: string): string {
  const longestRun = Math.max(0, ...(line.match(/`+/g) ?? []).map((run) => run.length));
  const fence = '`'.repeat(longestRun + 1);
  return longestRun === 0 ? `${fence}${line}${fence}` : `${fence} ${line} ${fence}`;
}
