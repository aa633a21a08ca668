import { type $ZodType, type $ZodTypes, safeParseAsync, toJSONSchema } from 'zod/v4/core';
import { isKept } from '../../json/numbers.js';
import { isObject, type Json, type JsonObject } from '../../json/values.js';
import { invalid, type Validator } from './validator.js';

const ROUNDED = 'has too many digits for the number that the schema makes of it; the schema must keep it as a string';

export function zodValidator(schema: $ZodType): Validator {
  return {
    schema: describe(schema),
    async validate(supplied) {
      const json = (await complete(schema, supplied)) as Json;
      const parsed = await safeParseAsync(schema, structuredClone(json));
      if (!parsed.success) return invalid(parsed.error.issues);
      const rounded = findRounded(json, parsed.data).map((path) => ({ path, message: ROUNDED }));
      return rounded.length > 0 ? invalid(rounded) : { valid: true, json, value: parsed.data };
    },
  };
}

/** A model is told to send a long id as a string, which `z.coerce.number()` or a transform would then round. */
function findRounded(given: Json, parsed: unknown): string[][] {
  if (typeof given === 'string') return Number(given) === parsed && !isKept(given) ? [[]] : [];
  if (typeof given !== 'object' || given === null) return [];
  return Object.entries(given).flatMap(([key, item]) =>
    findRounded(item, Object(parsed)[key]).map((path) => [key, ...path]),
  );
}

function describe(schema: $ZodType): JsonObject {
  return JSON.parse(JSON.stringify(toJSONSchema(schema, { io: 'input' })));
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
  const value = describe(schema).default;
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
