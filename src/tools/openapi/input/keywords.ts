/** The keywords of one schema, from any of OpenAPI's dialects to JSON Schema 2020-12. Subschemas are left alone. */
import { isObject, type Json, type JsonObject } from '../../../core/json.js';
import { asList, mapValues, withoutOneOf } from '../../../core/schema.js';

type Test = (value: Json) => boolean;

const isNumber: Test = (value) => Number.isFinite(value);
const isText: Test = (value) => typeof value === 'string' && value !== '';
const isFilledList: Test = (value) => asList(value).length > 0;

const KINDS: [Test, string][] = [
  [isText, 'description format pattern contentEncoding contentMediaType'],
  [isNumber, 'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength'],
  [isNumber, 'minItems maxItems minContains maxContains minProperties maxProperties'],
  [isFilledList, 'enum required allOf anyOf oneOf prefixItems'],
  [isObject, 'properties patternProperties dependentSchemas dependentRequired'],
  [(value) => isObject(value) || value === false, 'items additionalProperties unevaluatedItems unevaluatedProperties'],
  [(value) => isObject(value) || typeof value === 'boolean', 'not if then else contains propertyNames'],
  [(value) => value === true, 'uniqueItems deprecated'],
  [(value) => isText(value) || isFilledList(value), 'type'],
  [(value) => value !== undefined, 'const default'],
];

/** All else is left out: examples and extensions cost tokens, and a keyword of the wrong kind would not compile. */
const KEPT = new Map(KINDS.flatMap(([test, keywords]) => keywords.split(' ').map((keyword) => [keyword, test])));

export function modernKeywords(original: JsonObject): JsonObject {
  const node = { ...original };
  node.description ??= node.title ?? null;
  if (node.type === 'file') node.type = 'string';
  // YAML reads an unquoted `null` in a list of types as the value, and `1` or `true` in a list of strings likewise.
  if (Array.isArray(node.type)) node.type = node.type.map(String);
  if (node.type === 'string' && Array.isArray(node.enum)) node.enum = node.enum.map(scalarAsText);
  // In YAML, a field with nothing after its name is `null`.
  if (isObject(node.properties)) node.properties = mapValues(node.properties, (field) => field ?? {});
  if (Array.isArray(node.required)) node.required = [...new Set(node.required.map(String))];
  if (Array.isArray(node.items)) [node.prefixItems, node.items] = [node.items, node.additionalItems ?? null];
  for (const [bound, exclusive] of [
    ['minimum', 'exclusiveMinimum'],
    ['maximum', 'exclusiveMaximum'],
  ] as const) {
    if (node[exclusive] === true) [node[exclusive], node[bound]] = [node[bound] ?? null, null];
  }
  // Branches often overlap, where a discriminator or a read-only field is all that tells them apart. `oneOf` would then
  // refuse every value, so the server is left to judge which one is meant.
  return withoutOneOf(Object.fromEntries(Object.entries(node).filter(([key, value]) => KEPT.get(key)?.(value))));
}

function scalarAsText(value: Json): Json {
  return typeof value === 'object' ? value : String(value);
}

export function isNullable(node: JsonObject): boolean {
  return node.nullable === true || node['x-nullable'] === true;
}

/** The same schema, but with `null` allowed. */
export function orNull(node: JsonObject): JsonObject {
  if (['allOf', 'anyOf', 'not', 'const'].some((keyword) => keyword in node)) {
    const { description, ...rest } = node;
    const branches = Object.keys(rest).join() === 'anyOf' ? asList(rest.anyOf) : [rest];
    return { ...(description && { description }), anyOf: [...branches, { type: 'null' }] };
  }
  const adding = (values: Json, value: Json): Json[] => [
    ...new Set([...(Array.isArray(values) ? values : [values]), value]),
  ];
  return {
    ...node,
    ...(node.type && { type: adding(node.type, 'null') }),
    ...(node.enum && { enum: adding(node.enum, null) }),
  };
}
