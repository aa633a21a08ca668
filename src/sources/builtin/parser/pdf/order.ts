/** Puts right-to-left text in the order in which it is read. A PDF holds only the order in which it was drawn. */
import type { Piece } from './text.js';

const RIGHT_TO_LEFT = /(?=\p{L})[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}]/gu;
/** Scripts that draw some vowels before the consonant that they follow. */
const REORDERING = /[\u0900-\u0dff\p{sc=Myanmar}\p{sc=Khmer}]/u;
/** As a share of the text's size. */
const MIN_SPACE = 0.15;

/**
 * Whether letters may still be out of order. PDF.js reverses those that share a glyph, such as lam and alef, and
 * leaves no trace of where it did.
 */
export function mayBeOutOfOrder(text: string): boolean {
  return isRightToLeft(text) || REORDERING.test(text);
}

export function inReadingOrder(pieces: readonly Piece[]): Piece[] {
  const lines: Piece[][] = [[]];
  for (const piece of pieces) {
    lines.at(-1)?.push(piece);
    if (piece.hasEOL) lines.push([]);
  }
  return lines.flatMap((line) => (line.some(({ str }) => isRightToLeft(str)) ? orderLine(line) : line));
}

function orderLine(line: Piece[]): Piece[] {
  const ordered: Piece[] = [];
  let lastLeft = Number.NEGATIVE_INFINITY;
  for (const stretch of stretchesOf(line.filter(({ str }) => str !== ''))) {
    const [start, end] = [stretch[0], stretch.at(-1)];
    if (!start || !end) continue;
    // PDF.js adds a space only where the pen skips to the right.
    if (lastLeft - leftOf(end) - end.width > MIN_SPACE * sizeOf(end)) ordered.push({ ...end, str: ' ' });
    lastLeft = leftOf(start);
    for (const piece of orderStretch(stretch)) ordered.push(piece);
  }
  const hasEOL = line.at(-1)?.hasEOL ?? false;
  return ordered.map((piece, at) => ({ ...piece, hasEOL: hasEOL && at === ordered.length - 1 }));
}

/** The parts of a line that are each drawn from left to right. Programs draw the parts themselves in reading order. */
function stretchesOf(line: Piece[]): Piece[][] {
  const stretches: Piece[][] = [];
  for (const piece of line) {
    const last = stretches.at(-1)?.at(-1);
    // An accent, or a space that PDF.js has added, may step back a little.
    const goesOn =
      last && (isBlank(piece) || piece.width === 0 || leftOf(piece) >= leftOf(last) - MIN_SPACE * sizeOf(last));
    if (goesOn) stretches.at(-1)?.push(piece);
    else stretches.push([piece]);
  }
  return stretches;
}

/** PDF.js has already ordered the letters within each piece. */
function orderStretch(pieces: Piece[]): Piece[] {
  const text = pieces.map(({ str }) => str).join('');
  const isMostly = 2 * (text.match(RIGHT_TO_LEFT)?.length ?? 0) > (text.match(/\p{L}/gu)?.length ?? 0);
  if (isMostly) return reverseRuns(pieces.toReversed(), ({ str }) => !isRightToLeft(str));
  return reverseRuns(pieces, ({ str }) => isRightToLeft(str));
}

/** Reverses each run of pieces that belong together, with the blanks inside it. */
function reverseRuns(pieces: Piece[], belongs: (piece: Piece) => boolean): Piece[] {
  const kinds = pieces.map((piece) => (isBlank(piece) ? ' ' : belongs(piece) ? 'x' : '-')).join('');
  const ordered = [...pieces];
  for (const { index, 0: run } of kinds.matchAll(/x[x ]*x/g)) {
    for (const [at, piece] of pieces.slice(index, index + run.length).entries()) {
      ordered[index + run.length - 1 - at] = piece;
    }
  }
  return ordered;
}

function isRightToLeft(text: string): boolean {
  return text.search(RIGHT_TO_LEFT) >= 0;
}

function isBlank({ str }: Piece): boolean {
  return str.trim() === '';
}

function leftOf({ transform }: Piece): number {
  return transform[4] ?? 0;
}

function sizeOf({ transform }: Piece): number {
  return Math.abs(transform[3] ?? 0);
}
