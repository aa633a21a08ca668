import { PawlError } from '../core/errors.js';

/** The error for a bad definition. `fault` names the field and the fix, and quotes no value that may be a secret. */
export function mistake(subject: string, fault: string): PawlError {
  return new PawlError('invalid_definition', `${subject}: ${fault}.`);
}
