import type { $ZodType, input, output } from 'zod/v4/core';
import { messageOf, PawlError } from '../../core/errors.js';
import { isObject, type JsonObject } from '../../core/json.js';
import { jsonSchemaValidator } from './json-schema.js';
import type { Validator } from './validator.js';
import { zodValidator } from './zod.js';

declare const described: unique symbol;

/** A JSON Schema that is known to describe `T`. */
export interface JsonSchema<T> {
  readonly [described]: T;
}

/** A zod 4 schema, or a JSON Schema of any draft from 4 to 2020-12. */
export type Schema = $ZodType | JsonSchema<unknown> | { readonly [keyword: string]: unknown };

/** What code receives: after defaults and transforms. */
export type Parsed<S> = S extends $ZodType ? output<S> : S extends JsonSchema<infer T> ? T : JsonObject;

/** What a caller supplies: before defaults and transforms. */
export type Unparsed<S> = S extends $ZodType ? input<S> : Parsed<S>;

/** Types a JSON Schema. Values are validated against the schema; that `T` matches it is your word. */
export function jsonSchema<T>(schema: { readonly [keyword: string]: unknown }): JsonSchema<T> {
  return schema as unknown as JsonSchema<T>;
}

/** Throws if the schema is unusable. `subject` opens the message, as in `Tool "refund": "input"`. */
export function compileSchema(subject: string, schema: unknown): Validator {
  try {
    if (isObject(schema) && '_zod' in schema) return zodValidator(schema as unknown as $ZodType);
    if (isPlainData(schema)) return jsonSchemaValidator(schema);
    throw new Error('it must be a zod 4 schema or a JSON Schema');
  } catch (cause) {
    throw new PawlError('invalid_definition', `${subject} cannot be used: ${messageOf(cause)}.`, { cause });
  }
}

/** Another library's schema would pass for a JSON Schema with no keywords, and so accept anything. */
function isPlainData(value: unknown): value is JsonObject {
  return isObject(value) && !Object.values(value).some((field) => typeof field === 'function');
}
