/** Writes the parts of a page that the converter would lose: pictures, forms' controls, notation and tables' columns. */
import type { DomNode, FormatCallback } from 'html-to-text';
import { MAX_PADDED_COLUMNS } from '../bounds.js';
import { MEDIA, type Notes, PICTURES } from './faults.js';
import { type MathNode, marksAround, picture, type Script, writeEquation } from './notation.js';

type Builder = Parameters<FormatCallback>[2];

/** The parser links each node to its neighbours, though the converter's types do not say so. */
type LinkedNode = DomNode & { prev?: LinkedNode | null; next?: LinkedNode | null };

interface Grid {
  row: number;
  column: number;
  /** For each column, the first row that no earlier cell reaches into. */
  freeFrom: number[];
}

/** A browser does not show the values of these kinds of input. */
const UNSEEN_INPUTS = new Set(['hidden', 'password']);
const MAX_SOURCE_LENGTH = 2000;
const MAX_SVG_DEPTH = 100;

const MAX_EQUATION_DEPTH = 100;
/** An annotation repeats its equation in another notation. */
const NOT_SHOWN = new Set(['annotation', 'annotation-xml', 'mphantom']);

const CELL_END = ' | ';

/** Each grid is kept by the element that holds its rows, as a span ends with that element. */
const grids = new WeakMap<DomNode, Grid>();

export const formatPicture: FormatCallback = (element, walk, builder) => {
  const { alt, 'aria-label': label, 'aria-hidden': isDecoration } = element.attribs;
  // An empty `alt` is how an author says that a picture means nothing.
  if (alt === '' || isDecoration === 'true') return;
  notesOf(builder).add(PICTURES);
  const description = alt ?? label ?? wordsOf(element, 0).join(' ');
  if (description.trim() !== '') builder.addInline(` ${picture(description)} `);
  if (element.name === 'canvas') walk(element.children, builder);
};

export const formatEmbedded: FormatCallback = (element, walk, builder) => {
  const isMedia = element.name === 'video' || element.name === 'audio';
  notesOf(builder).add(isMedia ? MEDIA : 'Frames and embedded files are not read');
  const { src, data }: Record<string, string | undefined> = element.attribs;
  const source = src ?? data;
  if (source && source.length <= MAX_SOURCE_LENGTH && !/^(data|about):/i.test(source)) {
    builder.addInline(` [Embedded: ${source}] `);
  }
  walk(element.children, builder);
};

export const formatControl: FormatCallback = (element, walk, builder) => {
  builder.addInline(` ${element.name === 'input' ? valueOfInput(element.attribs) : ''}`);
  walk(element.children, builder);
  builder.addInline(' ');
};

export const formatOption: FormatCallback = (element, walk, builder) => {
  builder.openBlock({ leadingLineBreaks: 1 });
  if ('selected' in element.attribs) builder.addInline('☒ ');
  walk(element.children, builder);
  builder.closeBlock({ trailingLineBreaks: 1 });
};

function valueOfInput({ type = '', value = '', checked }: Record<string, string | undefined>): string {
  if (/^(checkbox|radio)$/i.test(type)) return checked === undefined ? '☐' : '☒';
  return UNSEEN_INPUTS.has(type.toLowerCase()) ? '' : value;
}

/** The title and the labels of an SVG drawing. */
function wordsOf({ name, children }: DomNode, depth: number): string[] {
  if (depth > MAX_SVG_DEPTH) return [];
  const isShown = /^(text|tspan|textpath|title|desc)$/i.test(name ?? '');
  return children.flatMap((child) => {
    if (child.type === 'tag') return wordsOf(child, depth + 1);
    return isShown && child.type === 'text' ? [child.data ?? ''] : [];
  });
}

/** The converter hands its third argument to every formatter, though its types do not say so. */
function notesOf(builder: Builder): Notes {
  return (builder as Builder & { metadata: Notes }).metadata;
}

