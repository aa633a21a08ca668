/** Writes a table's row as a line. Aligned columns would cost tokens, so only the count of cells keeps them in place. */
import type { DomNode, FormatCallback } from 'html-to-text';
import { MAX_PADDED_COLUMNS } from '../bounds.js';

interface Grid {
  row: number;
  column: number;
  /** For each column, the first row that no earlier cell reaches into. */
  freeFrom: number[];
}

const CELL_END = ' | ';

/** By the element that holds the rows, as a span ends with it. */
const grids = new WeakMap<DomNode, Grid>();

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
