/** Finds, hides and sets one field, by its path, in a JSON Schema or in a value. */

import { asList, asNode, BRANCHING, resolveRef } from './schema.js';
import { isObject, type Json, type JsonObject } from './values.js';

export type Path = readonly string[];

/** The field that a dotted key names, if the schema has it. A field's own name may hold a dot. */
export function findPath(schema: JsonObject, key: string): Path | undefined {
  return [[key], key.split('.')].find((path) => hideField(schema, path) !== schema);
}

/** Copies as much of a schema as it must to lose one field. It gives the schema itself if that has no such field. */
export function hideField(document: JsonObject, path: Path): JsonObject {
  function hide(node: JsonObject, rest: Path, above: readonly JsonObject[]): JsonObject {
    if (above.includes(node)) return node;
    const inner = (child: JsonObject): JsonObject => hide(child, rest, [...above, node]);
    let result = hideProperty(node, rest);
    for (const keyword of BRANCHING) {
      const branches = asList(result[keyword]);
      const changed = branches.map((branch) => (isObject(branch) ? inner(branch) : branch));
      if (changed.some((branch, at) => branch !== branches[at])) result = { ...result, [keyword]: changed };
    }
    // What a reference leads to may be used elsewhere too, so a changed copy takes the reference's place.
    const target = resolveRef(node.$ref, document);
    const copy = target && inner(target);
    if (!copy || copy === target) return result;
    const { $ref: _, ...own } = result;
    return { ...own, allOf: [...asList(own.allOf), copy] };
  }

  function hideProperty(node: JsonObject, [name = '', ...deeper]: Path): JsonObject {
    const properties = asNode(node.properties);
    const isDeclared = Object.hasOwn(properties, name);
    if (deeper.length > 0) {
      const child = asNode(isDeclared ? properties[name] : undefined);
      const changed = hide(child, deeper, []);
      return changed === child ? node : { ...node, properties: { ...properties, [name]: changed } };
    }
    const required = asList(node.required);
    if (!isDeclared && !required.includes(name)) return node;
    const { [name]: _, ...others } = properties;
    const stillRequired = required.filter((each) => each !== name);
    const { required: __, ...rest } = node;
    return { ...rest, properties: others, ...(stillRequired.length > 0 && { required: stillRequired }) };
  }

  return hide(document, path, []);
}

/** The part of a path at which arguments have something other than an object, which setting the field would erase. */
export function findObstacle(input: JsonObject, [name = '', ...deeper]: Path): string[] | undefined {
  const child = Object.hasOwn(input, name) ? input[name] : undefined;
  if (deeper.length === 0 || child === undefined || child === null) return undefined;
  const rest = isObject(child) ? findObstacle(child, deeper) : [];
  return rest && [name, ...rest];
}

/** Copies arguments with a field set or, given no value, removed. */
export function withField(input: JsonObject, [name = '', ...deeper]: Path, value?: Json): JsonObject {
  const { [name]: _, ...others } = input;
  if (deeper.length === 0) return value === undefined ? others : { ...input, [name]: value };
  const child = Object.hasOwn(input, name) ? input[name] : undefined;
  if (!isObject(child) && value === undefined) return input;
  return { ...input, [name]: withField(asNode(child), deeper, value) };
}
