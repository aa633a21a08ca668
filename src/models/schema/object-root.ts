import { asList, asNode, BRANCHING, resolveRef } from '../../json/schema.js';
import type { Json, JsonObject } from '../../json/values.js';

/** Providers refuse these at the root, even beside `type: "object"`. */
const NOT_AT_ROOT = new Set(['$ref', ...BRANCHING, 'not', 'enum', 'const', 'if', 'then', 'else']);

/**
 * Rewrites a schema's root as one plain object that lists every property of every branch, and requires those that
 * all alternatives require. References in the result still point into `document`.
 */
export function toObjectRoot(document: JsonObject): JsonObject {
  const flattened = new Map<JsonObject, JsonObject>();

  function flatten(node: JsonObject): JsonObject {
    const known = flattened.get(node);
    if (known) return known;
    // A branch that leads back here adds nothing.
    flattened.set(node, {});
    const target = resolveRef(node.$ref, document);
    const parts = [
      ...(target ? [flatten(target)] : []),
      ...asList(node.allOf).map((part) => flatten(asNode(part))),
      ...[node.anyOf, node.oneOf].filter(Array.isArray).map((branches) => either(objectsAmong(branches))),
    ];
    const own = Object.fromEntries(Object.entries(node).filter(([keyword]) => !NOT_AT_ROOT.has(keyword)));
    const result = parts.length === 0 ? own : both([own, ...parts]);
    flattened.set(node, result);
    return result;
  }

  function objectsAmong(branches: Json[]): JsonObject[] {
    return branches
      .map((branch) => flatten(asNode(branch)))
      .filter(({ type = 'object' }) => [type].flat().includes('object'));
  }

  const root = flatten(document);
  return { ...root, type: 'object', properties: asNode(root.properties) };
}

function both(parts: JsonObject[]): JsonObject {
  const merged: JsonObject = Object.assign({}, ...parts.toReversed());
  const required = [...new Set(parts.flatMap((part) => asList(part.required)))];
  const description = [...new Set(parts.flatMap((part) => part.description ?? []))].join(' ');
  return {
    ...merged,
    properties: mergeProperties(parts, 'allOf'),
    ...(required.length > 0 && { required }),
    ...(description && { description }),
  };
}

function either(branches: JsonObject[]): JsonObject {
  const lists = branches.map((branch) => asList(branch.required));
  const required = (lists[0] ?? []).filter((name) => lists.every((list) => list.includes(name)));
  const choices = new Set(lists.map((list) => `(${list.join(', ')})`));
  return {
    properties: mergeProperties(branches, 'anyOf'),
    required,
    // The merged schema cannot say which properties go together, so the model is told in words.
    ...(choices.size > 1 && {
      description: `Give at least one of these sets of properties: ${[...choices].join(', ')}.`,
    }),
  };
}

/** Every property of these nodes. One that they declare in different ways gets the combination of those. */
export function mergeProperties(nodes: JsonObject[], combinator: 'allOf' | 'anyOf'): JsonObject {
  const variants = new Map<string, Map<string, Json>>();
  for (const [name, schema] of nodes.flatMap((node) => Object.entries(asNode(node.properties)))) {
    variants.set(name, (variants.get(name) ?? new Map()).set(JSON.stringify(schema), schema));
  }
  return Object.fromEntries(
    [...variants].map(([name, distinct]) => {
      const [first = {}, ...others] = distinct.values();
      return [name, others.length === 0 ? first : { [combinator]: [first, ...others] }];
    }),
  );
}
