import { SaxesParser } from 'saxes';
import { decodeText } from '../../../../text/decode.js';
import { MAX_XML_DEPTH } from '../../bounds.js';
import { Unreadable } from '../faults.js';
import type { Archive } from './archive.js';

export type Attributes = Record<string, string>;

export interface Element {
  name: string;
  attributes: Attributes;
  children: Element[];
  /** The element's own text, without that of its children. */
  text: string;
}

/** `'skip'` passes over an element, its content and its end. So does a function, which is then given all of it. */
export type Handling = 'skip' | ((element: Element) => void) | undefined;

/** Elements are given by their local names, which the strict and transitional forms of Office's XML share. */
export interface Visitor {
  open(name: string, attributes: Attributes): Handling;
  close?(name: string): void;
  text?(text: string): void;
}

/** Walks a part, building only the trees that the visitor asks for. No entity that a document defines is expanded. */
export async function walk(archive: Archive, part: string, visitor: Visitor): Promise<void> {
  const parser = new SaxesParser({ xmlns: false, fileName: part });
  let depth = 0;
  let handling: Handling;
  let handledAt = 0;
  /** The open elements of the tree that is being built, outermost first. */
  const branch: Element[] = [];
  const onText = (text: string): void => {
    const element = branch.at(-1);
    if (element) element.text += text;
    else if (!handling) visitor.text?.(text);
  };
  parser.on('opentag', ({ name: fullName, attributes }) => {
    if (++depth > MAX_XML_DEPTH)
      throw new Unreadable(`its XML nests more than ${MAX_XML_DEPTH} levels deep. Ask for a copy as PDF.`);
    const name = localName(fullName);
    if (!handling) {
      handling = visitor.open(name, attributes);
      handledAt = depth;
    }
    if (typeof handling !== 'function') return;
    const element = { name, attributes, children: [], text: '' };
    branch.at(-1)?.children.push(element);
    branch.push(element);
  });
  parser.on('closetag', ({ name }) => {
    const element = branch.pop();
    if (!handling) visitor.close?.(localName(name));
    else if (handledAt === depth) {
      if (element && handling !== 'skip') handling(element);
      handling = undefined;
    }
    depth--;
  });
  parser.on('text', onText);
  parser.on('cdata', onText);
  parser.write(decodeText(await archive.read(part))).close();
}

/** The whole of a part that holds settings, and so is small. */
export async function treeOf(archive: Archive, part: string | undefined): Promise<Element | undefined> {
  const roots: Element[] = [];
  if (part !== undefined) await walk(archive, part, { open: () => (root) => roots.push(root) });
  return roots[0];
}

/** The elements that a path of names leads to. */
export function all(from: Element | undefined, ...path: string[]): Element[] {
  return path.reduce(
    (parents, step) => parents.flatMap(({ children }) => children.filter(({ name }) => name === step)),
    from ? [from] : [],
  );
}

export function first(from: Element | undefined, ...path: string[]): Element | undefined {
  return path.reduce((parent, step) => parent?.children.find(({ name }) => name === step), from);
}

/** The elements of this name at any depth, in the order of the part. */
export function descendants(from: Element | undefined, name: string): Element[] {
  return from?.children.flatMap((child) => (child.name === name ? [child] : descendants(child, name))) ?? [];
}

/** The `val` attribute of the first element that a path leads to, which is how Office writes most settings. */
export function setting(from: Element | undefined, ...path: string[]): string | undefined {
  const attributes = first(from, ...path)?.attributes;
  return attributes && (attributes.val ?? prefixed(attributes, 'val'));
}

/** Whether a setting is on. An element with no value turns it on. */
export function isOn(from: Element | undefined, name: string): boolean {
  return first(from, name) !== undefined && isTrue(setting(from, name) ?? '1');
}

export function isTrue(value: string | undefined): boolean {
  return value === '1' || value === 'true' || value === 'on';
}

/** The value of an attribute that has a prefix, whichever prefix the file's producer chose. */
export function prefixed(attributes: Attributes, name: string): string | undefined {
  return Object.entries(attributes).find(([key]) => key.endsWith(`:${name}`))?.[1];
}

function localName(name: string): string {
  return name.slice(name.indexOf(':') + 1);
}
