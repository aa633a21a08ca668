/** Writes the values of sheets and charts. */
import { format, getFormatInfo, isValidFormat, TOKEN_DURATION, TOKEN_STRING, tokenize } from 'numfmt';
import type { Part } from './part.js';

/** Writes a number, which is given as the file spells it. */
export type NumberWriter = (stored: string, part: Part) => string;

/** A spreadsheet keeps this many digits. Any more in a fraction are the noise of binary arithmetic. */
const DIGITS = 15;
const DAYS_FROM_1900_TO_1904 = 1462;
const MS_PER_DAY = 86_400_000;
/** The first day of the year 10000. */
const END_OF_DATES = 2_958_466;

const LONG_NUMBERS = `Spreadsheets keep ${DIGITS} digits, so longer numbers may have been rounded before they were saved`;

/** A table's row. A cell that is missing from `cells` keeps its column. */
export function writeRow(cells: readonly (string | undefined)[]): string {
  return `| ${Array.from(cells, (cell = '') => inCell(cell)).join(' | ')} |`;
}

/** Keeps a cell's own text from ending the cell or its row. */
export function inCell(text: string): string {
  return text.replaceAll('|', '\\|').replace(/[\r\n]+/g, ' ');
}

/** Writes numbers as a format shows them, but dates as in ISO 8601, since "01/02/24" could be any of three days. */
export function numberWriter(pattern: string, isFrom1904: boolean): NumberWriter {
  // The locale in "[$€-407]" would make 1,234 into "1.234", in a sheet whose other numbers have decimal points.
  const neutral = pattern.replace(/\[\$([^\]-]*)-[^\]]*\]/g, (_, symbol: string) => symbol && `[$${symbol}]`);
  const write = valueWriter(isValidFormat(neutral) ? neutral : 'General', isFrom1904);
  return (stored, { notes, place }) => {
    const value = Number(stored);
    if (stored.trim() === '' || !Number.isFinite(value)) return stored;
    if (Math.abs(value) < 10 ** DIGITS) return write(value);
    // Formatting would make up digits, which is worse than an exponent if the number is an id.
    notes.add(LONG_NUMBERS, place);
    return stored;
  };
}

function valueWriter(pattern: string, isFrom1904: boolean): (value: number) => string {
  const { type, isDate, isPercent, scale } = getFormatInfo(pattern);
  if (/^(general|@)$/i.test(pattern)) return plain;
  if (isDate) {
    const isDuration = tokenize(pattern).some((token) => token.type === TOKEN_DURATION);
    const offset = isFrom1904 ? DAYS_FROM_1900_TO_1904 : 0;
    return (days) => (isDuration || (type === 'time' && days < 1) ? duration(days) : date(days + offset, type));
  }
  // Such formats show digits that are not the value's own, or show them at another scale.
  const mayMislead =
    type === 'fraction' ||
    type === 'scientific' ||
    (scale !== 1 && !isPercent) ||
    tokenize(pattern).some((token) => token.type === TOKEN_STRING && /\d/.test(token.raw));
  return (value) => {
    const shown = format(pattern, value, { throws: false }).trim().replace(/\s+/g, ' ');
    if (shown === '') return plain(value);
    return !mayMislead && showsAllOf(value, shown) ? shown : `${shown} (=${plain(value)})`;
  };
}

/** A format may round a value, put words in its place, or show its sign only by a colour. */
function showsAllOf(value: number, shown: string): boolean {
  const [mantissa = ''] = Math.abs(value)
    .toExponential(DIGITS - 1)
    .split('e');
  const digits = mantissa.replace('.', '').replace(/0+$/, '') || '0';
  return shown.replace(/\D/g, '').includes(digits) && (value >= 0 || /[-−(]/.test(shown));
}

function plain(value: number): string {
  return String(Number(value.toPrecision(DIGITS)));
}

function date(days: number, type: string): string {
  if (days < 0 || days >= END_OF_DATES) return plain(days);
  const isDayAlone = type === 'date' && Number.isInteger(days);
  return format(isDayAlone ? 'yyyy-mm-dd' : `yyyy-mm-dd hh:mm:${secondsFormat(days)}`, days);
}

function duration(days: number): string {
  return (days < 0 ? '-' : '') + format(`[hh]:mm:${secondsFormat(days)}`, Math.abs(days));
}

function secondsFormat(days: number): string {
  return Math.round(days * MS_PER_DAY) % 1000 === 0 ? 'ss' : 'ss.000';
}
