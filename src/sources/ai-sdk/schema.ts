/** Reads each form of the AI SDK's `inputSchema` as a schema that `tool()` takes. */
import type { Schema, StandardResult, StandardSchema } from '../../core/public.js';
import { messageOf } from '../../errors/errors.js';
import { isObject } from '../../json/values.js';

/** What the AI SDK's `jsonSchema()` and `zodSchema()` make. */
interface SdkSchema {
  jsonSchema: Record<string, unknown> | PromiseLike<Record<string, unknown>>;
  validate?(value: unknown): SdkResult | PromiseLike<SdkResult>;
}

type SdkResult = { success: true; value: unknown } | { success: false; error: unknown };

/** Gives a promise only if the schema's JSON Schema is one. Throws if the schema is unusable. */
export function toSchema(given: unknown): Schema | Promise<Schema> {
  const schema = resolve(given ?? { type: 'object', properties: {} });
  if (!isSdkSchema(schema)) {
    if (isObject(schema) && '_def' in schema && !('_zod' in schema)) {
      throw new TypeError('it is a zod 3 schema. Wrap it in zodSchema(), from "ai", or use zod 4');
    }
    return schema as Schema;
  }
  const withValidation = (described: Record<string, unknown>): Schema => {
    if (!schema.validate) return described;
    return { '~standard': { ...toStandard(schema), jsonSchema: { input: () => described } } };
  };
  const { jsonSchema } = schema;
  const isPending = typeof jsonSchema?.then === 'function';
  return isPending
    ? Promise.resolve(jsonSchema).then(withValidation)
    : withValidation(jsonSchema as Record<string, unknown>);
}

/** Parses a value that no model writes, so its schema need not give JSON Schema. */
export async function parse(given: unknown, value: unknown): Promise<StandardResult> {
  const schema = resolve(given);
  return (isSdkSchema(schema) ? toStandard(schema) : (schema as StandardSchema)['~standard']).validate(value);
}

/** A lazy schema is a function that returns one. An ArkType schema is a function too. */
function resolve(schema: unknown): unknown {
  return typeof schema === 'function' && !('~standard' in schema) ? schema() : schema;
}

function isSdkSchema(schema: unknown): schema is SdkSchema {
  return isObject(schema) && Symbol.for('vercel.ai.schema') in schema;
}

function toStandard(schema: SdkSchema): StandardSchema['~standard'] {
  return {
    version: 1,
    vendor: 'ai',
    async validate(value) {
      const result = (await schema.validate?.(value)) ?? { success: true, value };
      if (result.success) return { value: result.value };
      // A zod error has issues, and the SDK wraps those of other libraries as its own error's cause.
      const { issues, cause } = Object(result.error);
      return { issues: [issues, cause].find(Array.isArray) ?? [{ message: messageOf(result.error) }] };
    },
  };
}
