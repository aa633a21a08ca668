import { asNode, mapSubschemas, mapValues } from '../../json/schema.js';
import type { Json, JsonObject } from '../../json/values.js';

/** A grammar spells out each repetition, and llama.cpp gives up at about 2,000. */
const MAX_REPETITIONS = 1000;
const COUNTS = ['minLength', 'maxLength', 'minItems', 'maxItems'];
/** Escapes, special groups, lazy or long repetitions, and inner anchors. */
const HARD_SYNTAX = /\\|\(\?|[*+?}]\?|\d{4}\}|(?<!\[)\^|\$/;

/**
 * Fits a normalised schema to servers that compile it into a grammar. One constraint that llama.cpp cannot compile
 * either fails the request or quietly stops the model from calling any tool, so such constraints move into the
 * description. A model that only reads the schema loses nothing by that.
 */
export function forGrammars(schema: JsonObject): JsonObject {
  const node = mapSubschemas(schema, forGrammars);
  if (node.$defs) node.$defs = mapValues(asNode(node.$defs), (definition) => forGrammars(asNode(definition)));
  if (node.properties) {
    const allowed = Object.entries(asNode(node.properties)).filter(([, child]) => child !== false);
    node.properties = mapValues(Object.fromEntries(allowed), asNode);
  }
  for (const [keyword, value] of Object.entries(node)) {
    if (compiles(keyword, value)) continue;
    delete node[keyword];
    node.description = `${node.description ?? ''} (${keyword}: ${value})`.trim();
  }
  return node;
}

function compiles(keyword: string, value: Json): boolean {
  if (COUNTS.includes(keyword)) return Number(value) <= MAX_REPETITIONS;
  if (keyword !== 'pattern') return true;
  const inner = /^\^(.*)\$$/.exec(String(value))?.[1];
  return inner !== undefined && !HARD_SYNTAX.test(inner);
}
