import type { $ZodType } from 'zod/v4/core';
import { messageOf, PawlError } from '../../errors/errors.js';
import { isCode } from '../../json/schema.js';
import { isObject } from '../../json/values.js';
import { jsonSchemaValidator } from './json-schema.js';
import { dropUnreadablePatterns, repair } from './repair.js';
import type { Validator } from './validator.js';
import { zodValidator } from './zod.js';

export interface CompileOptions {
  /** The schema is another program's, which fills in its own defaults and knows its own dialect of patterns. */
  isForeign?: boolean;
}

/** Throws if the schema is unusable. `subject` opens the message, as in `Tool "refund": "input"`. */
export function compileSchema(subject: string, schema: unknown, { isForeign = false }: CompileOptions = {}): Validator {
  try {
    if (isObject(schema) && '_zod' in schema) return zodValidator(schema as unknown as $ZodType);
    const copy = repair(JSON.parse(JSON.stringify(schema, refuseCode)));
    return jsonSchemaValidator(isForeign ? dropUnreadablePatterns(copy) : copy, { useDefaults: !isForeign });
  } catch (cause) {
    throw new PawlError('invalid_definition', `${subject} cannot be used: ${messageOf(cause)}.`, { cause });
  }
}

/** Another library's schema, or an object of zod fields, would pass for a JSON Schema that accepts anything. */
function refuseCode(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (!isCode(this[key])) return value;
  throw new Error('it must be a zod 4 schema, such as z.object({ … }), or a JSON Schema');
}
