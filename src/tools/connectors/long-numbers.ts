/** A model gives a number that is too long for JavaScript as a string, and the server gets it as that exact number. */

import { isLong, isMarked, mark, plainValue } from '../../json/number-marks.js';
import { asList, asNode, branchesOf, choicesOf, mapValues, schemasIn } from '../../json/schema.js';
import { BOUNDS } from '../../json/schema-keywords.js';
import type { Json, JsonObject } from '../../json/values.js';

const CONDITIONAL = ['then', 'else'];
const INTEGER = /^(0|-?[1-9]\d*)$/;
const DECIMAL = /^-?(0|[1-9]\d*)\.\d+$/;

/** A copy of a driver's schema for the model, with no marks. It offers a string wherever long numbers are expected. */
export function offerDigits(schema: JsonObject): JsonObject {
  const copy = structuredClone(schema);
  for (const node of schemasIn(copy)) {
    const types = typesOf(node);
    if (types.length > 0 && !types.includes('string')) {
      if (choicesOf(node).some(isLongMark)) node.type = [...types, 'string'];
      else if (isWide(node)) Object.assign(node, { type: [...types, 'string'], pattern: '^-?[1-9][0-9]*$' });
    }
    // Two ids that round alike would pass for a repeat.
    if (node.uniqueItems && branchesOf([node.items], schema, CONDITIONAL).some(mayBeLong)) delete node.uniqueItems;
    // A rounded bound would be a wrong one, so the server is left to check it.
    for (const bound of BOUNDS) if (isLongMark(node[bound])) delete node[bound];
  }
  return JSON.parse(JSON.stringify(copy), (_key, value: Json) => plainValue(value));
}

/** What becomes of a string that stands for a number. `isChoice` says that the schema lists it as a string. */
type Change = (digits: string, isChoice: boolean) => Json;

/** The arguments that guards and approvers see. Only a long number is still a string. */
export const AS_SHOWN: Change = (digits) => (isLong(digits) ? digits : Number(digits));
/** The arguments that are validated, so that a long number meets its schema's type and bounds. */
export const AS_CHECKED: Change = (digits, isChoice) => (isChoice ? digits : Number(digits));
/** The arguments that a driver is given. */
export function asSent(longNumber: (digits: string) => Json): Change {
  return (digits) => (isLong(digits) ? longNumber(digits) : Number(digits));
}

/** Copies arguments, changing each string that stands for a number. `root` is the driver's own schema. */
export function changeDigits(input: JsonObject, root: JsonObject, change: Change): JsonObject {
  function visit(value: Json, schemas: (Json | undefined)[]): Json {
    if (schemas.length === 0) return value;
    if (typeof value === 'string') return visitString(value, schemas);
    if (typeof value !== 'object' || value === null) return value;
    const nodes = branchesOf(schemas, root, CONDITIONAL);
    const child = (item: Json, key: string | number): Json =>
      visit(
        item,
        nodes.flatMap((node) => schemasAt(node, key)),
      );
    return Array.isArray(value) ? value.map(child) : mapValues(value, child);
  }

  function visitString(text: string, schemas: (Json | undefined)[]): Json {
    const isInteger = INTEGER.test(text);
    if (!isInteger && !DECIMAL.test(text)) return text;
    const nodes = branchesOf(schemas, root, CONDITIONAL);
    if (nodes.some((node) => takesString(node, text))) return text;
    if (isLong(text) && nodes.some((node) => choicesOf(node).includes(mark(text)))) return change(text, true);
    const isNumeric = (type: Json): boolean => type === 'number' || (isInteger && type === 'integer');
    const isNumber = nodes.some((node) => typesOf(node).some(isNumeric) && (isLong(text) || isWide(node)));
    return isNumber ? change(text, false) : text;
  }

  return visit(input, [root]) as JsonObject;
}

function mayBeLong(node: JsonObject): boolean {
  return typesOf(node).includes('integer') && node.format !== 'int32' && choicesOf(node).length === 0;
}

/** Whether a schema says that its integers go past what JavaScript can hold. */
function isWide(node: JsonObject): boolean {
  if (!typesOf(node).includes('integer') || choicesOf(node).length > 0) return false;
  const maximum = plainValue(node.maximum ?? node.exclusiveMaximum ?? null);
  if (maximum !== null) return Number(maximum) > Number.MAX_SAFE_INTEGER;
  return /^u?int(64|128)$/.test(String(node.format)) || isLongMark(node.default);
}

function takesString(node: JsonObject, text: string): boolean {
  const choices = choicesOf(node);
  return choices.length > 0 ? choices.includes(text) : typesOf(node).includes('string');
}

function isLongMark(value: Json | undefined): boolean {
  return isMarked(value) && typeof plainValue(value) === 'string';
}

function typesOf({ type }: JsonObject): Json[] {
  return [type ?? []].flat();
}

/** The schemas that may describe one field or item of a value. */
function schemasAt(node: JsonObject, key: string | number): (Json | undefined)[] {
  if (typeof key === 'number') return [asList(node.prefixItems ?? node.items)[key] ?? node.items];
  const properties = asNode(node.properties);
  if (Object.hasOwn(properties, key)) return [properties[key]];
  return [node.additionalProperties, ...Object.values(asNode(node.patternProperties))];
}
