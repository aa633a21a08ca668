import { getDocumentProxy } from 'unpdf';
import { ToolError } from '../../tool-error.js';
import { checkTextLength, damaged, encrypted } from './faults.js';
import type { Extract } from './job.js';
import { textOfPieces } from './pdf-text.js';

const MAX_PAGES_NAMED = 20;

type Fault = 'damaged' | 'font' | 'blank';

interface Page {
  text: string;
  /** Why some or all of the page's text is missing. */
  fault?: Fault;
}

const NOTES: Record<Fault, string> = {
  damaged: 'Damaged pages, which may lack text',
  font: 'Pages that lack text because a font cannot be decoded',
  blank: 'Pages with no text, which may be scanned',
};

/** The text of a PDF, each page under a line such as "[Page 1]". */
export async function extractPdf(bytes: Uint8Array): Promise<Extract> {
  const pages = await readPages(bytes).catch((error: unknown) => {
    throw error instanceof Error && error.name === 'PasswordException' ? encrypted() : damaged(error);
  });
  if (pages.every(({ text }) => text === '')) throw whyNoText(pages);
  const notes = Object.entries(NOTES).flatMap(([fault, label]) => {
    const numbers = pages.flatMap((page, index) => (page.fault === fault ? [index + 1] : []));
    const named = numbers.slice(0, MAX_PAGES_NAMED).join(', ') + (numbers.length > MAX_PAGES_NAMED ? ', …' : '');
    return numbers.length > 0 ? [`${label} (${numbers.length} of ${pages.length}): ${named}.`] : [];
  });
  return {
    text: pages.map(({ text }, index) => `[Page ${index + 1}]\n${text}`).join('\n\n'),
    note: notes.join(' ') || undefined,
  };
}

function whyNoText(pages: Page[]): ToolError {
  const faults = new Set(pages.map(({ fault }) => fault));
  if (pages.length === 0 || faults.has('damaged')) return damaged('no page can be read');
  if (faults.has('font')) return new ToolError('its fonts cannot be decoded. Ask for a copy with its fonts embedded.');
  return new ToolError('no page has any text, so it is probably scanned. Ask for a copy that has been through OCR.');
}

async function readPages(bytes: Uint8Array): Promise<Page[]> {
  let fault: Fault | undefined;
  // PDF.js passes over what it cannot read, and says so only on the console. This thread has no other use for that.
  console.warn = (warning: string): void => {
    if (/Invalid stream|ignoring errors/.test(warning)) fault = 'damaged';
    else if (/translateFont failed/.test(warning)) fault ??= 'font';
  };
  // PDF.js refuses a Buffer.
  const pdf = await getDocumentProxy(new Uint8Array(bytes));
  const pages: Page[] = [];
  let length = 0;
  // One page at a time, since unpdf's own `extractText` holds them all in memory.
  for (let number = 1; number <= pdf.numPages; number++) {
    fault = undefined;
    const page = await pdf.getPage(number);
    const { items } = await page.getTextContent();
    const text = textOfPieces(items.filter((item) => 'str' in item));
    page.cleanup();
    length += text.length;
    checkTextLength(length);
    pages.push({ text, fault: fault ?? (text === '' ? 'blank' : undefined) });
  }
  return pages;
}
