import type { Archive } from './archive.js';
import { checkTextLength } from './faults.js';
import { type Attributes, prefixed, walk } from './xml.js';

/**
 * Properties, whose tab stops share a name with tabs; the second copy of a shape, kept for older programs; what tracked
 * changes have removed; and pronunciation guides.
 */
const NOT_CONTENT = new Set(['pPr', 'rPr', 'lstStyle', 'Fallback', 'del', 'moveFrom', 'rt']);
const CHARACTERS = new Map([
  ['tab', '\t'],
  ['ptab', '\t'],
  ['noBreakHyphen', '-'],
]);

/**
 * The text of one part of a DOCX or PPTX file, which name their paragraphs, runs and tables alike. A paragraph is a
 * line, and so is a table's row, with " | " between its cells.
 */
export async function textOfPart(archive: Archive, part: string): Promise<string> {
  const pieces: string[] = [];
  /** How many cells each open row has had, outermost first. */
  const rows: number[] = [];
  let length = 0;
  let isInText = false;
  let noteId: string | undefined;
  /** What ends the last paragraph. It is held back so that a cell or a row can end it in its own way. */
  let pending = '';

  function write(text: string): void {
    length += pending.length + text.length;
    checkTextLength(length);
    pieces.push(pending + text);
    pending = '';
  }

  function endLine(): void {
    if (rows.length === 0) pending = '\n';
    else if (!pieces.at(-1)?.endsWith(' ')) pending = ' ';
  }

  function open(name: string, attributes: Attributes): 'skip' | undefined {
    if (NOT_CONTENT.has(name) || (name === 'fld' && attributes.type === 'slidenum')) return 'skip';
    const character = CHARACTERS.get(name);
    if (character) write(character);
    else if (name === 'footnote' || name === 'endnote') noteId = prefixed(attributes, 'id');
    else if (name === 'footnoteRef' || name === 'endnoteRef') write(`${noteMark(name, noteId)}:`);
    else if (name === 'footnoteReference' || name === 'endnoteReference')
      write(noteMark(name, prefixed(attributes, 'id')));
    else if (name === 't') isInText = true;
    // A paragraph also starts a line, because that of a text box lies inside another.
    else if (name === 'p' || name === 'br' || name === 'cr') endLine();
    else if (name === 'tr') rows.push(0);
    else if (name === 'tc') startCell();
    return undefined;
  }

  function startCell(): void {
    const cells = rows.pop() ?? 0;
    rows.push(cells + 1);
    if (cells > 0) pending = '';
    write(cells > 0 ? ' | ' : '| ');
  }

  function close(name: string): void {
    if (name === 't') isInText = false;
    else if (name === 'p') endLine();
    else if (name === 'tr') {
      rows.pop();
      pending = '';
      write(' |');
      endLine();
    }
  }

  await walk(archive, part, { open, close, text: (text) => isInText && write(text) });
  return pieces.join('').trim();
}

/** Ties a note to the place that cites it, as Markdown does: "[^1]" for a footnote, "[^e1]" for an endnote. */
function noteMark(element: string, id = ''): string {
  return element.startsWith('endnote') ? `[^e${id}]` : `[^${id}]`;
}
