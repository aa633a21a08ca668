import { posix } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { ToolError } from '../../tool-error.js';
import { type Archive, openArchive } from './archive.js';
import { checkTextLength, damaged, unsupported } from './faults.js';
import type { Extract } from './job.js';
import { textOfPart } from './office-text.js';
import { prefixed, walk } from './xml.js';

/** A reference from one part to another. `type` is the last word of its URI. */
interface Link {
  type: string;
  part: string;
}

interface Section {
  label?: string;
  text: string;
  /** Says what the text lacks. */
  note?: string;
}

const WORD_EXTRAS = {
  header: 'Header',
  footer: 'Footer',
  footnotes: 'Footnotes',
  endnotes: 'Endnotes',
  comments: 'Comments',
};

const SLIDE_EXTRAS = { diagramData: 'Diagram', notesSlide: 'Notes' };

const EMBEDDED = 'content embedded in another format (an altChunk), which cannot be read';
const RESAVE = 'Ask for a copy that Word has opened and saved, or a PDF.';

/** The text of a DOCX or PPTX file. */
export async function extractOffice(bytes: Buffer): Promise<Extract> {
  const sections: Section[] = [];
  let length = 0;
  try {
    for await (const section of sectionsOf(await openArchive(bytes))) {
      length += section.text.length;
      checkTextLength(length);
      sections.push(section);
    }
  } catch (error) {
    throw damaged(error);
  }
  const note = sections.find((section) => section.note)?.note;
  if (length === 0 && note) throw new ToolError(`it has no text but ${EMBEDDED}. ${RESAVE}`);
  if (length === 0) {
    throw new ToolError(
      'it has no text, so it is empty or holds only pictures, such as scanned pages. Those need OCR.',
    );
  }
  return { text: sections.map(({ label, text }) => (label ? `[${label}]\n${text}` : text)).join('\n\n'), note };
}

async function* sectionsOf(archive: Archive): AsyncGenerator<Section> {
  const [main] = partsOfType(await linksOf(archive, ''), 'officeDocument');
  if (main === undefined) {
    throw archive.has('[Content_Types].xml')
      ? damaged('it names no main part')
      : unsupported('a ZIP archive, but not a DOCX or PPTX file');
  }
  const links = await linksOf(archive, main);
  if (partsOfType(links, 'worksheet').length > 0) throw unsupported('a spreadsheet');
  const isDeck = [...links.values()].some(({ type }) => type === 'slide' || type === 'slideMaster');
  yield* (isDeck ? slides : wordSections)(archive, main, links);
}

async function* wordSections(archive: Archive, main: string, links: Map<string, Link>): AsyncGenerator<Section> {
  // The two forms of the standard spell this type in different cases.
  const embeds = [...links.values()].some(({ type }) => type.toLowerCase() === 'afchunk');
  const note = embeds ? `The text lacks ${EMBEDDED}. ${RESAVE}` : undefined;
  yield { text: await textOfPart(archive, main), note };
  for (const [type, label] of Object.entries(WORD_EXTRAS)) {
    // Each section of a document has its own headers and footers, which mostly repeat.
    const seen = new Set(['']);
    for (const part of partsOfType(links, type)) {
      const text = await textOfPart(archive, part);
      if (!seen.has(text)) yield { label, text };
      seen.add(text);
    }
  }
}

/** The order is that of the presentation's list. A slide that is moved may keep the number in its part's name. */
async function* slides(archive: Archive, main: string, links: Map<string, Link>): AsyncGenerator<Section> {
  const ids = new Set<string | undefined>();
  await walk(archive, main, {
    open(name, attributes) {
      if (name === 'sldId') ids.add(prefixed(attributes, 'id'));
      // An extension lists the slides again, by section.
      return name === 'extLst' ? 'skip' : undefined;
    },
  });
  for (const [index, id] of [...ids].entries()) {
    const part = links.get(id ?? '')?.part;
    if (part === undefined) throw damaged(`slide ${index + 1} is missing`);
    yield { label: `Slide ${index + 1}`, text: await textOfPart(archive, part) };
    const slideLinks = await linksOf(archive, part);
    for (const [type, label] of Object.entries(SLIDE_EXTRAS)) {
      for (const extra of partsOfType(slideLinks, type)) {
        const text = await textOfPart(archive, extra);
        if (text !== '') yield { label, text };
      }
    }
  }
}

/** A part's links within the archive, by id. The package's own are those of the part "". */
async function linksOf(archive: Archive, part: string): Promise<Map<string, Link>> {
  const folder = posix.dirname(part);
  const list = posix.join(folder, '_rels', `${posix.basename(part)}.rels`);
  const links = new Map<string, Link>();
  if (!archive.has(list)) return links;
  await walk(archive, list, {
    open(name, { Id = '', Type = '', Target = '', TargetMode }) {
      if (name !== 'Relationship' || TargetMode === 'External') return;
      const target = posix.resolve('/', folder, Target).slice(1);
      links.set(Id, { type: posix.basename(Type), part: archive.has(target) ? target : percentDecode(target) });
    },
  });
  return links;
}

function partsOfType(links: Map<string, Link>, type: string): string[] {
  return [...new Set([...links.values()].filter((link) => link.type === type).map(({ part }) => part))];
}
