import type { HtmlToTextOptions } from 'html-to-text';
import { damaged, Notes } from './faults.js';
import {
  formatCell,
  formatControl,
  formatEmbedded,
  formatEquation,
  formatOption,
  formatPicture,
  formatRow,
  formatStruck,
  scriptFormatter,
} from './html-formatters.js';

/** The converter recurses, so far deeper nesting would overflow the stack. */
const MAX_HTML_DEPTH = 512;

const LINE = { leadingLineBreaks: 1, trailingLineBreaks: 1 };

/** A browser sets these elements apart from their neighbours, but the converter would not. */
const BLOCKS = [
  ...'address caption center dd details dialog dl dt fieldset figcaption figure'.split(' '),
  ...'hgroup legend li menu noscript search summary'.split(' '),
];
const CONTROLS = ['button', 'input', 'label', 'meter', 'output', 'progress', 'select', 'textarea'];

/** Word processors export a script as a styled span. */
function scriptSelectors(tag: string, alignment: string): string[] {
  return [tag, ...['', ' '].map((gap) => `span[style*="vertical-align:${gap}${alignment}"]`)];
}

const HTML_OPTIONS: HtmlToTextOptions = {
  wordwrap: false,
  // The whole document, because the title is outside the body.
  baseElements: { selectors: [] },
  // Callers bound the input. The converter's own bound would drop the rest with only a warning on the console.
  limits: { maxDepth: MAX_HTML_DEPTH, ellipsis: '[Nested too deeply to show.]', maxInputLength: 0 },
  formatters: {
    control: formatControl,
    option: formatOption,
    picture: formatPicture,
    embedded: formatEmbedded,
    struck: formatStruck,
    raised: scriptFormatter('^'),
    lowered: scriptFormatter('_'),
    equation: formatEquation,
    row: formatRow,
    cell: formatCell,
  },
  selectors: [
    { selector: 'title', format: 'paragraph' },
    { selector: 'a', options: { hideLinkHrefIfSameAsText: true } },
    ...['h1', 'h2', 'h3', 'h4', 'h5', 'h6'].map((selector) => ({
      selector,
      options: { uppercase: false, leadingLineBreaks: 2 },
    })),
    { selector: 'template', format: 'skip' },
    ...['img', 'svg', 'canvas'].map((selector) => ({ selector, format: 'picture' })),
    ...['iframe', 'frame', 'embed', 'object', 'video', 'audio'].map((selector) => ({ selector, format: 'embedded' })),
    ...['del', 's', 'strike'].map((selector) => ({ selector, format: 'struck' })),
    { selector: 'option', format: 'option' },
    ...BLOCKS.map((selector) => ({ selector, format: 'block', options: LINE })),
    ...CONTROLS.map((selector) => ({ selector, format: 'control' })),
    ...scriptSelectors('sup', 'super').map((selector) => ({ selector, format: 'raised' })),
    ...scriptSelectors('sub', 'sub').map((selector) => ({ selector, format: 'lowered' })),
    { selector: 'math', format: 'equation' },
    { selector: 'tr', format: 'row' },
    ...['td', 'th'].map((selector) => ({ selector, format: 'cell' })),
  ],
};

/** The readable text of a page. It blocks its thread, for minutes on a hostile page, so keep it off the main one. */
export async function htmlToText(html: string, notes: Notes = new Notes()): Promise<string> {
  const { convert } = await import('html-to-text');
  try {
    return convert(html, HTML_OPTIONS, notes);
  } catch (error) {
    throw damaged(error);
  }
}
