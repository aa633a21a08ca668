/** The schemas that Pawl takes, and the types that it reads from them. */
import type { JsonObject } from '../json/values.js';
import type { ToolCall } from './messages.js';

declare const described: unique symbol;
declare const calls: unique symbol;

/** A JSON Schema that is known to describe `T`. */
export interface JsonSchema<T> {
  readonly [described]: T;
}

/** A schema of any library that implements Standard Schema, such as zod, Valibot or ArkType. */
export interface StandardSchema<Input = unknown, Output = Input> {
  readonly '~standard': {
    readonly version: 1;
    readonly vendor: string;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
    validate(value: unknown): StandardResult<Output> | Promise<StandardResult<Output>>;
  };
}

export type StandardResult<Output = unknown> =
  | { readonly value: Output; readonly issues?: undefined }
  | {
      readonly issues: readonly {
        readonly message: string;
        readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
      }[];
    };

/**
 * A Standard Schema that can give JSON Schema, or a JSON Schema of any draft from 4 to 2020-12, which may name types
 * as Python does.
 */
export type Schema = StandardSchema | JsonSchema<unknown> | { readonly [keyword: string]: unknown };

/** What code receives: after defaults and transforms. */
export type Parsed<S, Untyped = JsonObject> =
  S extends StandardSchema<unknown, infer Output>
    ? '$schema' extends keyof S // `z.toJSONSchema()` gives a JSON Schema that has `~standard` too.
      ? Untyped
      : Output
    : S extends JsonSchema<infer T>
      ? T
      : Untyped;

/** What a caller supplies: before defaults and transforms. */
export type Unparsed<S> =
  S extends StandardSchema<infer Input, unknown> ? ('$schema' extends keyof S ? JsonObject : Input) : Parsed<S>;

/**
 * Marks a tool with its name and the type of its arguments, which `beforeTool` narrows by. It exists only as a type,
 * and does not keep one tool from being assigned to another. A name that is computed leaves the arguments untyped.
 */
export interface CalledAs<Name extends string, Input> {
  readonly [calls]?: { readonly [N in Name]?: Record<never, never> extends Record<N, true> ? unknown : Input } & {
    readonly [calls]: true;
  };
}

/** A call to a tool, or to any in a list, with its arguments before any transform. A plain `Tool` gives a `ToolCall`. */
export type CallOf<T> =
  T extends Iterable<infer Item>
    ? CallOf<Item>
    : T extends { readonly [calls]?: infer Inputs extends object }
      ? { [Name in keyof Inputs & string]: { id: string; name: Name; input: Inputs[Name] & JsonObject } }[keyof Inputs &
          string]
      : ToolCall;

/** Types a JSON Schema. Values are validated against the schema; that `T` matches it is your word. */
export function jsonSchema<T>(schema: { readonly [keyword: string]: unknown }): JsonSchema<T> {
  return schema as unknown as JsonSchema<T>;
}

/** Tells a library's schema, which may be a function, from a JSON Schema. */
export function isStandardSchema(value: unknown): value is StandardSchema {
  if (typeof Object(value)['~standard']?.validate !== 'function') return false;
  // `z.toJSONSchema()` gives plain data with a hidden `~standard`, and the data may have been edited since.
  const isPlain = Object.getPrototypeOf(value) === Object.prototype;
  return !isPlain || Object.keys(value as object).includes('~standard');
}

const MAX_PROBLEMS = 10;

/** Names each field that is at fault, so that a model can correct it. */
export function describeIssues(issues: NonNullable<StandardResult['issues']>): string {
  const lines = Array.from(issues, ({ path = [], message }) => {
    const keys = Array.from(path, (step) => String(typeof step === 'object' ? step.key : step));
    return keys.length > 0 ? `${keys.join('.')}: ${message}` : message;
  });
  return [...new Set(lines)].slice(0, MAX_PROBLEMS).join('; ');
}
