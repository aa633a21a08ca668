import { isDeepStrictEqual } from 'node:util';
import { PawlError } from '../errors/errors.js';
import { asList, isCode, mapSubschemas, resolveRef, withoutOneOf } from '../json/schema.js';
import { findJsonFault, isObject, type JsonObject, jsonBytes } from '../json/values.js';

/** Inlining can grow a schema exponentially, and nest it until the stack overflows. */
const MAX_INLINED_BYTES = 1_000_000;
const MAX_LEVELS = 100;
const MAX_SOURCE_DEPTH = 256;

/** Keywords that only say where a schema lives. Copies of one schema may not share an id. */
const LOCATORS = ['$defs', 'definitions', '$schema', '$id', '$anchor'];
const ANNOTATIONS = ['title', 'description', 'default', 'examples', 'deprecated', 'readOnly', 'writeOnly', '$comment'];
/** Keywords that could refuse more as a schema inside them allows more. */
const INVERTING = ['not', 'if', 'then', 'else', 'maxContains', 'unevaluatedProperties', 'unevaluatedItems'];

/**
 * Copies a schema with each `$ref` replaced by what it points to. Where a reference leads back into itself, or once
 * 1 MB has been inlined, only its target's `type` is kept, so the copy may allow more than the original, but never
 * less. It throws on a reference that does not point into the schema, and on what is not JSON Schema, such as zod's.
 */
export function flattenJsonSchema(schema: object): JsonObject {
  const fault = isObject(schema)
    ? findJsonFault('it', schema, Number.POSITIVE_INFINITY, MAX_SOURCE_DEPTH)
    : 'it is not an object';
  if (fault !== undefined) throw refusal(fault);
  const document: JsonObject = JSON.parse(JSON.stringify(schema, refuseCode));
  const path = new Set([document]);
  let inlinedBytes = 0;
  let cuts = 0;

  function visit({ $ref, ...rest }: JsonObject, level: number): JsonObject {
    const cutsBefore = cuts;
    const own = mapSubschemas(without(rest, LOCATORS), (child) => visit(child, level + 1));
    const node = $ref === undefined ? own : combine(own, inline(String($ref), level));
    return cuts === cutsBefore ? node : loosen(node);
  }

  function inline(ref: string, level: number): JsonObject {
    const target = resolveRef(ref, document);
    if (!target)
      throw refusal(`${JSON.stringify(ref)} is not a pointer to an object in it. Put its target under "$defs"`);
    if (path.has(target) || level >= MAX_LEVELS || inlinedBytes >= MAX_INLINED_BYTES) {
      cuts++;
      return target.type === undefined
        ? {}
        : { type: target.type, ...(target.nullable === true && { nullable: true }) };
    }
    inlinedBytes += jsonBytes(target);
    path.add(target);
    const inlined = visit(target, level + 1);
    path.delete(target);
    return inlined;
  }

  const { $schema } = document;
  // Copies of one target share their data, such as an `enum`, until this parts them.
  return JSON.parse(JSON.stringify({ $schema, ...visit(document, 0) }));
}

/** Merging constraints could change their meaning, as `additionalProperties` looks only at the keywords beside it. */
function combine(own: JsonObject, target: JsonObject): JsonObject {
  const addsNothing = Object.entries(own).every(
    ([keyword, value]) => ANNOTATIONS.includes(keyword) || isDeepStrictEqual(value, target[keyword]),
  );
  return addsNothing ? { ...target, ...own } : { ...own, allOf: [...asList(own.allOf), target] };
}

/** Keeps a schema from refusing a value only because a part of it was cut short, and so matches too much. */
function loosen(node: JsonObject): JsonObject {
  return withoutOneOf(without(node, INVERTING));
}

function without(node: JsonObject, keywords: string[]): JsonObject {
  return Object.fromEntries(Object.entries(node).filter(([keyword]) => !keywords.includes(keyword)));
}

/** A library's schema would be copied as its internals, which pass for a JSON Schema. */
function refuseCode(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (!isCode(this[key])) return value;
  throw refusal('it holds code, and is not JSON Schema. Convert it first, as with z.toJSONSchema(schema)');
}

function refusal(fault: string): Error {
  return new PawlError('invalid_argument', `This schema cannot be flattened, because ${fault}.`);
}
