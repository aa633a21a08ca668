import { describeIssues, type StandardResult } from '../../core/schema-types.js';
import type { Json, JsonObject } from '../../json/values.js';

/** A compiled schema, whether it was given as a Standard Schema or as JSON Schema. */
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

export function invalid(issues: NonNullable<StandardResult['issues']>): Validation {
  return { valid: false, problems: describeIssues(issues) };
}
