import { asList } from '../../json/schema.js';
import { isObject, type JsonObject } from '../../json/values.js';
import type { Doc } from './comment.js';
import { correctionOf, typeOfTag } from './comment.js';
import { SignatureFault } from './signature.js';

/** Adds what a comment says to a schema, in place. `place` names the value in a fault. */
export function annotate(schema: JsonObject, { description, tags, members }: Doc, place: string): JsonObject {
  if (description) schema.description = description;
  for (const { name, text, lostIn } of tags) {
    if (lostIn) {
      const advice = 'Use a type with no tags there, or give the function an "input" schema';
      throw new SignatureFault(
        `${place} has @${name} on a part of ${lostIn}, where it would not be checked. ${advice}`,
      );
    }
    const type = typeOfTag(name);
    if (!type) throw new SignatureFault(`${place} has @${name}, which Pawl does not read. Use ${correctionOf(name)}`);
    const targets = findTargets(schema, type);
    if (targets.length === 0) {
      throw new SignatureFault(`${place} has @${name}, which fits only the type ${type}. Remove the tag`);
    }
    for (const target of targets) Object.assign(target, toKeyword(name, text, place));
  }
  for (const { path, ...doc } of members) {
    const inner = `"${path.join('.')}" in ${place}`;
    const targets = findProperties(schema, path);
    if (targets.length === 0 && doc.tags[0]) {
      const advice = 'Correct the name in its @param or, in a recursive type, put the tag on the property';
      throw new SignatureFault(`${inner} has @${doc.tags[0].name}, but no such property is found. ${advice}`);
    }
    for (const target of targets) annotate(target, { ...doc, members: [] }, inner);
  }
  return schema;
}

function findProperties(schema: JsonObject, [name, ...rest]: string[]): JsonObject[] {
  if (name === undefined) return [schema];
  return findTargets(schema, 'object').flatMap(({ properties }) => {
    const property = isObject(properties) && Object.hasOwn(properties, name) ? properties[name] : undefined;
    return isObject(property) ? findProperties(property, rest) : [];
  });
}

/** A tag reaches into a union, and into the items of an array or a record. */
function findTargets(schema: JsonObject, type: string): JsonObject[] {
  if ((schema.type === 'integer' ? 'number' : schema.type) === type) return [schema];
  const children = [...asList(schema.anyOf), ...asList(schema.prefixItems), schema.items, schema.additionalProperties];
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
