import { asList, asNode, choicesOf, mapValues, resolveRef } from '../../json/schema.js';
import { isObject, type Json, type JsonObject } from '../../json/values.js';
import { mergeProperties } from './object-root.js';

/** A small part of JSON Schema. In each there are no references, and a node is either of one type or only an `anyOf`. */
export interface Subset {
  /** Whether it is OpenAPI's, which has `nullable`, `title` and `default`, and no `additionalProperties` or null type. */
  isOpenApi: boolean;
  /** The strings that an `enum` may not hold. */
  notInEnums: RegExp;
}

type Convert = (schema: Json | undefined) => JsonObject;

/** For each type, the constraints that are kept, and those that are put in words. */
const CONSTRAINTS: Record<string, { kept?: string[]; worded?: string[] }> = {
  string: { kept: ['pattern', 'minLength', 'maxLength'], worded: ['format'] },
  number: { kept: ['minimum', 'maximum'], worded: ['exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'] },
  integer: { kept: ['minimum', 'maximum'], worded: ['exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'] },
  array: { kept: ['minItems', 'maxItems'], worded: ['uniqueItems'] },
  object: { kept: ['minProperties', 'maxProperties'] },
  boolean: {},
  null: {},
};
/** Stands in for a schema that allows anything, as every node needs a type. */
const ANYTHING: JsonObject = {
  type: ['string', 'number', 'boolean', 'object', 'array', 'null'],
  items: { type: ['string', 'number', 'boolean', 'object'] },
};
/** Inlining can grow a schema exponentially. Past this many references, only the target's type is given. */
const MAX_INLINED = 200;
/** `ANYTHING` is as long as this many small definitions, and counts as them where a reference brings it in. */
const ANYTHING_WEIGHT = 3;
/** A schema that is quoted in a description is escaped once more at each level, so only a small one is. */
const MAX_QUOTED_LENGTH = 2000;

/** Reduces a normalised schema, whose root is an object, to a subset. What that cannot hold is said in words. */
export function toSubset(document: JsonObject, subset: Subset): JsonObject {
  let inlined = 0;

  /** Merges a node with what it refers to and its `allOf` parts. `path` holds the references being expanded. */
  function expand({ $ref, allOf, ...own }: JsonObject, path: Set<JsonObject>): JsonObject {
    const parts = asList(allOf).map((part) => expand(asNode(part), path));
    const target = resolveRef($ref, document);
    if (target && !path.has(target) && inlined++ < MAX_INLINED) parts.push(expand(target, path.add(target)));
    else if (target?.type) parts.push({ type: target.type });
    return [...parts, own].reduce(merge);
  }

  /** The alternatives that a schema allows, each of one type. The first has the schema's annotations. */
  function alternativesOf(schema: Json | undefined, ancestors: Set<JsonObject>): JsonObject[] {
    const path = new Set(ancestors);
    const { anyOf, oneOf, title, description, default: fallback, ...node } = expand(asNode(schema), path);
    const branches = [...asList(anyOf), ...asList(oneOf)].map(asNode);
    const [first = {}, ...others] = split(node, branches, path);
    const annotations = pick({ title, default: fallback ?? undefined }, ['title', 'default']);
    const words = subset.isOpenApi ? [] : inWords(annotations, ['default']);
    return [
      described({ ...first, ...(subset.isOpenApi && annotations) }, [description, first.description, ...words]),
      ...others,
    ];
  }

  function split(node: JsonObject, branches: JsonObject[], path: Set<JsonObject>): JsonObject[] {
    if (branches.length > 0 && !node.properties && !hasContent(node.items)) {
      const { additionalProperties: _values, prefixItems: _tuple, ...shared } = node;
      return branches.flatMap((branch) => alternativesOf({ allOf: [shared, branch] }, path));
    }
    // A copy of the node's children in every branch could double the schema at each level, so the branches fold in.
    const folded = node.properties ? branches.map((branch) => expand(branch, path)) : [];
    const whole = folded.length > 0 ? merge({ properties: mergeProperties(folded, 'anyOf') }, node) : node;
    const isAnything = typesOf(whole).length === 0;
    if (isAnything && path.size > 0) inlined += ANYTHING_WEIGHT;
    const typed = isAnything ? { ...whole, ...ANYTHING } : whole;
    const convert: Convert = (child) => join(alternativesOf(child, path), subset);
    return typesOf(typed).map((type) => restrict(typed, type, subset, convert));
  }

  return alternativesOf(document, new Set())[0] ?? {};
}

function merge(a: JsonObject, b: JsonObject): JsonObject {
  return {
    ...a,
    ...b,
    ...(a.properties && { properties: { ...asNode(a.properties), ...asNode(b.properties) } }),
    ...(a.required && { required: [...new Set([...asList(a.required), ...asList(b.required)])] }),
  };
}

