import { asNode, schemasIn } from './schema.js';
import type { Json, JsonObject } from './values.js';

/** The names of Python's, Java's and Gemini's types, in lower case. */
const SYNONYMS = {
  object: ['dict', 'map', 'hashmap'],
  array: ['list', 'tuple', 'arraylist'],
  string: ['str', 'char'],
  number: ['float', 'double'],
  integer: ['int', 'long'],
  boolean: ['bool'],
  null: ['none'],
  any: [],
};

const TYPES = new Map(
  Object.entries(SYNONYMS).flatMap(([type, synonyms]) => [type, ...synonyms].map((name) => [name, type])),
);

/** Corrects, in place, the mistakes that are common in schemas written by hand and whose meaning is plain. */
export function repair(schema: JsonObject): JsonObject {
  for (const node of schemasIn(schema)) {
    repairType(node);
    repairEnum(node);
  }
  return schema;
}

/** Removes, in place, each `pattern` that JavaScript cannot read, such as one of Python's or Java's. */
export function dropUnreadablePatterns(schema: JsonObject): JsonObject {
  for (const node of schemasIn(schema)) {
    try {
      if (typeof node.pattern === 'string') new RegExp(node.pattern, 'u');
    } catch {
      delete node.pattern;
    }
  }
  return schema;
}

function repairType(node: JsonObject): void {
  if (node.type === undefined) return;
  const standard = (name: Json): Json => (typeof name === 'string' && TYPES.get(name.toLowerCase())) || name;
  node.type = Array.isArray(node.type) ? [...new Set(node.type.map(standard))] : standard(node.type);
  if (![node.type].flat().includes('any')) return;
  delete node.type;
  // Ajv refuses this keyword where there is no type.
  delete node.nullable;
}

/** No array is a string or a number, so such a list of choices can only be meant for its items. */
function repairEnum(node: JsonObject): void {
  const { type, enum: choices, items } = node;
  if (type !== 'array' || !Array.isArray(choices) || Array.isArray(items)) return;
  if (choices.some((choice) => typeof choice === 'object')) return;
  node.items = { enum: choices, ...asNode(items) };
  delete node.enum;
}
