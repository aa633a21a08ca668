import { getFormatFromId } from 'numfmt';
import { MAX_SHEET_COLUMNS } from '../../bounds.js';
import { checkTextLength, damaged, PICTURES } from '../faults.js';
import { struck, type Term, writeTerms } from '../notation.js';
import { type NumberWriter, numberWriter, writeRow } from './cells.js';
import { runFormatOf } from './formatting.js';
import { linked, openPart, type Part, type Section, urlOf } from './part.js';
import { textOfPart } from './prose.js';
import { attachedSections } from './sections.js';
import {
  type Attributes,
  all,
  type Element,
  first,
  type Handling,
  isOn,
  isTrue,
  prefixed,
  treeOf,
  type Visitor,
  walk,
} from './xml.js';

interface Style {
  write: NumberWriter;
  isStruck: boolean;
}

/** What the sheets of a workbook share. */
interface Workbook {
  strings: string[];
  styles: Style[];
  /** Set by programs that write formulas without working them out. Some of those save 0 as every result. */
  needsCalculation: boolean;
}

const PLAIN: Style = { write: numberWriter('General', false), isStruck: false };
const NO_RESULTS =
  'Formulas that were saved without a result are given as "=…". A copy that a spreadsheet program has opened and saved would have their values';

/** The sheets of an XLSX file, in the order of their tabs. */
export async function* sheetSections(main: Part): AsyncGenerator<Section> {
  const settings = await treeOf(main.archive, main.name);
  const workbook = {
    strings: await stringsOf(main),
    styles: await stylesOf(main, isTrue(first(settings, 'workbookPr')?.attributes.date1904)),
    needsCalculation: isTrue(first(settings, 'calcPr')?.attributes.fullCalcOnLoad),
  };
  for (const [index, { attributes }] of all(settings, 'sheets', 'sheet').entries()) {
    const place = `sheet ${index + 1}`;
    const { name = '', state = 'visible' } = attributes;
    const target = main.links.get(prefixed(attributes, 'id') ?? '')?.target;
    if (target === undefined) throw damaged(`${place} is missing`);
    const sheet = await openPart({ ...main, place }, target);
    const writer = new SheetWriter(sheet, workbook);
    await walk(sheet.archive, sheet.name, writer);
    yield { label: `Sheet ${index + 1}${state === 'visible' ? '' : ' (hidden)'}: ${name}`, text: writer.finish() };
    yield* commentSections(sheet);
    yield* attachedSections(sheet);
    for (const drawing of linked(sheet, 'drawing')) {
      const part = await openPart(sheet, drawing);
      const text = await textOfPart(part);
      if (text !== '') yield { label: 'Shapes', text };
      yield* attachedSections(part);
    }
  }
}

async function stringsOf(main: Part): Promise<string[]> {
  const strings: string[] = [];
  const add = (item: Element): unknown => strings.push(richText(item));
  for (const name of linked(main, 'sharedStrings')) {
    await walk(main.archive, name, { open: (element) => (element === 'si' ? add : undefined) });
  }
  return strings;
}

async function stylesOf(main: Part, isFrom1904: boolean): Promise<Style[]> {
  const sheet = await treeOf(main.archive, linked(main, 'styles')[0]);
  const patterns = new Map(all(sheet, 'numFmts', 'numFmt').map(({ attributes: a }) => [a.numFmtId, a.formatCode]));
  const fonts = all(sheet, 'fonts', 'font');
  return all(sheet, 'cellXfs', 'xf').map(({ attributes: { numFmtId = '0', fontId } }) => ({
    write: numberWriter(patterns.get(numFmtId) || getFormatFromId(Number(numFmtId)), isFrom1904),
    isStruck: isOn(fonts[Number(fontId)], 'strike'),
  }));
}

/** Excel keeps a copy of each threaded comment among the plain ones, for older programs. */
async function* commentSections(sheet: Part): AsyncGenerator<Section> {
  for (const name of linked(sheet, 'comments')) {
    const comments = all(await treeOf(sheet.archive, name), 'commentList', 'comment');
    const lines = comments.map((comment) => `${comment.attributes.ref}: ${richText(first(comment, 'text'))}`);
    if (lines.length > 0) yield { label: 'Comments', text: lines.join('\n') };
  }
}

/** A row is a line that starts with its number, which is how formulas, comments and people refer to it. */
class SheetWriter implements Visitor {
  private readonly lines: string[] = [];
  /** What the rows do not show: hidden columns, links, headers and footers. */
  private readonly remarks = new Set<string>();
  private cells: string[] = [];
  private row = 0;
  private isRowHidden = false;
  private column = 0;
  private length = 0;

  constructor(
    private readonly sheet: Part,
    private readonly workbook: Workbook,
  ) {}