/** The types that a node allows, by its values, its own word or its keywords. There are none if it does not say. */
function typesOf(node: JsonObject): string[] {
  const declared = [node.type ?? []]
    .flat()
    .map(String)
    .filter((type) => Object.hasOwn(CONSTRAINTS, type));
  const listed = choicesOf(node).map((value) => typeOf(value, node));
  const implied =
    node.properties || node.additionalProperties ? ['object'] : node.items || node.prefixItems ? ['array'] : [];
  const types = [listed, declared, implied].find((list) => list.length > 0) ?? [];
  const isNullable = types.length > 0 && (node.nullable === true || declared.includes('null'));
  return [...new Set([...types, ...(isNullable ? ['null'] : [])])].sort(
    (a, b) => Number(a === 'null') - Number(b === 'null'),
  );
}

function typeOf(value: Json, node: JsonObject): string {
  if (value === null) return 'null';
  if (typeof value === 'number' && [node.type].flat().includes('integer')) return 'integer';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** What a node says of its values of one type. */
function restrict(node: JsonObject, type: string, subset: Subset, convert: Convert): JsonObject {
  const { kept = [], worded = [] } = CONSTRAINTS[type] ?? {};
  const children =
    type === 'object' ? membersOf(node, subset, convert) : type === 'array' ? itemsOf(node, convert) : {};
  const choices = choicesOf(node).filter((value) => value !== null && typeOf(value, node) === type);
  const isEnum =
    choices.length > 0 && choices.every((value) => typeof value === 'string' && !subset.notInEnums.test(value));
  return described({ type, ...pick(node, kept), ...children, ...(isEnum && { enum: choices }) }, [
    children.description,
    choices.length > 0 && !isEnum && `One of ${JSON.stringify(choices)}.`,
    ...inWords(node, worded),
  ]);
}

function itemsOf({ items, prefixItems }: JsonObject, convert: Convert): JsonObject {
  const tuple = asList(prefixItems);
  if (tuple.length === 0) return { items: convert(items) };
  const order = tuple.map((item) => asNode(item).type ?? 'any').join(', ');
  return {
    items: convert({ anyOf: hasContent(items) ? [...tuple, items] : tuple }),
    description: `In order: ${order}.`,
  };
}

function membersOf(node: JsonObject, { isOpenApi }: Subset, convert: Convert): JsonObject {
  const allowed = Object.entries(asNode(node.properties)).filter(([, child]) => child !== false);
  const properties = mapValues(Object.fromEntries(allowed), convert);
  const required = asList(node.required).filter((name) => Object.hasOwn(properties, String(name)));
  const members = { ...(node.properties && { properties }), ...(required.length > 0 && { required }) };
  const values = hasContent(node.additionalProperties) ? convert(node.additionalProperties) : undefined;
  if (isOpenApi) {
    const quoted = values && JSON.stringify(values);
    return described(members, [
      quoted && quoted.length <= MAX_QUOTED_LENGTH && `Any key, with a value like ${quoted}.`,
    ]);
  }
  // xAI holds the model to the listed properties unless it is told otherwise, which would leave a map empty.
  const isOpen = node.patternProperties || (node.additionalProperties ?? !node.properties);
  return { ...members, ...(isOpen && { additionalProperties: values ?? true }) };
}

/** Makes one node of alternatives. Gemini refuses any other keyword beside an `anyOf`. */
function join(alternatives: JsonObject[], { isOpenApi }: Subset): JsonObject {
  const distinct = [...new Map(alternatives.map((node) => [JSON.stringify(node), node])).values()];
  const [first = {}, ...others] = isOpenApi ? withNullAsFlag(distinct) : distinct;
  return others.length === 0 ? first : { anyOf: [first, ...others] };
}

function withNullAsFlag(alternatives: JsonObject[]): JsonObject[] {
  const nothing = alternatives.find(({ type }) => type === 'null');
  if (!nothing) return alternatives;
  const [first = { type: 'string', description: 'Always null.' }, ...others] = alternatives.filter(
    ({ type }) => type !== 'null',
  );
  return [described({ ...nothing, ...first, nullable: true }, [nothing.description, first.description]), ...others];
}

function hasContent(schema: Json | undefined): schema is JsonObject {
  return isObject(schema) && Object.keys(schema).length > 0;
}

function pick(node: Record<string, Json | undefined>, keywords: string[]): JsonObject {
  return Object.fromEntries(
    keywords.flatMap((keyword) => (node[keyword] === undefined ? [] : [[keyword, node[keyword]]])),
  );
}

function inWords(node: JsonObject, keywords: string[]): string[] {
  return Object.entries(pick(node, keywords)).map(([keyword, value]) => `(${keyword}: ${JSON.stringify(value)})`);
}

function described(node: JsonObject, sentences: (Json | undefined)[]): JsonObject {
  const description = sentences.filter(Boolean).join(' ');
  return description ? { ...node, description } : node;
}
