import { checkTextLength, damaged, Notes, Unreadable, unsupported } from '../faults.js';
import type { Extract } from '../job.js';
import { openArchive } from './archive.js';
import { linked, openPart, type Section } from './part.js';
import { slideSections, wordSections } from './sections.js';
import { sheetSections } from './workbook.js';

/** The text of a DOCX, PPTX or XLSX file. */
export async function extractOffice(bytes: Buffer): Promise<Extract> {
  const notes = new Notes();
  const sections: string[] = [];
  let length = 0;
  try {
    for await (const { label, text } of sectionsOf(bytes, notes)) {
      length += text.length;
      checkTextLength(length);
      sections.push(label ? `[${label}]\n${text}` : text);
    }
  } catch (error) {
    throw damaged(error);
  }
  const note = notes.write();
  if (length === 0) {
    const reason = 'it has no text, so it is empty or holds only pictures, such as scanned pages. Those need OCR.';
    throw new Unreadable(note ? `${reason} ${note}` : reason);
  }
  return { text: sections.join('\n\n'), note };
}

async function* sectionsOf(bytes: Buffer, notes: Notes): AsyncGenerator<Section> {
  const archive = await openArchive(bytes);
  const [name] = linked(await openPart({ archive, notes }, ''), 'officeDocument');
  if (name === undefined) {
    if (archive.has('[Content_Types].xml')) throw damaged('it names no main part');
    if (archive.has('META-INF/manifest.xml')) throw unsupported('in an OpenDocument format, such as ODT, ODS or ODP');
    throw unsupported('a ZIP archive, but not a DOCX, PPTX or XLSX file');
  }
  if (/\.bin$/i.test(name)) throw unsupported('a binary workbook (XLSB)');
  const main = await openPart({ archive, notes }, name);
  const has = (...types: string[]): boolean => types.some((type) => linked(main, type).length > 0);
  if (has('worksheet', 'chartsheet')) yield* sheetSections(main);
  else if (has('slide', 'slideMaster')) yield* slideSections(main);
  else yield* wordSections(main);
}
