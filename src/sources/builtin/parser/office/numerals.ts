/** Writes the numbers of lists, which Office files do not hold as text. */
import { type Element, first } from './xml.js';

const ROMAN = { m: 1000, cm: 900, d: 500, cd: 400, c: 100, xc: 90, l: 50, xl: 40, x: 10, ix: 9, v: 5, iv: 4, i: 1 };
const MAX_SPELLED = 3999;

/** `style` is Word's or PowerPoint's name for it. One that is neither letters nor Roman is written in digits. */
export function numeral(count: number, style = 'decimal'): string {
  if (style === 'none') return '';
  if (style === 'decimalZero') return String(count).padStart(2, '0');
  if (!(count >= 1 && count <= MAX_SPELLED) || !/Letter|alpha|roman/i.test(style)) return String(count);
  const text = /roman/i.test(style) ? roman(count) : letters(count);
  return /^upper|Uc/.test(style) ? text.toUpperCase() : text;
}

/** Counts the numbered paragraphs of one shape on a slide. */
export class ShapeList {
  /** For each open level, the style and start of its list, and the number that it has reached. */
  private levels: ({ list: string; count: number } | undefined)[] = [];

  /** The number of the next paragraph that has text, if it has one. */
  nextLabel(properties: Element | undefined): string {
    const depth = Math.min(Math.max(Number.parseInt(properties?.attributes.lvl ?? '', 10) || 0, 0), 8);
    const last = this.levels[depth];
    this.levels = this.levels.slice(0, depth);
    const { type, startAt = '1' } = first(properties, 'buAutoNum')?.attributes ?? {};
    if (type === undefined) return '';
    const list = type + startAt;
    const count = last?.list === list ? last.count + 1 : Number(startAt);
    this.levels[depth] = { list, count };
    const text = numeral(count, type);
    if (type.endsWith('ParenBoth')) return `(${text})`;
    return type.endsWith('ParenR') ? `${text})` : `${text}.`;
  }
}

function roman(count: number): string {
  const [digits = '', value = count] = Object.entries(ROMAN).find(([, least]) => least <= count) ?? [];
  return count > 0 ? digits + roman(count - value) : '';
}

/** After "z" come "aa" and "bb". */
function letters(count: number): string {
  return String.fromCharCode(97 + ((count - 1) % 26)).repeat(Math.ceil(count / 26));
}
