/** Turns the text that is drawn on a PDF's page into text that reads in order. */
import { mendFractions, type Term, writeTerms } from '../notation.js';

/** A piece of text as PDF.js gives it. `transform` is a matrix, whose last two numbers are the item's position. */
interface TextItem {
  str: string;
  hasEOL: boolean;
  transform: number[];
  width: number;
}

interface Position {
  size: number;
  left: number;
  right: number;
  baseline: number;
}

/** The bounds on a raised or lowered script, as shares of the size of the text that it follows. */
const MAX_SIZE = 0.85;
const MIN_SHIFT = 0.08;
const MAX_SHIFT = 0.7;
const MAX_GAP = 0.2;

/** The joined forms of Arabic and Hebrew letters, and the radicals that some fonts give in place of Chinese characters. */
const LOOK_ALIKES = /[\ufb1d-\ufdff\ufe70-\ufefc\u2f00-\u2fdf]/g;
/** What PDF.js gives for a glyph whose font does not say which letter it is. */
const UNKNOWN_GLYPHS = /(?![\t\n\r])[\p{Cc}]/gu;

const RIGHT_TO_LEFT = /(?=\p{L})[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}]/gu;
/** Scripts that draw some vowels before the consonant that they follow. */
const REORDERING = /[\u0900-\u0dff\p{sc=Myanmar}\p{sc=Khmer}]/u;
/** The narrowest gap that is a space, as a share of the text's size. */
const MIN_SPACE = 0.15;

/** The text of a page. A PDF does not mark its scripts, so they are told by their size and position. */
export function textOfItems(items: readonly TextItem[]): string {
  const terms: Term[] = [];
  /** The last text on the line itself, which reaches to the end of its scripts. */
  let base: Position | undefined;
  for (const item of items) {
    const position = positionOf(item);
    const mark = base && position && markOf(position, base);
    const last = terms.at(-1);
    if (!mark) terms.push(item.str);
    else if (typeof last === 'object' && 'mark' in last && last.mark === mark) last.text += item.str;
    else terms.push({ mark, text: item.str });
    base = mark && base ? { ...base, right: position.right } : position;
    if (item.hasEOL) {
      terms.push('\n');
      base = undefined;
    }
  }
  return mendFractions(writeTerms(terms))
    .replace(LOOK_ALIKES, (form) => form.normalize('NFKC'))
    .replace(UNKNOWN_GLYPHS, '\ufffd')
    .trim();
}

/** Text that is blank or turned has no position. */
function positionOf({ str, transform, width }: TextItem): Position | undefined {
  const [, turn, , size = 0, left = 0, baseline = 0] = transform;
  return str.trim() === '' || turn !== 0 || size <= 0 ? undefined : { size, left, right: left + width, baseline };
}

function markOf(position: Position, base: Position): '^' | '_' | undefined {
  const shift = (position.baseline - base.baseline) / base.size;
  const isBeside = position.left > base.left && position.left - base.right < MAX_GAP * base.size;
  const isShifted = Math.abs(shift) >= MIN_SHIFT && Math.abs(shift) <= MAX_SHIFT;
  if (!isBeside || !isShifted || position.size > MAX_SIZE * base.size) return undefined;
  return shift > 0 ? '^' : '_';
}

/**
 * Whether letters may still be out of order. PDF.js reverses those that share a glyph, such as lam and alef, and
 * leaves no trace of where it did.
 */
export function mayBeOutOfOrder(text: string): boolean {
  return isRightToLeft(text) || REORDERING.test(text);
}

/** Puts right-to-left text in the order in which it is read. A PDF holds only the order in which it was drawn. */
export function inReadingOrder(items: readonly TextItem[]): TextItem[] {
  const lines: TextItem[][] = [[]];
  for (const item of items) {
    lines.at(-1)?.push(item);
    if (item.hasEOL) lines.push([]);
  }
  return lines.flatMap((line) => (line.some(({ str }) => isRightToLeft(str)) ? orderLine(line) : line));
}

function orderLine(line: TextItem[]): TextItem[] {
  const ordered: TextItem[] = [];
  let lastLeft = Number.NEGATIVE_INFINITY;
  for (const stretch of stretchesOf(line.filter(({ str }) => str !== ''))) {
    const [start, end] = [stretch[0], stretch.at(-1)];
    if (!start || !end) continue;
    // PDF.js adds a space only where the pen skips to the right.
    if (lastLeft - leftOf(end) - end.width > MIN_SPACE * sizeOf(end)) ordered.push({ ...end, str: ' ' });
    lastLeft = leftOf(start);
    for (const item of orderStretch(stretch)) ordered.push(item);
  }
  const hasEOL = line.at(-1)?.hasEOL ?? false;
  return ordered.map((item, at) => ({ ...item, hasEOL: hasEOL && at === ordered.length - 1 }));
}

/** The parts of a line that are each drawn from left to right. Programs draw the parts themselves in reading order. */
function stretchesOf(line: TextItem[]): TextItem[][] {
  const stretches: TextItem[][] = [];
  for (const item of line) {
    const last = stretches.at(-1)?.at(-1);
    // An accent, or a space that PDF.js has added, may step back a little.
    const goesOn =
      last && (isBlank(item) || item.width === 0 || leftOf(item) >= leftOf(last) - MIN_SPACE * sizeOf(last));
    if (goesOn) stretches.at(-1)?.push(item);
    else stretches.push([item]);
  }
  return stretches;
}

/** PDF.js has already ordered the letters within each item. */
function orderStretch(items: TextItem[]): TextItem[] {
  const text = items.map(({ str }) => str).join('');
  const isMostly = 2 * (text.match(RIGHT_TO_LEFT)?.length ?? 0) > (text.match(/\p{L}/gu)?.length ?? 0);
  if (isMostly) return reverseRuns(items.toReversed(), ({ str }) => !isRightToLeft(str));
  return reverseRuns(items, ({ str }) => isRightToLeft(str));
}

/** Reverses each run of items that belong together, with the blanks inside it. */
function reverseRuns(items: TextItem[], belongs: (item: TextItem) => boolean): TextItem[] {
  const kinds = items.map((item) => (isBlank(item) ? ' ' : belongs(item) ? 'x' : '-')).join('');
  const ordered = [...items];
  for (const { index, 0: run } of kinds.matchAll(/x[x ]*x/g)) {
    for (const [at, item] of items.slice(index, index + run.length).entries()) {
      ordered[index + run.length - 1 - at] = item;
    }
  }
  return ordered;
}

function isRightToLeft(text: string): boolean {
  return text.search(RIGHT_TO_LEFT) >= 0;
}

function isBlank({ str }: TextItem): boolean {
  return str.trim() === '';
}

function leftOf({ transform }: TextItem): number {
  return transform[4] ?? 0;
}

function sizeOf({ transform }: TextItem): number {
  return Math.abs(transform[3] ?? 0);
}
