import { MAX_PADDED_COLUMNS } from '../../bounds.js';
import { checkTextLength } from '../faults.js';
import { type MathNode, mendFractions, picture, struck, writeEquation, writeScript } from '../notation.js';
import { inCell } from './cells.js';
import type { WordStyles } from './formatting.js';
import { type RunFormat, runFormatOf, ShapeList } from './formatting.js';
import { type Part, urlOf } from './part.js';
import {
  type Attributes,
  all,
  type Element,
  first,
  type Handling,
  isOn,
  prefixed,
  setting,
  type Visitor,
  walk,
} from './xml.js';

/**
 * The properties of lists and of paragraphs' ends; the second copy of a shape, kept for older programs; what tracked
 * changes have removed or replaced; and pronunciation guides.
 */
const NOT_CONTENT = new Set('lstStyle endParaRPr sdtPr Fallback del moveFrom tcPrChange trPrChange rt'.split(' '));
const CHARACTERS = new Map([
  ['tab', '\t'],
  ['ptab', '\t'],
  ['noBreakHyphen', '-'],
]);
/** A comment on a slide is a `text`, in files from before comments had threads. */
const TEXTS = new Set(['t', 'text']);
const REMARKS = new Map([
  ['sym', 'Characters from fonts of symbols, such as Wingdings, show as \ufffd'],
  ['contentPart', 'Handwriting is not read'],
]);

interface Row {
  cells: number;
  /** The empty cells that are owed for columns that are spanned or skipped. */
  padding: number;
}

interface Options {
  /** The document's styles, if the part belongs to a DOCX file. */
  styles?: WordStyles;
  /** On a layout or a master, placeholders hold only prompts such as "Click to edit". */
  skipsPlaceholders?: boolean;
}

/**
 * The text of one part of an Office file. The three formats name their paragraphs, runs and tables alike. A paragraph
 * is a line, and so is a table's row, with " | " between its cells.
 */
export async function textOfPart(part: Part, options: Options = {}): Promise<string> {
  const writer = new PartWriter(part, options);
  await walk(part.archive, part.name, writer);
  return writer.finish();
}

class PartWriter implements Visitor {
  private readonly pieces: string[] = [];
  /** The open rows, and the open elements of an equation, outermost first. */
  private readonly rows: Row[] = [];
  private readonly equation: MathNode[] = [];
  /** For each open field of a DOCX file, its instruction, which may be a hyperlink. */
  private readonly fields: string[] = [];
  private length = 0;
  private isInText = false;
  private isInPlaceholder = false;
  private noteId?: string;
  private format: RunFormat = {};
  /** Where the open hyperlink of a DOCX file leads, and where the open run of any other does. */
  private linkUrl?: string;
  private runUrl?: string;
  /** Formatted text is held back, as one exponent or one struck phrase may be split over several runs. */
  private held?: RunFormat & { text: string };
  /** What ends the last paragraph. It is held back so that a cell or a row can end it in its own way. */
  private pending = '';
  private shapeList = new ShapeList();
  /** A paragraph on a slide is numbered only once it turns out to have text. */
  private unnumbered?: { properties?: Element };

  constructor(
    private readonly part: Part,
    private readonly options: Options,
  ) {}

  open(name: string, attributes: Attributes): Handling {
    if (NOT_CONTENT.has(name) || (name === 'fld' && attributes.type === 'slidenum')) return 'skip';
    if (name === 'txBody' && this.isInPlaceholder && this.options.skipsPlaceholders) return 'skip';
    if (TEXTS.has(name)) this.isInText = true;
    if (name === 'oMath' || this.equation.length > 0) {
      const node: MathNode = { name, value: prefixed(attributes, 'val'), children: [] };
      this.equation.at(-1)?.children.push(node);
      this.equation.push(node);
      return undefined;
    }
    if (name === 'pPr') return (properties) => this.startParagraph(properties);
    if (name === 'rPr') return (properties) => this.startRun(properties);
    if (name === 'ffData') return (field) => this.write(valueOfField(field));
    if (name === 'instrText') return ({ text }) => this.fields.push((this.fields.pop() ?? '') + text);
    this.openInProse(name, attributes);
    this.openBesideProse(name, attributes);
    return undefined;
  }

  text(given: string): void {
    if (!this.isInText) return;
    const text = this.rows.length > 0 ? inCell(given) : given;
    const { mark, isStruck } = this.format;
    const node = this.equation.at(-1);
    if (this.unnumbered) this.writeLabel(this.shapeList.nextLabel(this.unnumbered.properties));
    if (node) node.children.push(text);
    else if (mark === undefined && !isStruck) this.write(text);
    else {
      if (this.held?.mark !== mark || this.held?.isStruck !== isStruck) this.writeHeld();
      this.held = { mark, isStruck, text: (this.held?.text ?? '') + text };
    }
  }

  close(name: string): void {
    if (TEXTS.has(name)) this.isInText = false;
    const node = this.equation.pop();
    if (node) {
      if (this.equation.length === 0) this.writeApart(writeEquation(node));
    } else if (name === 'r' || name === 'fld' || name === 'br') this.endRun();
    else if (name === 'hyperlink') this.writeUrl(this.linkUrl);
    else if (name === 'p' || name === 'text') this.endLine();
    else if (name === 'tr') this.endRow();
  }

  finish(): string {
    this.writeHeld();
    return mendFractions(this.pieces.join('')).trim();
  }

