import { getDocumentProxy } from 'unpdf';
import {
  checkTextLength,
  damaged,
  EMBEDDED_FILES,
  encrypted,
  joinNotes,
  listOf,
  Notes,
  PICTURES,
  Unreadable,
} from '../faults.js';
import type { Extract } from '../job.js';
import { inReadingOrder, mayBeOutOfOrder, textOfItems } from './text.js';

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>;
type Fault = 'damaged' | 'font' | 'blank' | 'order' | 'marks';

interface Page {
  text: string;
  /** Why some or all of the page's text is missing or may be wrong. */
  faults: Set<Fault>;
}

/** An annotation as PDF.js gives it. */
interface Annotation {
  subtype?: string;
  contentsObj?: { str: string };
  url?: string;
  fieldName?: string;
  /** A field's label for screen readers, which is clearer than its name. */
  alternativeText?: string;
  fieldValue?: string | string[] | null;
  checkBox?: boolean;
  /** The value that a check box has when it is ticked. */
  exportValue?: string;
  options?: { exportValue: string; displayValue: string }[];
  hidden?: boolean;
  password?: boolean;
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

/** These annotations change what a page says, in a way that its text does not show. */
const MARKS = new Set(['StrikeOut', 'Redact', 'Ink', 'Stamp', 'Caret']);
/** These annotations hold files. */
const FILES = new Set(['FileAttachment', 'Sound', 'Movie', 'Screen', 'RichMedia', '3D']);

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

function whyNoText(pages: Page[]): Unreadable {
  const faults = new Set(pages.flatMap((page) => [...page.faults]));
  if (pages.length === 0 || faults.has('damaged')) return damaged('no page can be read');
  if (faults.has('font')) return new Unreadable('its fonts cannot be decoded. Ask for a copy with its fonts embedded.');
  return new Unreadable('no page has any text, so it is probably scanned. Ask for a copy that has been through OCR.');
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
    const drawn = textOfItems(inReadingOrder(items.filter((item) => 'str' in item)));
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

function hasMarks(annotations: readonly Annotation[]): boolean {
  return annotations.some(({ subtype = '' }) => MARKS.has(subtype));
}

function hasFiles(annotations: readonly Annotation[]): boolean {
  return annotations.some(({ subtype = '' }) => FILES.has(subtype));
}

/** A line for each field, comment and link. Repeats are dropped, such as a choice's buttons or a link that wraps. */
function linesOfAnnotations(annotations: readonly Annotation[], pageText: string): string[] {
  const lines = annotations.map((annotation) => {
    const { subtype, contentsObj, url, fieldName, alternativeText, hidden, password } = annotation;
    if (subtype === 'Link') return url && !pageText.includes(url) ? `[Link] ${url}` : '';
    if (subtype === 'Widget') {
      const value = hidden || password ? '' : valueOfField(annotation);
      return value === '' ? '' : `[Field] ${alternativeText || fieldName}: ${value}`;
    }
    // A pop-up shows the text of another annotation.
    return subtype !== 'Popup' && contentsObj?.str ? `[Comment] ${contentsObj.str}` : '';
  });
  return [...new Set(lines)].filter(Boolean);
}

function valueOfField({ fieldValue, checkBox, exportValue, options }: Annotation): string {
  if (checkBox) return fieldValue === exportValue ? '☒' : '☐';
  const values = [fieldValue ?? []].flat();
  return values.map((value) => options?.find((one) => one.exportValue === value)?.displayValue ?? value).join(', ');
}
