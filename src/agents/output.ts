/** An agent's `output`: how the model is asked for it, and how its answer is read. */

import { MAX_DEPTH, MAX_ERROR_BYTES } from '../core/bounds.js';
import { messageOf } from '../errors/errors.js';
import { findNumberFault } from '../json/numbers.js';
import type { JsonObject } from '../json/values.js';
import { type Json, nestsDeeperThan, toPlainJson } from '../json/values.js';
import { afterLastClose, withoutReasoning } from '../models/reasoning.js';
import type { Reply } from '../protocol/activities.js';
import { fitText } from '../text/fit.js';
import { withinSchemaTime } from '../tools/schema/compilers.js';
import { compileSchema } from '../tools/schema/schema.js';
import type { Validator } from '../tools/schema/validator.js';

export type ReadOutput = Pick<Reply, 'output' | 'outputFault'>;

/**
 * The schema goes in the instructions, which every model takes. A provider's own format field refuses many schemas,
 * and keeps some servers from calling tools.
 */
export function withOutputRule(instructions: (string | undefined)[], output: Validator | undefined): string {
  const rule =
    output &&
    'When you are ready to give your final answer, reply with one JSON value and no other text. ' +
      `It must fit this JSON Schema:\n${JSON.stringify({ ...output.schema, $schema: undefined })}`;
  return [...instructions, rule].filter(Boolean).join('\n\n');
}

/** A deploy may have taken the `schema` away since the turn began. */
export async function readOutput(text: string, schema: Validator | undefined): Promise<ReadOutput> {
  let json: Json;
  try {
    json = parse(withoutReasoning({ text, calls: [], stop: 'done' }).text);
  } catch (error) {
    return toFault(`it is not usable JSON (${messageOf(error)})`);
  }
  const checked = await schema?.validate(json);
  return checked?.valid === false ? toFault(checked.problems) : { output: checked ? checked.json : json };
}

export function toFault(problems: string): ReadOutput {
  return { outputFault: fitText(problems, MAX_ERROR_BYTES / 2) };
}

/** Models often put JSON in a code block, with words around it. No line of JSON can begin with a fence. */
function parse(text: string): Json {
  const parts = text.split(/^[ \t]*```\w*[ \t\r]*$/m);
  const [, fenced = '', after = ''] = parts;
  // A block that reasoning closes after is a draft, wherever that reasoning began.
  const source = (parts.length === 3 ? (afterLastClose(after) ?? fenced) : text).trim();
  const value: unknown = JSON.parse(source);
  if (nestsDeeperThan(value, MAX_DEPTH)) throw new Error(`it nests more than ${MAX_DEPTH} levels`);
  const numberFault = findNumberFault(source);
  if (numberFault !== undefined) throw new Error(numberFault);
  return toPlainJson(value);
}

/**
 * Compiles the schema that a caller sets for a turn's answer, as a chat completion's `response_format` does, and throws
 * if it is unusable. The schema is a stranger's, so compiling and applying it have a time limit.
 */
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
