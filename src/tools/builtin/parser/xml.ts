import { SaxesParser } from 'saxes';
import { ToolError } from '../../tool-error.js';
import { MAX_XML_DEPTH } from '../bounds.js';
import { decodeText } from '../decode.js';
import type { Archive } from './archive.js';

export type Attributes = Record<string, string>;

/** Elements are given by their local names, which the strict and transitional forms of Office's XML share. */
export interface Visitor {
  /** Returns `'skip'` to pass over the element, its content and its end. */
  open(name: string, attributes: Attributes): 'skip' | undefined;
  close?(name: string): void;
  text?(text: string): void;
}

/** Walks a part without building a tree. The parser expands no entities that a document defines. */
export async function walk(archive: Archive, part: string, visitor: Visitor): Promise<void> {
  const parser = new SaxesParser({ xmlns: false, fileName: part });
  let depth = 0;
  let skippedAt: number | undefined;
  const onText = (text: string): void => {
    if (skippedAt === undefined) visitor.text?.(text);
  };
  parser.on('opentag', ({ name, attributes }) => {
    if (++depth > MAX_XML_DEPTH)
      throw new ToolError(`its XML nests more than ${MAX_XML_DEPTH} levels deep. Ask for a copy as PDF.`);
    if (skippedAt === undefined && visitor.open(localName(name), attributes) === 'skip') skippedAt = depth;
  });
  parser.on('closetag', ({ name }) => {
    if (skippedAt === undefined) visitor.close?.(localName(name));
    if (skippedAt === depth--) skippedAt = undefined;
  });
  parser.on('text', onText);
  parser.on('cdata', onText);
  parser.write(await decodeText(await archive.read(part))).close();
}

/** The value of an attribute that has a prefix, whichever prefix the file's producer chose. */
export function prefixed(attributes: Attributes, name: string): string | undefined {
  return Object.entries(attributes).find(([key]) => key.endsWith(`:${name}`))?.[1];
}

function localName(name: string): string {
  return name.slice(name.indexOf(':') + 1);
}