  open(name: string, attributes: Attributes): Handling {
    if (name === 'c') return (cell) => this.addCell(cell);
    if (name === 'headerFooter') return ({ children }) => this.addMargins(children);
    if (name === 'extLst') return 'skip';
    if (name === 'row') {
      this.row = Number(attributes.r ?? this.row + 1);
      this.isRowHidden = isTrue(attributes.hidden);
      this.column = 0;
    } else if (name === 'col' && isTrue(attributes.hidden)) {
      const ends = new Set([attributes.min, attributes.max].map((end) => columnName(Number(end))));
      this.remarks.add(`Hidden columns: ${[...ends].join(' to ')}`);
    } else if (name === 'hyperlink') {
      const url = urlOf(this.sheet, prefixed(attributes, 'id'));
      if (url) this.remarks.add(`Link in ${attributes.ref}: ${url}`);
    }
    return undefined;
  }

  close(name: string): void {
    if (name !== 'row' || this.cells.length === 0) return;
    const line = `${this.row}${this.isRowHidden ? ' (hidden)' : ''} ${writeRow(this.cells)}`;
    this.length += line.length;
    checkTextLength(this.length);
    this.lines.push(line);
    this.cells = [];
  }

  finish(): string {
    return [...this.lines, ...this.remarks].join('\n');
  }

  private addCell(cell: Element): void {
    const { r: reference, s: styleId = '0', vm: richValue } = cell.attributes;
    this.column = reference ? columnNumber(reference) : this.column + 1;
    if (!(this.column >= 1 && this.column <= MAX_SHEET_COLUMNS)) {
      throw damaged(`${this.sheet.place} has a cell outside columns A to ${columnName(MAX_SHEET_COLUMNS)}`);
    }
    // Excel saves "#VALUE!" in place of a picture in a cell, or of a linked record such as a share's price.
    if (richValue) this.sheet.notes.add(`${PICTURES}, nor linked records: their cells show #VALUE!`, this.sheet.place);
    const style = this.workbook.styles[Number(styleId)] ?? PLAIN;
    const text = this.textOf(cell, style);
    if (text !== '') this.cells[this.column - 1] = style.isStruck ? struck(text) : text;
  }

  private textOf(cell: Element, style: Style): string {
    const type = cell.attributes.t ?? 'n';
    const value = first(cell, 'v')?.text;
    const formula = first(cell, 'f');
    if (type === 'inlineStr') return richText(first(cell, 'is'));
    const lacksResult = value === undefined || (value === '' && type !== 'str');
    if (formula && (lacksResult || (value === '0' && type === 'n' && this.workbook.needsCalculation))) {
      this.sheet.notes.add(NO_RESULTS, this.sheet.place);
      return `=${formula.text || '…'}`;
    }
    if (!value) return '';
    if (type === 'n') return style.write(value, this.sheet);
    if (type === 'b') return isTrue(value) ? 'TRUE' : 'FALSE';
    if (type !== 's') return unescaped(value);
    const shared = this.workbook.strings[Number(value)];
    if (shared === undefined) throw damaged(`a cell in row ${this.row} of ${this.sheet.place} has lost its text`);
    return shared;
  }

  private addMargins(margins: Element[]): void {
    for (const { name, text } of margins) {
      // An ampersand starts a code for a font, a size, a colour, a position or a field such as the page's number.
      const words = text.replace(/&(&|"[^"]*"|\d+|K[\da-f+-]{6}|.)/gi, (code) => (code === '&&' ? '&' : ' '));
      const line = words.trim().replace(/\s+/g, ' ');
      if (line !== '') this.remarks.add(`${name.endsWith('Header') ? 'Header' : 'Footer'}: ${line}`);
    }
  }
}

/** Text that may be in runs, each with a format of its own. Pronunciation guides are left out. */
function richText(item: Element | undefined): string {
  const terms = (item?.children ?? []).map((child): Term => {
    if (child.name !== 'r') return child.name === 't' ? child.text : '';
    const text = first(child, 't')?.text ?? '';
    const { mark, isStruck } = runFormatOf(first(child, 'rPr'));
    if (isStruck) return struck(text);
    return mark ? { mark, text } : text;
  });
  return unescaped(writeTerms(terms));
}

/** A character that XML cannot hold is saved as "_x000D_". */
function unescaped(text: string): string {
  return text.replace(/_x([\da-f]{4})_/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
}

function columnNumber(reference: string): number {
  const letters = reference.toUpperCase().replace(/[^A-Z]/g, '');
  return [...letters].reduce((number, letter) => number * 26 + letter.charCodeAt(0) - 64, 0);
}

function columnName(number: number): string {
  if (!(number >= 1)) return '';
  const at = Math.min(number, MAX_SHEET_COLUMNS) - 1;
  return columnName(Math.floor(at / 26)) + String.fromCharCode(65 + (at % 26));
}
