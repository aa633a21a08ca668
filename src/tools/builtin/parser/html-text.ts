import type { HtmlToTextOptions } from 'html-to-text';
import { damaged } from './faults.js';

/** The converter recurses, so far deeper nesting would overflow the stack. */
const MAX_HTML_DEPTH = 512;

const LINE = { leadingLineBreaks: 1, trailingLineBreaks: 1 };

const HTML_OPTIONS: HtmlToTextOptions = {
  wordwrap: false,
  // The whole document, because the title is outside the body.
  baseElements: { selectors: [] },
  // Callers bound the input. The converter's own bound would drop the rest with only a warning on the console.
  limits: { maxDepth: MAX_HTML_DEPTH, ellipsis: '[Nested too deeply to show.]', maxInputLength: 0 },
  selectors: [
    { selector: 'title', format: 'paragraph' },
    { selector: 'a', options: { hideLinkHrefIfSameAsText: true } },
    ...['h1', 'h2', 'h3', 'h4', 'h5', 'h6'].map((selector) => ({
      selector,
      options: { uppercase: false, leadingLineBreaks: 2 },
    })),
    ...['img', 'svg', 'template'].map((selector) => ({ selector, format: 'skip' })),
    ...['tr', 'caption', 'dt', 'dd', 'figcaption', 'summary', 'option'].map((selector) => ({
      selector,
      format: 'block',
      options: LINE,
    })),
    // Aligned columns would cost tokens, and memory without bound for a huge colspan.
    ...['td', 'th'].map((selector) => ({ selector, format: 'inlineSurround', options: { suffix: ' | ' } })),
  ],
};

/** The readable text of a page. It blocks its thread, for minutes on a hostile page, so keep it off the main one. */
export async function htmlToText(html: string): Promise<string> {
  const { convert } = await import('html-to-text');
  try {
    return convert(html, HTML_OPTIONS);
  } catch (error) {
    throw damaged(error);
  }
}
