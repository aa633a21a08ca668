import { PawlError } from '../../../errors/errors.js';
import { unmark } from '../../../json/number-marks.js';
import { asNode, resolveRef } from '../../../json/schema.js';
import { isObject, type Json, type JsonObject } from '../../../json/values.js';
import { preview } from '../../../text/fit.js';

/** A document as it was written, with the outside files that it may refer to brought in. Nothing in it is validated. */
export interface Document {
  root: JsonObject;
  version: '2.0' | '3.0' | '3.1' | '3.2';
  /** Where the document was downloaded from, after any redirects. */
  url?: URL;
  /** For each outside file, why a `$ref` that still names it could not be followed. */
  unread: ReadonlyMap<string, string>;
}

export const NOT_ALLOWED = 'It is outside the document. Add its folder or URL to "allowRefs".';
export const NOTHING_THERE = 'The document has nothing there. Correct the reference.';

/** The error for a document that is wrong, as opposed to out of reach. It stops a worker from starting. */
export function documentError(message: string, cause?: unknown): PawlError {
  return new PawlError('invalid_definition', message, { cause });
}

export function repeatedPath(path: string): string {
  return `the path ${preview(path, 100)} comes twice; join its operations`;
}

/** Whether a document's schemas are those of JSON Schema 2020-12. */
export function isModern({ version }: Document): boolean {
  return version === '3.1' || version === '3.2';
}

/**
 * What one `$ref` points to. It throws if that is nothing. With `isOptional`, a part that the document itself lacks
 * counts as a schema that allows anything, since the user can seldom mend another's document.
 */
export function targetOf({ root, unread }: Document, ref: string, isOptional = false): JsonObject {
  const local = withoutSelf(root, ref);
  const target = resolveRef(local, root) ?? namedSchemas(root).get(local);
  if (target) return target;
  const [file = ''] = local.split('#');
  if (isOptional && !file) return {};
  const reason = file ? (unread.get(file) ?? NOT_ALLOWED) : NOTHING_THERE;
  // A URL's user name or query may hold a token.
  const shown = preview(ref.replace(/\/\/[^/]*@/, '//').replace(/\?[^#]*/, ''), 200);
  throw new Error(`The $ref "${shown}" cannot be followed. ${reason}`);
}

/** In 3.2 a document may refer to itself by the URI in its `$self`, wherever it was read from. */
function withoutSelf({ $self }: JsonObject, ref: string): string {
  const origin = 'file:///document';
  if (typeof $self !== 'string' || !URL.canParse($self, origin)) return ref;
  const self = new URL($self, origin).href;
  const [file = ''] = ref.split('#');
  const isSelf = file === $self || (URL.canParse(file, self) && new URL(file, self).href === self);
  return isSelf ? ref.slice(file.length) : ref;
}

const indexes = new WeakMap<JsonObject, Map<string, JsonObject | undefined>>();

/** Schemas by the references that are not pointers from the root. A name that two of them claim leads nowhere. */
function namedSchemas(root: JsonObject): Map<string, JsonObject | undefined> {
  const known = indexes.get(root);
  if (known) return known;
  const index = new Map<string, JsonObject | undefined>();
  const add = (ref: string, node: JsonObject): unknown => index.set(ref, index.has(ref) ? undefined : node);
  for (const node of nodesIn(root)) {
    if (typeof node.$id === 'string') add(node.$id, node);
    if (typeof node.$anchor === 'string') add(`#${node.$anchor}`, node);
    // Generators paste in a whole schema, whose references start from its own top.
    for (const key of ['$defs', 'definitions']) {
      for (const [name, each] of Object.entries(asNode(node[key]))) add(`#/${key}/${name}`, asNode(each));
    }
  }
  indexes.set(root, index);
  return index;
}

/** Every object and list in a document, each once. */
export function* nodesIn(root: JsonObject): Iterable<JsonObject> {
  const nodes = new Set([root]);
  // A set's loop also reaches what is added during it.
  for (const node of nodes) {
    yield node;
    for (const child of Object.values(node)) if (typeof child === 'object' && child) nodes.add(child as JsonObject);
  }
}

/** A node, and then each that its `$ref` leads through. */
export function chainOf(document: Document, value: Json | undefined, isOptional = false): JsonObject[] {
  const chain = [asNode(value)];
  for (const { $ref } of chain) {
    if (typeof $ref !== 'string') break;
    const target = targetOf(document, $ref, isOptional);
    if (chain.includes(target)) throw new Error(`The $ref "${preview($ref, 200)}" leads only to itself. Correct it.`);
    chain.push(target);
  }
  return chain;
}

/** What a value stands for, whether or not it is a reference. Fields beside a `$ref` win over its target's. */
export function follow(document: Document, value: Json | undefined): JsonObject {
  if (!isObject(value) || typeof value.$ref !== 'string') return asNode(value);
  const { $ref: _, ...merged } = Object.fromEntries(chainOf(document, value).reverse().flatMap(Object.entries));
  return merged;
}

/** A field that should be text. YAML reads an unquoted `404` or `true` as something else. */
export function asText(value: Json | undefined): string {
  return value === undefined || typeof value === 'object' ? '' : unmark(String(value));
}
