import type { Json, JsonObject } from '../../core/json.js';
import { asList, asNode, mapValues, resolveRef } from '../../core/schema.js';

const KEPT = new Set([
  ...['title', 'description', 'default', 'nullable', 'pattern', 'minimum', 'maximum'],
  ...['minLength', 'maxLength', 'minItems', 'maxItems', 'minProperties', 'maxProperties'],
]);
/** Inlining can grow a schema exponentially. Past this many references, only the target's type is given. */
const MAX_INLINED = 200;

/** Reduces a normalised schema to the subset of OpenAPI that Gemini takes, which has no references. */
export function toGeminiSchema(document: JsonObject): JsonObject {
  let inlined = 0;

  /** Merges a node with what it refers to and its `allOf` parts. `path` holds the references being expanded. */
  function expand({ $ref, allOf, ...own }: JsonObject, path: Set<JsonObject>): JsonObject {
    const parts = asList(allOf).map((part) => expand(asNode(part), path));
    const target = resolveRef($ref, document);
    if (target && !path.has(target) && inlined++ < MAX_INLINED) parts.push(expand(target, path.add(target)));
    else if (target?.type) parts.push({ type: target.type });
    return [...parts, own].reduce(merge);
  }

  function convert(schema: Json | undefined, ancestors: Set<JsonObject>): JsonObject {
    const path = new Set(ancestors);
    return restrict(expand(asNode(schema), path), (child) => convert(child, path));
  }

  return convert(document, new Set());
}

function merge(a: JsonObject, b: JsonObject): JsonObject {
  return {
    ...a,
    ...b,
    ...(a.properties && { properties: { ...asNode(a.properties), ...asNode(b.properties) } }),
    ...(a.required && { required: [...new Set([...asList(a.required), ...asList(b.required)])] }),
  };
}

function restrict(node: JsonObject, convert: (child: Json | undefined) => JsonObject): JsonObject {
  const result = Object.fromEntries(Object.entries(node).filter(([keyword]) => KEPT.has(keyword)));
  const types = [node.type ?? []].flat();
  const branches = [...asList(node.anyOf), ...asList(node.oneOf)];
  const values = node.const === undefined ? asList(node.enum) : [node.const];
  const isNull = (branch: Json): boolean => asNode(branch).type === 'null';
  if (types.includes('null') || values.includes(null) || branches.some(isNull)) result.nullable = true;

  const [type, ...otherTypes] = types.filter((name) => name !== 'null');
  if (type && otherTypes.length > 0) {
    return { ...result, anyOf: [type, ...otherTypes].map((name) => restrict({ ...node, type: name }, convert)) };
  }
  if (type) result.type = type;
  const anyOf = branches.filter((branch) => !isNull(branch)).map(convert);
  if (anyOf.length > 0) result.anyOf = anyOf;

  const choices = values.filter((value) => value !== null);
  if (choices.length > 0 && choices.every((value) => typeof value === 'string')) {
    Object.assign(result, { type: 'string', enum: choices });
  } else if (choices.length > 0) {
    // Only strings can be enumerated, so other values are named in words.
    result.description = `${node.description ?? ''} One of ${JSON.stringify(choices)}.`.trim();
  }
  if (type === 'array') result.items = convert(node.prefixItems ? {} : node.items);
  if (node.properties && (type ?? 'object') === 'object') {
    const properties = mapValues(asNode(node.properties), convert);
    const required = asList(node.required).filter((name) => Object.hasOwn(properties, String(name)));
    Object.assign(result, { type: 'object', properties }, required.length > 0 && { required });
  }
  return result;
}
