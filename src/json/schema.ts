import { isObject, type Json, type JsonObject } from './values.js';

/** The keywords whose branches describe the same value as the schema that holds them. */
export const BRANCHING = ['allOf', 'anyOf', 'oneOf'];

const HOLD_SCHEMAS = new Set([
  ...[...BRANCHING, 'not', 'if', 'then', 'else'],
  ...['items', 'prefixItems', 'additionalItems', 'unevaluatedItems', 'contains'],
  ...['additionalProperties', 'unevaluatedProperties', 'propertyNames', 'contentSchema'],
]);
const HOLD_NAMED_SCHEMAS = new Set(['properties', 'patternProperties', 'dependentSchemas', 'dependencies']);

/** A schema in object form. `true` and `false` become a schema that says nothing. */
export function asNode(schema: Json | undefined): JsonObject {
  return isObject(schema) ? schema : {};
}

export function asList(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

export function mapValues(object: JsonObject, change: (value: Json, key: string) => Json): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

/** Copies a schema, changing each direct subschema. Data, such as a `default` or a property's name, is left alone. */
export function mapSubschemas(node: JsonObject, change: (child: JsonObject) => JsonObject): JsonObject {
  const visit = (child: Json): Json => (isObject(child) ? change(child) : child);
  return mapValues(node, (value, keyword) => {
    if (HOLD_NAMED_SCHEMAS.has(keyword)) return mapValues(asNode(value), visit);
    if (!HOLD_SCHEMAS.has(keyword)) return value;
    return Array.isArray(value) ? value.map(visit) : visit(value);
  });
}

/** The same schema with its `oneOf` as an `anyOf`, so that a value may match several branches. */
export function withoutOneOf({ oneOf, ...node }: JsonObject): JsonObject {
  if (oneOf === undefined) return node;
  return node.anyOf ? { ...node, allOf: [...asList(node.allOf), { anyOf: oneOf }] } : { ...node, anyOf: oneOf };
}

/** A document, and every schema that it holds or refers to, each once. */
export function schemasIn(document: JsonObject): JsonObject[] {
  const found = new Set([document]);
  const note = (child: JsonObject): JsonObject => {
    found.add(child);
    return child;
  };
  // A set's loop also reaches what is added during it.
  for (const node of found) {
    mapSubschemas(node, note);
    const defined = [node.$defs, node.definitions].flatMap((named) => Object.values(asNode(named)));
    for (const child of [...defined, resolveRef(node.$ref, document)]) if (isObject(child)) note(child);
  }
  return [...found];
}

/** The schema that a `$ref` points to, if it is a JSON pointer into `document`. */
export function resolveRef(ref: Json | undefined, document: JsonObject): JsonObject | undefined {
  if (typeof ref !== 'string' || !/^#(\/|$)/.test(ref)) return undefined;
  let target: Json | undefined = document;
  for (const segment of ref.split('/').slice(1)) {
    const key = unescapeSegment(segment);
    if (typeof target !== 'object' || target === null || !Object.hasOwn(target, key)) return undefined;
    target = (target as JsonObject)[key];
  }
  return isObject(target) ? target : undefined;
}

function unescapeSegment(segment: string): string {
  let decoded = segment;
  try {
    decoded = decodeURIComponent(segment);
  } catch {
    // Generators often leave a "%" in a name unescaped.
  }
  return decoded.replaceAll('~1', '/').replaceAll('~0', '~');
}

/** Whether a value is a function or a zod schema, either of which would pass for part of a JSON Schema once copied. */
export function isCode(value: unknown): boolean {
  return typeof value === 'function' || (isObject(value) && '_zod' in value);
}

/** The values that a node lists, by `const` or `enum`. */
export function choicesOf(node: JsonObject): Json[] {
  return node.const === undefined ? asList(node.enum) : [node.const];
}

/** Some schemas, and all that describe the same value through `$ref`, a branch or one of the keywords in `also`. */
export function branchesOf(schemas: (Json | undefined)[], root: JsonObject, also: string[] = []): JsonObject[] {
  const nodes = new Set(schemas.filter(isObject) as JsonObject[]);
  // A set's loop also reaches what is added during it.
  for (const node of nodes) {
    const branches = [...also.map((key) => node[key]), ...BRANCHING.flatMap((key) => asList(node[key]))];
    for (const branch of [resolveRef(node.$ref, root), ...branches]) if (isObject(branch)) nodes.add(branch);
  }
  return [...nodes];
}

/** Whether a schema is meant for an object. A bare map of properties is a valid schema too, one that accepts anything. */
export function describesObject({ type, $schema: _, ...rest }: JsonObject): boolean {
  if (type !== undefined) return [type].flat().includes('object');
  return Object.keys(rest).length === 0 || ['properties', '$ref', ...BRANCHING].some((key) => key in rest);
}
