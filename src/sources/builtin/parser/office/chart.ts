import { MAX_CHART_POINTS } from '../../bounds.js';
import { checkTextLength, damaged } from '../faults.js';
import { numberWriter, writeRow } from './cells.js';
import { linked, openPart, type Part } from './part.js';
import { textOfPart } from './prose.js';
import { all, descendants, type Element, first, isOn, treeOf } from './xml.js';

type Row = (string | undefined)[];

const NO_VALUES = 'A chart that was saved without its values gives the cells that they come from';

/** A chart's titles, and then a table with a row for each series, under its categories or its x values. */
export async function textOfChart(part: Part): Promise<string> {
  const space = await treeOf(part.archive, part.name);
  const chart = first(space, 'chart');
  const plots = first(chart, 'plotArea')?.children ?? [];
  const rowsOf = (source: Element | undefined): Row[] => pointsOf(source, part, isOn(space, 'date1904'));
  const nameOf = (holder: Element | undefined): string => {
    const source = first(holder, 'tx');
    const typed = all(source, 'rich', 'p').map((line) => descendants(line, 't').map(({ text }) => text));
    const words = [...typed.map((runs) => runs.join('')), first(source, 'v')?.text, ...rowsOf(source).flat()];
    return words.filter(Boolean).join(' ');
  };

  const axes = plots.map((axis) => nameOf(first(axis, 'title'))).filter(Boolean);
  const lines = [nameOf(first(chart, 'title')), ...axes.map((title) => `Axis: ${title}`)];
  let length = 0;
  let lastHeading = '';
  for (const [index, series] of plots.flatMap((plot) => all(plot, 'ser')).entries()) {
    const table = (label: string, ...names: string[]): string =>
      names.flatMap((name) => rowsOf(first(series, name)).map((row) => writeRow([label, ...row]))).join('\n');
    const name = nameOf(series) || `Series ${index + 1}`;
    const heading = table(first(series, 'xVal') ? 'x' : '', 'cat', 'xVal');
    const rows = [heading === lastHeading ? '' : heading, table(name, 'val', 'yVal'), table('size', 'bubbleSize')];
    lastHeading = heading;
    length += rows.join('').length;
    checkTextLength(length);
    lines.push(...rows);
  }
  for (const shapes of linked(part, 'chartUserShapes')) lines.push(await textOfPart(await openPart(part, shapes)));
  return lines.filter(Boolean).join('\n');
}

/** The copy of its cells that a chart keeps. Categories that are grouped give a row for each level, outermost first. */
function pointsOf(source: Element | undefined, part: Part, isFrom1904: boolean): Row[] {
  const holder = source?.children.find(({ name }) => /(Ref|Lit)$/.test(name));
  const cache = holder?.name.endsWith('Lit') ? holder : holder?.children.find(({ name }) => name.endsWith('Cache'));
  if (!cache) {
    const cells = first(holder, 'f')?.text;
    if (cells) part.notes.add(NO_VALUES, part.place);
    return cells ? [[`=${cells}`]] : [];
  }
  const write = numberWriter(first(cache, 'formatCode')?.text || 'General', isFrom1904);
  const levels = all(cache, 'lvl').reverse();
  return (levels.length > 0 ? levels : [cache]).map((level) => {
    const row: Row = [];
    for (const point of all(level, 'pt')) {
      const index = Number(point.attributes.idx);
      if (!(index >= 0 && index < MAX_CHART_POINTS)) throw damaged(`a chart has a point numbered ${index}`);
      const value = first(point, 'v')?.text ?? '';
      row[index] = cache.name.startsWith('num') ? write(value, part) : value;
    }
    return row;
  });
}
