import { isObject, type JsonObject } from '../../core/json.js';
import { asList } from '../../core/schema.js';
import type { Doc } from './jsdoc.js';
import { SignatureFault } from './signature.js';

const TAGS_BY_TYPE = {
  number: ['integer', 'minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'],
  string: ['minLength', 'maxLength', 'pattern', 'format'],
  array: ['minItems', 'maxItems'],
};

/** Adds what a comment says to a schema, in place. `place` names the value in a fault. */
export function annotate(schema: JsonObject, { description, tags }: Doc, place: string): JsonObject {
  if (description) schema.description = description;
  for (const { name, text } of tags) {
    const [type] = Object.entries(TAGS_BY_TYPE).find(([, names]) => names.includes(name)) ?? [];
    if (!type) continue;
    const targets = findTargets(schema, type);
    if (targets.length === 0) {
      throw new SignatureFault(`${place} has @${name}, which fits only the type ${type}. Remove the tag`);
    }
    for (const target of targets) Object.assign(target, toKeyword(name, text, place));
  }
  return schema;
}

/** A tag reaches into a union, and into the items of an array. */
function findTargets(schema: JsonObject, type: string): JsonObject[] {
  if ((schema.type === 'integer' ? 'number' : schema.type) === type) return [schema];
  const children = [...asList(schema.anyOf), ...asList(schema.prefixItems), schema.items];
  return children.flatMap((child) => (isObject(child) ? findTargets(child, type) : []));
}

function toKeyword(name: string, text: string, place: string): JsonObject {
  if (name === 'integer') return { type: 'integer' };
  const isText = name === 'pattern' || name === 'format';
  if (text && (isText || Number.isFinite(Number(text)))) return { [name]: isText ? text : Number(text) };
  throw new SignatureFault(
    `${place} has "@${name} ${text}". Follow the tag with ${isText ? `a ${name}` : 'a number'} alone`,
  );
}
