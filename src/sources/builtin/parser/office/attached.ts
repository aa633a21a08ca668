import { EMBEDDED_FILES, MEDIA, PICTURES } from '../notes.js';
import { textOfChart } from './chart.js';
import { linked, openPart, type Part, type Section } from './part.js';
import { textOfPart } from './prose.js';

/** By the type of a link, in lower case, as the two forms of the standard differ in that. */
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
