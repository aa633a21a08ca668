/** Puts the keywords of another program's schema, in any dialect and with any slips, into JSON Schema 2020-12. */

import { isMarked, mark, plainValue, unmark } from './number-marks.js';
import { asList, asNode, mapSubschemas, mapValues, resolveRef, withoutOneOf } from './schema.js';
import { repair } from './schema-repair.js';
import { isObject, type Json, type JsonObject } from './values.js';

type Test = (value: Json) => boolean;

export const BOUNDS = [
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
  'maxLength',
  'maxItems',
];
const TYPES: Json[] = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];
const SUBSCHEMA_MAPS = ['properties', 'patternProperties', 'dependentSchemas'];
const FLAGS = ['exclusiveMinimum', 'exclusiveMaximum', 'uniqueItems', 'deprecated', 'additionalProperties'];

const isNumber: Test = (value) => isMarked(value) || Number.isFinite(value);
const isCount: Test = (value) => Number.isInteger(plainValue(value)) && Number(plainValue(value)) >= 0;
const isText: Test = (value) => typeof value === 'string' && value !== '' && !isMarked(value);
const isFilledList: Test = (value) => asList(value).length > 0;
const isSchema: Test = (value) => isObject(value) || typeof value === 'boolean';
const isNameList: Test = (value) => Array.isArray(value) && new Set(value.filter(isText)).size === value.length;

const KINDS: [Test, string][] = [
  [isText, 'description format pattern contentEncoding contentMediaType'],
  [isNumber, 'minimum maximum exclusiveMinimum exclusiveMaximum'],
  [(value) => isNumber(value) && Number(plainValue(value)) > 0, 'multipleOf'],
  [isCount, 'minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties'],
  [isFilledList, 'enum required'],
  [(value) => isFilledList(value) && asList(value).every(isSchema), 'allOf anyOf oneOf prefixItems'],
  [isObject, SUBSCHEMA_MAPS.join(' ')],
  [(value) => isObject(value) && Object.values(value).every(isNameList), 'dependentRequired'],
  [(value) => isObject(value) || value === false, 'items additionalProperties unevaluatedItems unevaluatedProperties'],
  [isSchema, 'not if then else contains propertyNames'],
  [(value) => value === true, 'uniqueItems deprecated'],
  [(value) => [value].flat().length > 0 && [value].flat().every((name) => TYPES.includes(name)), 'type'],
  [(value) => value !== undefined, 'const default'],
];

/** All else is left out: examples and extensions cost tokens, and a keyword of the wrong kind would not compile. */
const KEPT = new Map(KINDS.flatMap(([test, keywords]) => keywords.split(' ').map((keyword) => [keyword, test])));

/** The keywords of one schema. Its subschemas are left alone. */
export function modernKeywords(original: JsonObject): JsonObject {
  const node = { ...original };
  node.description ??= node.title ?? null;
  if (node.type !== undefined) node.type = standardType(node.type);
  for (const bound of BOUNDS) node[bound] = ofType(node[bound] ?? null, 'number');
  for (const flag of FLAGS) node[flag] = asFlag(node[flag]) ?? node[flag] ?? null;
  if (Array.isArray(node.enum)) node.enum = [...new Set(node.enum.map((choice) => ofType(choice, node.type)))];
  for (const key of ['const', 'default']) if (node[key] !== undefined) node[key] = ofType(node[key], node.type);
  // In YAML, a field with nothing after its name is `null`.
  for (const key of SUBSCHEMA_MAPS) {
    if (isObject(node[key])) node[key] = mapValues(node[key], (field) => (isSchema(field) ? field : {}));
  }
  if (!Object.keys(asNode(node.patternProperties)).every(isPattern)) {
    // The fields that such a pattern names would otherwise be refused as additional ones.
    Object.assign(node, { patternProperties: null, additionalProperties: null, unevaluatedProperties: null });
  }
  // Ruby and PHP write a pattern between slashes, and as it stands it would match nothing.
  if (/^\/\^/.test(String(node.pattern))) node.pattern = /^\/(.*)\/$/s.exec(String(node.pattern))?.[1] ?? null;
  if (Array.isArray(node.required)) node.required = [...new Set(node.required.map((name) => unmark(String(name))))];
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

/** A copy of a schema that would not compile, without the keywords and references that cannot be understood. */
export function salvage(schema: JsonObject): JsonObject {
  const definitions = new Map<JsonObject, string>();
  function rebuild(node: JsonObject): JsonObject {
    const result = mapSubschemas(modernKeywords(node), rebuild);
    const target = resolveRef(node.$ref, schema);
    if (target && !definitions.has(target)) definitions.set(target, `Schema${definitions.size + 1}`);
    if (target) result.$ref = `#/$defs/${definitions.get(target)}`;
    return isNullable(node) ? orNull(result) : result;
  }
  const root = rebuild(schema);
  const $defs: JsonObject = {};
  // Rebuilding a definition may name more of them, which this loop then reaches.
  for (const [target, name] of definitions) $defs[name] = rebuild(target);
  return { type: 'object', ...root, ...(definitions.size > 0 && { $defs }) };
}

/** YAML 1.1 has more words for true and false, and documents that were written by hand put them in quotes. */
export function asFlag(value: Json | undefined): boolean | undefined {
  const word = typeof value === 'object' ? '' : String(value);
  return /^(true|yes|on)$/i.test(word) || (/^(false|no|off)$/i.test(word) ? false : undefined);
}

/** YAML reads an unquoted `null` in a list of types as the value. */
function standardType(type: Json): Json {
  const names = Array.isArray(type) ? type.map(String) : type;
  return repair({ type: names === 'file' ? 'string' : names }).type ?? null;
}

/** Documents list "1" for an integer, and YAML reads the 1.10 of a string as a number. Neither would match its type. */
function ofType(value: Json, type: Json | undefined): Json {
  const [only, second] = [type].flat().filter((name) => name !== 'null');
  if (typeof value === 'object' || second !== undefined) return value;
  if (only === 'string') return unmark(String(value));
  if (only === 'boolean') return asFlag(value) ?? value;
  const isQuoted = typeof value === 'string' && /^-?(0|[1-9]\d*)(\.\d+)?$/.test(value);
  return isQuoted && (only === 'integer' || only === 'number') ? mark(value) : value;
}

function isPattern(text: string): boolean {
  try {
    return Boolean(new RegExp(text, 'u'));
  } catch {
    return false;
  }
}

export function isNullable(node: JsonObject): boolean {
  return asFlag(node.nullable) === true || asFlag(node['x-nullable']) === true;
}

/** The same schema, but with `null` allowed. */
export function orNull(node: JsonObject): JsonObject {
  if (['allOf', 'anyOf', 'not', 'const', '$ref'].some((keyword) => keyword in node)) {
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
