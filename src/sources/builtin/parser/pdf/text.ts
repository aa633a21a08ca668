import { mendFractions, type Term, writeTerms } from '../notation.js';

/** A piece of text as PDF.js gives it. `transform` is a matrix, whose last two numbers are the piece's place. */
export interface Piece {
  str: string;
  hasEOL: boolean;
  transform: number[];
  width: number;
}

interface Place {
  size: number;
  left: number;
  right: number;
  baseline: number;
}

/** These describe a script, as shares of the size of the text that it follows. */
const MAX_SIZE = 0.85;
const MIN_SHIFT = 0.08;
const MAX_SHIFT = 0.7;
const MAX_GAP = 0.2;

/** The joined forms of Arabic and Hebrew letters, and the radicals that some fonts give in place of Chinese characters. */
const LOOK_ALIKES = /[\ufb1d-\ufdff\ufe70-\ufefc\u2f00-\u2fdf]/g;
/** What PDF.js gives for a glyph whose font does not say which letter it is. */
const UNKNOWN_GLYPHS = /(?![\t\n\r])[\p{Cc}]/gu;

/** The text of a page. A PDF does not mark its scripts, so they are told by their size and place. */
export function textOfPieces(pieces: readonly Piece[]): string {
  const terms: Term[] = [];
  /** The last text on the line itself, which reaches to the end of its scripts. */
  let base: Place | undefined;
  for (const piece of pieces) {
    const place = placeOf(piece);
    const mark = base && place && markOf(place, base);
    const last = terms.at(-1);
    if (!mark) terms.push(piece.str);
    else if (typeof last === 'object' && 'mark' in last && last.mark === mark) last.text += piece.str;
    else terms.push({ mark, text: piece.str });
    base = mark && base ? { ...base, right: place.right } : place;
    if (piece.hasEOL) {
      terms.push('\n');
      base = undefined;
    }
  }
  return mendFractions(writeTerms(terms))
    .replace(LOOK_ALIKES, (form) => form.normalize('NFKC'))
    .replace(UNKNOWN_GLYPHS, '\ufffd')
    .trim();
}

/** Text that is blank or turned has no place. */
function placeOf({ str, transform, width }: Piece): Place | undefined {
  const [, turn, , size = 0, left = 0, baseline = 0] = transform;
  return str.trim() === '' || turn !== 0 || size <= 0 ? undefined : { size, left, right: left + width, baseline };
}

function markOf(place: Place, base: Place): '^' | '_' | undefined {
  const shift = (place.baseline - base.baseline) / base.size;
  const isBeside = place.left > base.left && place.left - base.right < MAX_GAP * base.size;
  const isShifted = Math.abs(shift) >= MIN_SHIFT && Math.abs(shift) <= MAX_SHIFT;
  if (!isBeside || !isShifted || place.size > MAX_SIZE * base.size) return undefined;
  return shift > 0 ? '^' : '_';
}
