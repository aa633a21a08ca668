import { MAX_PADDED_COLUMNS } from '../bounds.js';
import type { Archive } from './archive.js';
import { type MathNode, writeEquation } from './equation.js';
import { checkTextLength } from './faults.js';
import { mendFractions, type Script, writeScript } from './notation.js';
import { type Attributes, prefixed, type Visitor, walk } from './xml.js';

/**
 * A paragraph's properties, whose tab stops share a name with tabs; the second copy of a shape, kept for older programs;
 * what tracked changes have removed or replaced; and pronunciation guides.
 */
const NOT_CONTENT = new Set('pPr lstStyle Fallback del moveFrom rPrChange tcPrChange trPrChange rt'.split(' '));
const CHARACTERS = new Map([
  ['tab', '\t'],
  ['ptab', '\t'],
  ['noBreakHyphen', '-'],
]);
const MARKS = new Map<string | undefined, Script['mark']>([
  ['superscript', '^'],
  ['subscript', '_'],
]);

interface Row {
  cells: number;
  /** The empty cells that are owed for columns that are spanned or skipped. */
  padding: number;
}

/**
 * The text of one part of a DOCX or PPTX file, which name their paragraphs, runs and tables alike. A paragraph is a
 * line, and so is a table's row, with " | " between its cells.
 */
export async function textOfPart(archive: Archive, part: string): Promise<string> {
  const writer = new PartWriter();
  await walk(archive, part, writer);
  return writer.finish();
}

class PartWriter implements Visitor {
  private readonly pieces: string[] = [];
  /** The open rows, and the open elements of an equation, outermost first. */
  private readonly rows: Row[] = [];
  private readonly equation: MathNode[] = [];
  private length = 0;
  private isInText = false;
  private noteId?: string;
  /** Set while a run is raised or lowered. */
  private mark?: Script['mark'];
  /** Held back, as one exponent may be split over several runs. */
  private script?: Script;
  /** What ends the last paragraph. It is held back so that a cell or a row can end it in its own way. */
  private pending = '';

  open(name: string, attributes: Attributes): 'skip' | undefined {
    if (NOT_CONTENT.has(name) || (name === 'fld' && attributes.type === 'slidenum')) return 'skip';
    if (name === 't') this.isInText = true;
    if (name === 'oMath' || this.equation.length > 0) {
      const node: MathNode = { name, value: prefixed(attributes, 'val'), children: [] };
      this.equation.at(-1)?.children.push(node);
      this.equation.push(node);
    } else this.openInProse(name, attributes);
    return undefined;
  }

  text(text: string): void {
    if (!this.isInText) return;
    const node = this.equation.at(-1);
    if (node) node.children.push(text);
    else if (this.mark === undefined) this.write(text);
    else {
      if (this.script?.mark !== this.mark) this.endScript();
      this.script = { mark: this.mark, text: (this.script?.text ?? '') + text };
    }
  }

  close(name: string): void {
    if (name === 't') this.isInText = false;
    const node = this.equation.pop();
    if (node) {
      if (this.equation.length === 0) this.writeApart(writeEquation(node));
    } else if (name === 'r' || name === 'fld' || name === 'br') this.mark = undefined;
    else if (name === 'p') this.endLine();
    else if (name === 'tr') this.endRow();
  }

  finish(): string {
    this.endScript();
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
    else if (name === 'r') this.mark = undefined;
    else if (name === 'vertAlign') this.mark = MARKS.get(prefixed(attributes, 'val'));
    else if (name === 'rPr') this.mark = markOfBaseline(attributes.baseline);
    // A paragraph also starts a line, because that of a text box lies inside another.
    else if (name === 'p' || name === 'br' || name === 'cr') this.endLine();
    else if (name === 'tr') this.rows.push({ cells: 0, padding: 0 });
    else if (row && name === 'tc') this.startCell(row);
    // PPTX has no such elements, and needs no padding: it keeps a cell for each column that is spanned.
    else if (row && name === 'gridSpan') row.padding = Number(prefixed(attributes, 'val')) - 1;
    else if (row && name === 'gridBefore') row.padding = Number(prefixed(attributes, 'val'));
  }

  private write(text: string): void {
    this.endScript(text);
    this.length += this.pending.length + text.length;
    checkTextLength(this.length);
    this.pieces.push(this.pending + text);
    this.pending = '';
  }

  /** Keeps an equation from running into a number before it. */
  private writeApart(text: string): void {
    this.endScript();
    const wouldMerge = this.pending === '' && /\d/.test(this.pieces.at(-1)?.at(-1) ?? '') && /^\d/.test(text);
    this.write(wouldMerge ? ` ${text}` : text);
  }

  private endScript(following = ''): void {
    const { script } = this;
    this.script = undefined;
    if (script) this.write(writeScript(script, following));
  }

  private endLine(): void {
    this.endScript();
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

/** PPTX gives the height of a run above the line. */
function markOfBaseline(baseline = '0'): Script['mark'] | undefined {
  const height = Number.parseFloat(baseline);
  if (height > 0) return '^';
  return height < 0 ? '_' : undefined;
}

/** Ties a note to the place that cites it, as Markdown does: "[^1]" for a footnote, "[^e1]" for an endnote. */
function noteMark(element: string, id = ''): string {
  return element.startsWith('endnote') ? `[^e${id}]` : `[^${id}]`;
}