export const formatEquation: FormatCallback = (element, _walk, builder) => {
  builder.addInline(` ${writeEquation(toMathNode(element, 0))} `);
};

export const formatStruck: FormatCallback = (element, walk, builder) => {
  const mark = element.children.length > 0 ? '~~' : '';
  builder.addInline(mark);
  walk(element.children, builder);
  builder.addInline(mark);
};

export function scriptFormatter(mark: Script['mark']): FormatCallback {
  return (element, walk, builder) => {
    const [before, after] = marksOf(element, mark);
    builder.addInline(before);
    walk(element.children, builder);
    builder.addInline(after);
  };
}

function marksOf(element: LinkedNode, mark: Script['mark']): [before: string, after: string] {
  const script = { mark, text: writeEquation(toMathNode(element, 0)) };
  const slash = mark === '^' ? element.next : element.prev;
  const isFraction = /^[/⁄∕]$/.test(slash?.data ?? '') && slash?.prev?.name === 'sup' && slash.next?.name === 'sub';
  const [before, after] = marksAround(script, textAfter(element));
  // The space parts a fraction from a whole number before it.
  if (isFraction) return [before.replace('^', ' ').replace('_', ''), after];
  const holdsScript = element.children.some(({ name }) => name === 'sup' || name === 'sub');
  return holdsScript ? [`${mark}(`, ')'] : [before, after];
}

function textAfter(element: LinkedNode): string {
  let outer: LinkedNode | null | undefined = element;
  while (outer && !outer.next) outer = outer.parent;
  let node: DomNode | null | undefined = outer?.next;
  while (node && /^(span|a|b|i|em|strong|font)$/.test(node.name ?? '')) node = node.children[0];
  return node?.data ?? '';
}

function toMathNode({ name = '', children }: DomNode, depth: number): MathNode {
  if (depth > MAX_EQUATION_DEPTH) return { name: '', children: ['[Nested too deeply to show.]'] };
  return {
    name,
    children: children.flatMap((child): MathNode['children'] => {
      // White space between elements would count as a part of the structure.
      if (child.type === 'text') return child.data?.trim() ? [child.data] : [];
      return child.type === 'tag' && !NOT_SHOWN.has(child.name ?? '') ? [toMathNode(child, depth + 1)] : [];
    }),
  };
}

/** Writes a table's row as a line. Aligned columns would cost tokens, so only the count of cells keeps them in place. */
export const formatRow: FormatCallback = (row, walk, builder) => {
  const grid = gridOf(row);
  grid.row++;
  grid.column = 0;
  builder.openBlock({ leadingLineBreaks: 1 });
  walk(row.children, builder);
  builder.closeBlock({ trailingLineBreaks: 1 });
};

export const formatCell: FormatCallback = (cell, walk, builder) => {
  const grid = gridOf(cell.parent ?? cell);
  for (; (grid.freeFrom[grid.column] ?? 0) > grid.row; grid.column++) builder.addLiteral(CELL_END);
  const start = grid.column;
  const width = Math.max(1, Math.min(Number.parseInt(cell.attribs?.colspan, 10) || 1, MAX_PADDED_COLUMNS - start));
  const rowspan = Number.parseInt(cell.attribs?.rowspan, 10);
  // Zero spans all the rows that are left.
  const height = rowspan === 0 ? Number.POSITIVE_INFINITY : rowspan || 1;
  grid.column += width;
  grid.freeFrom.fill(grid.row + height, start, grid.column);
  walk(cell.children, builder);
  builder.addLiteral(CELL_END.repeat(width));
};

function gridOf(row: DomNode): Grid {
  const holder = row.parent ?? row;
  const grid = grids.get(holder) ?? { row: 0, column: 0, freeFrom: Array<number>(MAX_PADDED_COLUMNS).fill(0) };
  grids.set(holder, grid);
  return grid;
}
