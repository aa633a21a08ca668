import type { Json, JsonObject } from '../../json/values.js';

/** One face for both kinds of schema. */
export interface Validator {
  /** What may be supplied, as JSON Schema. */
  readonly schema: JsonObject;
  validate(supplied: Json): Promise<Validation>;
}

export type Validation =
  | {
      valid: true;
      /** What was supplied, with defaults filled in and no transform applied. Validating it again changes nothing. */
      json: Json;
      /** What code receives. */
      value: unknown;
    }
  | { valid: false; problems: string };

const MAX_PROBLEMS = 10;

/** Names each field that is at fault, so that a model can correct it. */
export function invalid(problems: { path: readonly PropertyKey[]; message: string }[]): Validation {
  const lines = problems.map(({ path, message }) =>
    path.length ? `${path.map(String).join('.')}: ${message}` : message,
  );
  return { valid: false, problems: [...new Set(lines)].slice(0, MAX_PROBLEMS).join('; ') };
}
