import { isStandardSchema } from '../../core/schema-types.js';
import { messageOf, PawlError } from '../../errors/errors.js';
import { isCode } from '../../json/schema.js';
import { dropUnreadablePatterns, repair } from '../../json/schema-repair.js';
import { isObject } from '../../json/values.js';
import type { Rule } from '../../options/rules.js';
import { jsonSchemaValidator } from './json-schema.js';
import { standardValidator } from './standard.js';
import type { Validator } from './validator.js';

export const aSchema: Rule = {
  expected: 'a Standard Schema, such as z.object({ … }) from zod 4, or a JSON Schema',
  accepts: (value) => isObject(value) || isStandardSchema(value),
};

export interface CompileOptions {
  /** The schema is another program's, which fills in its own defaults and knows its own dialect of patterns. */
  isForeign?: boolean;
}

/** Throws if the schema is unusable. `subject` opens the message, as in `Tool "refund": "input"`. */
export function compileSchema(subject: string, schema: unknown, { isForeign = false }: CompileOptions = {}): Validator {
  try {
    if (isStandardSchema(schema)) return standardValidator(schema);
    const copy = repair(JSON.parse(JSON.stringify(schema, refuseCode)));
    return jsonSchemaValidator(isForeign ? dropUnreadablePatterns(copy) : copy, { useDefaults: !isForeign });
  } catch (cause) {
    throw new PawlError('invalid_definition', `${subject} cannot be used: ${messageOf(cause).replace(/\.$/, '')}.`, {
      cause,
    });
  }
}

/** A schema that is not a Standard Schema, or a plain object of a library's fields, would pass for a JSON Schema that accepts anything. */
function refuseCode(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (!isCode(this[key])) return value;
  throw new Error(`it must be ${aSchema.expected}`);
}
