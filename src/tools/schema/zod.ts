/** What Pawl does for zod beyond Standard Schema, which cannot say which defaults and fallbacks apply to a value. */
import { type $ZodType, type $ZodTypes, safeParseAsync, toJSONSchema } from 'zod/v4/core';
import type { StandardResult } from '../../core/schema-types.js';
import { isObject, type Json, type JsonObject } from '../../json/values.js';

export function isZod(schema: object): schema is $ZodType {
  return '_zod' in schema;
}

/** `zod/mini` and zod 4.1 have no Standard JSON Schema. */
export function describeZod(schema: $ZodType): JsonObject {
  return JSON.parse(JSON.stringify(toJSONSchema(schema, { io: 'input' })));
}

/** zod's own `~standard.validate` tries a schema synchronously first, and so starts an async refinement twice. */
export async function parseZod(schema: $ZodType, supplied: Json): Promise<{ json: Json; result: StandardResult }> {
  const json = (await complete(schema, supplied)) as Json;
  const parsed = await safeParseAsync(schema, structuredClone(json));
  return { json, result: parsed.success ? { value: parsed.data } : { issues: parsed.error.issues } };
}

/**
 * Does the part of parsing that an approver must see: it fills in defaults and drops the keys that zod would drop.
 * Parsing itself would also run transforms, whose output may not be JSON and must never be parsed again.
 * A value that does not fit the schema is left for parsing to report.
 */
async function complete(schema: $ZodType, value: unknown): Promise<unknown> {
  const { def } = (schema as $ZodTypes)._zod;
  switch (def.type) {
    case 'default':
    case 'prefault':
      return complete(def.innerType, value === undefined ? await defaultOf(schema, def.innerType) : value);
    case 'catch':
      return complete(
        def.innerType,
        (await fits(def.innerType, value)) ? value : await defaultOf(schema, def.innerType, value),
      );
    case 'optional':
    case 'nonoptional':
    case 'nullable':
    case 'readonly':
      return value === null ? value : complete(def.innerType, value);
    case 'pipe':
      return complete(def.in, value);
    case 'lazy':
      return complete(def.getter(), value);
    case 'union':
      for (const option of def.options) if (await fits(option, value)) return complete(option, value);
      return value;
    case 'intersection': {
      const [left, right] = [await complete(def.left, value), await complete(def.right, value)];
      return merge(left, right);
    }
    case 'array':
      return Array.isArray(value) ? Promise.all(value.map((item) => complete(def.element, item))) : value;
    case 'tuple':
      return Array.isArray(value)
        ? Promise.all(value.map((item, at) => completeIf(def.items[at] ?? def.rest, item)))
        : value;
    case 'record':
      return isObject(value) ? completeFields(Object.keys(value), value, () => def.valueType) : value;
    case 'object': {
      if (!isObject(value)) return value;
      const keys = new Set([...(def.catchall ? Object.keys(value) : []), ...Object.keys(def.shape)]);
      return completeFields([...keys], value, (key) => (Object.hasOwn(def.shape, key) ? def.shape[key] : def.catchall));
    }
    default:
      return value;
  }
}

async function completeIf(schema: $ZodType | null | undefined, value: unknown): Promise<unknown> {
  return schema ? complete(schema, value) : value;
}

async function completeFields(
  keys: string[],
  object: Record<string, unknown>,
  schemaOf: (key: string) => $ZodType | undefined,
): Promise<unknown> {
  const fields: [string, unknown][] = [];
  for (const key of keys) {
    const value = await completeIf(schemaOf(key), Object.hasOwn(object, key) ? object[key] : undefined);
    if (value !== undefined) fields.push([key, value]);
  }
  return Object.fromEntries(fields);
}

/**
 * The schema is described afresh, as a default may be computed. zod leaves out a default that stands for a
 * transform's output. It never validates one, so one that would not pass is left for it to apply.
 */
async function defaultOf(schema: $ZodType, inner: $ZodType, otherwise?: unknown): Promise<unknown> {
  const value = describeZod(schema).default;
  return value !== undefined && (await fits(inner, value)) ? value : otherwise;
}

async function fits(schema: $ZodType, value: unknown): Promise<boolean> {
  return (await safeParseAsync(schema, structuredClone(value))).success;
}

/** Joins two completions of the same value. */
function merge(left: unknown, right: unknown): unknown {
  if (Array.isArray(left) && Array.isArray(right)) return left.map((item, at) => merge(item, right[at]));
  if (!isObject(left) || !isObject(right)) return left === undefined ? right : left;
  const shared = Object.keys(left).filter((key) => Object.hasOwn(right, key));
  return { ...left, ...right, ...Object.fromEntries(shared.map((key) => [key, merge(left[key], right[key])])) };
}
