import { PawlError } from '../../../core/errors.js';

/** `fault` names the field and the fix. It must never quote a value, as any of them may be a secret. */
export function mistake(subject: string, fault: string): PawlError {
  return new PawlError('invalid_definition', `${subject}: ${fault}.`);
}
