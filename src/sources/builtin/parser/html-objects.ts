/** Writes the parts of a page that keep what they say in attributes: pictures, frames, media and forms' controls. */
import type { DomNode, FormatCallback } from 'html-to-text';
import { picture } from './notation.js';
import { MEDIA, type Notes, PICTURES } from './notes.js';

type Builder = Parameters<FormatCallback>[2];

/** A browser does not show the values of these. */
const UNSEEN_INPUTS = new Set(['hidden', 'password']);
const MAX_SOURCE_LENGTH = 2000;
const MAX_SVG_DEPTH = 100;

export const formatPicture: FormatCallback = (element, walk, builder) => {
  const { alt, 'aria-label': label, 'aria-hidden': isDecoration } = element.attribs;
  // An empty `alt` is how an author says that a picture means nothing.
  if (alt === '' || isDecoration === 'true') return;
  notesOf(builder).add(PICTURES);
  const description = alt ?? label ?? wordsOf(element, 0).join(' ');
  if (description.trim() !== '') builder.addInline(` ${picture(description)} `);
  if (element.name === 'canvas') walk(element.children, builder);
};

export const formatEmbedded: FormatCallback = (element, walk, builder) => {
  const isMedia = element.name === 'video' || element.name === 'audio';
  notesOf(builder).add(isMedia ? MEDIA : 'Frames and embedded files are not read');
  const { src, data }: Record<string, string | undefined> = element.attribs;
  const source = src ?? data;
  if (source && source.length <= MAX_SOURCE_LENGTH && !/^(data|about):/i.test(source)) {
    builder.addInline(` [Embedded: ${source}] `);
  }
  walk(element.children, builder);
};

export const formatControl: FormatCallback = (element, walk, builder) => {
  builder.addInline(` ${element.name === 'input' ? valueOfInput(element.attribs) : ''}`);
  walk(element.children, builder);
  builder.addInline(' ');
};

export const formatOption: FormatCallback = (element, walk, builder) => {
  builder.openBlock({ leadingLineBreaks: 1 });
  if ('selected' in element.attribs) builder.addInline('☒ ');
  walk(element.children, builder);
  builder.closeBlock({ trailingLineBreaks: 1 });
};

function valueOfInput({ type = '', value = '', checked }: Record<string, string | undefined>): string {
  if (/^(checkbox|radio)$/i.test(type)) return checked === undefined ? '☐' : '☒';
  return UNSEEN_INPUTS.has(type.toLowerCase()) ? '' : value;
}

/** The title and the labels of an SVG drawing. */
function wordsOf({ name, children }: DomNode, depth: number): string[] {
  if (depth > MAX_SVG_DEPTH) return [];
  const isShown = /^(text|tspan|textpath|title|desc)$/i.test(name ?? '');
  return children.flatMap((child) => {
    if (child.type === 'tag') return wordsOf(child, depth + 1);
    return isShown && child.type === 'text' ? [child.data ?? ''] : [];
  });
}

/** The converter hands its third argument to every formatter, though its types do not say so. */
function notesOf(builder: Builder): Notes {
  return (builder as Builder & { metadata: Notes }).metadata;
}