  private openInProse(name: string, attributes: Attributes): void {
    const character = CHARACTERS.get(name);
    const row = this.rows.at(-1);
    if (character) this.write(character);
    else if (name === 'footnote' || name === 'endnote') this.noteId = prefixed(attributes, 'id');
    else if (name === 'footnoteRef' || name === 'endnoteRef') this.write(`${noteMark(name, this.noteId)}:`);
    else if (name === 'footnoteReference' || name === 'endnoteReference')
      this.write(noteMark(name, prefixed(attributes, 'id')));
    else if (name === 'r') this.format = {};
    // A paragraph also starts a line, because that of a text box lies inside another.
    else if (name === 'p' || name === 'br' || name === 'cr') this.endLine();
    else if (name === 'tr') this.rows.push({ cells: 0, padding: 0 });
    else if (row && name === 'tc') this.startCell(row);
    // PPTX has no such elements, and needs no padding: it keeps a cell for each column that is spanned.
    else if (row && name === 'gridSpan') row.padding = Number(prefixed(attributes, 'val')) - 1;
    else if (row && name === 'gridBefore') row.padding = Number(prefixed(attributes, 'val'));
  }

  /** Shapes, links and the like, which keep what they say in attributes. */
  private openBesideProse(name: string, attributes: Attributes): void {
    const remark = REMARKS.get(name);
    if (remark) this.part.notes.add(remark, this.part.place);
    if (name === 'sym') this.write('\ufffd');
    else if (name === 'p') this.unnumbered = {};
    else if (name === 'txBody') this.shapeList = new ShapeList();
    else if (name === 'sp' || name === 'ph') this.isInPlaceholder = name === 'ph';
    else if (name === 'hyperlink') this.linkUrl = urlOf(this.part, prefixed(attributes, 'id'));
    else if (name === 'fldChar') this.markField(prefixed(attributes, 'fldCharType'));
    // A watermark, such as "DRAFT".
    else if (name === 'textpath' && attributes.string) this.writeLine(attributes.string);
    // Word describes a picture twice, under both names.
    else if (name === (this.options.styles ? 'docPr' : 'cNvPr') && attributes.descr) {
      this.writeLine(picture(attributes.descr));
    }
  }

  private startParagraph(properties: Element): void {
    if (this.options.styles) this.writeLabel(this.options.styles.nextLabel(properties));
    else this.unnumbered = { properties };
  }

  private writeLabel(label: string): void {
    this.unnumbered = undefined;
    if (label !== '') this.write(`${label} `);
  }

  private startRun(properties: Element): void {
    this.format = runFormatOf(properties, ...(this.options.styles?.runProperties(setting(properties, 'rStyle')) ?? []));
    this.runUrl = urlOf(this.part, prefixed(first(properties, 'hlinkClick')?.attributes ?? {}, 'id'));
  }

  private endRun(): void {
    this.writeUrl(this.runUrl);
    this.runUrl = undefined;
    this.format = {};
  }

  private markField(mark: string | undefined): void {
    if (mark === 'begin') this.fields.push('');
    else if (mark === 'end') this.writeUrl(/^\s*HYPERLINK\s+"([^"]+)"/.exec(this.fields.pop() ?? '')?.[1]);
  }

  private writeUrl(url: string | undefined): void {
    if (url && !this.pieces.at(-1)?.endsWith(url.replace(/^mailto:|\/$/g, ''))) this.write(` [${url}]`);
  }

  private writeLine(text: string): void {
    this.endLine();
    this.write(text);
    this.endLine();
  }

  private write(text: string): void {
    this.writeHeld(text);
    this.length += this.pending.length + text.length;
    checkTextLength(this.length);
    this.pieces.push(this.pending + text);
    this.pending = '';
  }

  /** Keeps an equation from running into a number before it. */
  private writeApart(text: string): void {
    this.writeHeld();
    const wouldMerge = this.pending === '' && /\d/.test(this.pieces.at(-1)?.at(-1) ?? '') && /^\d/.test(text);
    this.write(wouldMerge ? ` ${text}` : text);
  }

  private writeHeld(following = ''): void {
    if (!this.held) return;
    const { mark, isStruck, text } = this.held;
    this.held = undefined;
    const written = mark ? writeScript({ mark, text }, following) : text;
    this.write(isStruck ? struck(written) : written);
  }

  private endLine(): void {
    this.writeHeld();
    if (this.rows.length === 0) this.pending = '\n';
    else if (!this.pieces.at(-1)?.endsWith(' ')) this.pending = ' ';
  }

  private startCell(row: Row): void {
    this.pad(row);
    this.writeBar(row);
  }

  private pad(row: Row): void {
    for (; row.padding > 0 && row.cells < MAX_PADDED_COLUMNS; row.padding--) this.writeBar(row);
  }

  private writeBar(row: Row): void {
    if (row.cells > 0) this.pending = '';
    this.write(row.cells++ > 0 ? ' | ' : '| ');
  }

  private endRow(): void {
    const row = this.rows.pop();
    if (row) this.pad(row);
    this.pending = '';
    this.write(' |');
    this.endLine();
  }
}

/** A check box or a list in one of Word's older forms, which saves its value as a setting and not as text. */
function valueOfField(field: Element): string {
  const box = first(field, 'checkBox');
  if (box) return isOn(box, first(box, 'checked') ? 'checked' : 'default') ? '☒' : '☐';
  const list = first(field, 'ddList');
  return setting(all(list, 'listEntry')[Number(setting(list, 'result') ?? setting(list, 'default') ?? 0)]) ?? '';
}

/** Ties a note to the place that cites it, as Markdown does: "[^1]" for a footnote, "[^e1]" for an endnote. */
function noteMark(element: string, id = ''): string {
  return element.startsWith('endnote') ? `[^e${id}]` : `[^${id}]`;
}
