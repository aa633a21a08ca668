import { exact } from './terminal.js';

/** Lines cells up. No cell can break out of its row. */
export function toColumns(cells: string[][]): string {
  const rows = cells.map((row) => row.map(exact));
  const widths = (rows[0] ?? []).map((_, at) => Math.max(...rows.map((row) => row[at]?.length ?? 0)));
  const toLine = (row: string[]): string => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join('  ');
  return rows.map((row) => toLine(row).trimEnd()).join('\n');
}
