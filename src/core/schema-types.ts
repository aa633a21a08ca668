import type { JsonObject } from '../json/values.js';

declare const described: unique symbol;

/** A JSON Schema that is known to describe `T`. */
export interface JsonSchema<T> {
  readonly [described]: T;
}

interface ZodSchema {
  readonly _zod: { input: unknown; output: unknown };
}

/** A zod 4 schema, or a JSON Schema of any draft from 4 to 2020-12, which may name types as Python does. */
export type Schema = ZodSchema | JsonSchema<unknown> | { readonly [keyword: string]: unknown };

/** What code receives: after defaults and transforms. */
export type Parsed<S, Untyped = JsonObject> = S extends ZodSchema
  ? S['_zod']['output']
  : S extends JsonSchema<infer T>
    ? T
    : Untyped;

/** What a caller supplies: before defaults and transforms. */
export type Unparsed<S> = S extends ZodSchema ? S['_zod']['input'] : Parsed<S>;

/** Types a JSON Schema. Values are validated against the schema; that `T` matches it is your word. */
export function jsonSchema<T>(schema: { readonly [keyword: string]: unknown }): JsonSchema<T> {
  return schema as unknown as JsonSchema<T>;
}
