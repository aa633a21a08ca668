/** Goes through the parts of an Office file in the order in which they are read. Sheets are in workbook.ts. */
import { damaged, EMBEDDED_FILES, MEDIA, PICTURES } from '../faults.js';
import { textOfChart } from './chart.js';
import { wordStyles } from './formatting.js';
import { linked, openPart, type Part, type Section } from './part.js';
import { textOfPart } from './prose.js';
import { all, isTrue, prefixed, treeOf, walk } from './xml.js';

const WORD_EXTRAS = {
  header: 'Header',
  footer: 'Footer',
  footnotes: 'Footnotes',
  endnotes: 'Endnotes',
  comments: 'Comments',
};

/** The note for each type of link that is not read. Types are in lower case, as the standard's two forms differ in case. */
const NOT_READ = new Map([
  ['image', PICTURES],
  ['model3d', PICTURES],
  ['audio', MEDIA],
  ['video', MEDIA],
  ['media', MEDIA],
  ['oleobject', EMBEDDED_FILES],
  ['package', EMBEDDED_FILES],
  ['subdocument', 'Subdocuments are separate files, and are not read'],
  ['control', 'Form controls are not read'],
  ['ctrlprop', 'Form controls are not read'],
  ['chartex', 'Charts of the newer kinds, such as waterfalls, treemaps and maps, are not read'],
  ['afchunk', 'Content in another format (an altChunk) is not read. Ask for a copy that Word has opened and saved'],
]);

export async function* wordSections(main: Part): AsyncGenerator<Section> {
  const styles = await wordStyles(main);
  yield { text: await textOfPart(main, { styles }) };
  yield* attachedSections(main);
  for (const [type, label] of Object.entries(WORD_EXTRAS)) {
    // Each section of a document has its own headers and footers, which mostly repeat.
    const seen = new Set(['']);
    for (const name of linked(main, type)) {
      const part = await openPart(main, name);
      const text = await textOfPart(part, { styles });
      if (!seen.has(text)) yield { label, text };
      seen.add(text);
      yield* attachedSections(part);
    }
  }
}

/** The order is that of the presentation's list. A slide that is moved may keep the number in its part's name. */
export async function* slideSections(main: Part): AsyncGenerator<Section> {
  const list = all(await treeOf(main.archive, main.name), 'sldIdLst', 'sldId');
  const ids = new Set(list.map(({ attributes }) => prefixed(attributes, 'id')));
  const layouts = new Set<string>();
  for (const [index, id = ''] of [...ids].entries()) {
    const place = `slide ${index + 1}`;
    const name = main.links.get(id)?.target;
    if (name === undefined) throw damaged(`${place} is missing`);
    const slide = await openPart({ ...main, place }, name);
    const label = `Slide ${index + 1}${(await isHidden(slide)) ? ' (hidden)' : ''}`;
    yield { label, text: await textOfPart(slide) };
    yield* attachedSections(slide);
    for (const [type, label] of Object.entries({ notesSlide: 'Notes', comments: 'Comments' })) {
      for (const extra of linked(slide, type)) {
        const text = await textOfPart(await openPart(slide, extra));
        if (text !== '') yield { label, text };
      }
    }
    for (const layout of linked(slide, 'slideLayout')) layouts.add(layout);
  }
  yield* masterSections(main, layouts);
}

async function isHidden({ archive, name }: Part): Promise<boolean> {
  let isShown = true;
  await walk(archive, name, {
    open(_root, { show = '1' }) {
      isShown = isTrue(show);
      return 'skip';
    },
  });
  return !isShown;
}

/** The text that slides get from the layouts that they use and from those layouts' masters, such as a legal notice. */
async function* masterSections(main: Part, layouts: Set<string>): AsyncGenerator<Section> {
  const names = new Set(layouts);
  const seen = new Set(['']);
  for (const name of names) {
    const part = await openPart(main, name);
    for (const master of linked(part, 'slideMaster')) names.add(master);
    const text = await textOfPart(part, { skipsPlaceholders: true });
    if (!seen.has(text)) yield { label: 'Slide master', text };
    seen.add(text);
  }
}

/** The charts and diagrams of a page, slide or sheet. Whatever else is attached to it gets a note. */
export async function* attachedSections(part: Part): AsyncGenerator<Section> {
  for (const { type } of part.links.values()) {
    const remark = NOT_READ.get(type.toLowerCase());
    if (remark) part.notes.add(remark, part.place);
  }
  for (const name of linked(part, 'chart')) {
    yield { label: 'Chart', text: await textOfChart(await openPart(part, name)) };
  }
  for (const name of linked(part, 'diagramData')) {
    const text = await textOfPart(await openPart(part, name));
    if (text !== '') yield { label: 'Diagram', text };
  }
}
