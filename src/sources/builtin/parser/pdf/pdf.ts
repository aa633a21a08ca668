import { getDocumentProxy } from 'unpdf';
import { ToolError } from '../../../../tools/tool-error.js';
import { checkTextLength, damaged, encrypted } from '../faults.js';
import type { Extract } from '../job.js';
import { EMBEDDED_FILES, joinNotes, listOf, Notes, PICTURES } from '../notes.js';
import { type Annotation, hasFiles, hasMarks, linesOfAnnotations } from './annotations.js';
import { inReadingOrder, mayBeOutOfOrder } from './order.js';
import { textOfPieces } from './text.js';

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>;
type Fault = 'damaged' | 'font' | 'blank' | 'order' | 'marks';

interface Page {
  text: string;
  /** Why some or all of the page's text is missing or may be wrong. */
  faults: Set<Fault>;
}

const PAGE_NOTES: Record<Fault, string> = {
  damaged: 'Damaged pages, which may lack text',
  font: 'Pages that lack text because a font cannot be decoded',
  blank: 'Pages with no text, which may be scanned',
  order: 'Pages in a script such as Arabic, Hebrew or Devanagari, whose letters and words may be out of order',
  marks: 'Pages with stamps, handwriting or strike-outs over them, which are not read',
};

/** A picture's header is never compressed. Asking PDF.js for a page's pictures would decode them all. */
const PICTURE_HEADER = /\/Subtype\s*\/Image\b/;

/** The text of a PDF, each page under a line such as "[Page 1]". */
export async function extractPdf(bytes: Buffer): Promise<Extract> {
  const notes = new Notes();
  const pages = await readPages(bytes, notes).catch((error: unknown) => {
    throw error instanceof Error && error.name === 'PasswordException' ? encrypted() : damaged(error);
  });
  if (pages.every(({ text }) => text === '')) throw whyNoText(pages);
  const pageNotes = Object.entries(PAGE_NOTES).map(([fault, label]) => {
    const numbers = pages.flatMap(({ faults }, index) => (faults.has(fault as Fault) ? [index + 1] : []));
    return numbers.length > 0 ? `${label} (${numbers.length} of ${pages.length}): ${listOf(numbers)}.` : undefined;
  });
  if (PICTURE_HEADER.test(bytes.toString('latin1'))) notes.add(PICTURES);
  return {
    text: pages.map(({ text }, index) => `[Page ${index + 1}]\n${text}`).join('\n\n'),
    note: joinNotes(...pageNotes, notes.write()),
  };
}

function whyNoText(pages: Page[]): ToolError {
  const faults = new Set(pages.flatMap((page) => [...page.faults]));
  if (pages.length === 0 || faults.has('damaged')) return damaged('no page can be read');
  if (faults.has('font')) return new ToolError('its fonts cannot be decoded. Ask for a copy with its fonts embedded.');
  return new ToolError('no page has any text, so it is probably scanned. Ask for a copy that has been through OCR.');
}

async function readPages(bytes: Uint8Array, notes: Notes): Promise<Page[]> {
  let faults = new Set<Fault>();
  // PDF.js passes over what it cannot read, and says so only on the console. This thread has no other use for that.
  console.warn = (warning: string): void => {
    if (/Invalid stream|ignoring errors/.test(warning)) faults.add('damaged');
    else if (/translateFont failed/.test(warning)) faults.add('font');
  };
  // PDF.js refuses a Buffer.
  const pdf = await getDocumentProxy(new Uint8Array(bytes));
  await noteAttachments(pdf, notes);
  const pages: Page[] = [];
  let length = 0;
  // One page at a time, since unpdf's own `extractText` holds them all in memory.
  for (let number = 1; number <= pdf.numPages; number++) {
    faults = new Set();
    const page = await pdf.getPage(number);
    const { items } = await page.getTextContent();
    const annotations: Annotation[] = await page.getAnnotations().catch(() => {
      faults.add('damaged');
      return [];
    });
    page.cleanup();
    const drawn = textOfPieces(inReadingOrder(items.filter((item) => 'str' in item)));
    if (drawn === '' && faults.size === 0) faults.add('blank');
    if (drawn.includes('\ufffd')) faults.add('font');
    if (mayBeOutOfOrder(drawn)) faults.add('order');
    if (hasMarks(annotations)) faults.add('marks');
    if (hasFiles(annotations)) notes.add(EMBEDDED_FILES);
    const text = [drawn, ...linesOfAnnotations(annotations, drawn)].filter(Boolean).join('\n');
    length += text.length;
    checkTextLength(length);
    pages.push({ text, faults });
  }
  return pages;
}

async function noteAttachments(pdf: Pdf, notes: Notes): Promise<void> {
  const { info } = await pdf.getMetadata();
  if ('IsXFAPresent' in info && info.IsXFAPresent)
    notes.add('It holds an XFA form, whose own pages and data are not read');
  if (await pdf.getAttachments()) notes.add(EMBEDDED_FILES);
}
