/** The schema that a caller sets for a turn's answer, as a chat completion's `response_format` does. */
import type { JsonObject } from '../json/values.js';
import { compileSchema } from '../tools/schema/schema.js';
import { withinSchemaTime } from '../tools/schema/time-limit.js';
import type { Validator } from '../tools/schema/validator.js';

/** Throws if the schema is unusable. The schema is a caller's, so compiling and applying it have a time limit. */
export function compileAnswerSchema(schema: JsonObject): Validator {
  const compiled = withinSchemaTime(() => compileSchema('The answer’s schema', schema, { isForeign: true }));
  return { schema: compiled.schema, validate: (json) => withinSchemaTime(() => compiled.validate(json)) };
}

/** What an answer must pass: the agent's own `output`, and then the caller's schema. */
export function withAnswerSchema(output: Validator | undefined, schema: JsonObject | undefined): Validator | undefined {
  if (!schema) return output;
  const asked = compileAnswerSchema(schema);
  if (!output) return asked;
  return {
    schema: output.schema,
    async validate(json) {
      const checked = await output.validate(json);
      return checked.valid ? asked.validate(checked.json) : checked;
    },
  };
}
