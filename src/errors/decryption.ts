/** What both a workflow and the code around it know of a payload that cannot be decrypted. */
import { isPawlError, PawlError } from './errors.js';

/** The `encoding` of an encrypted payload. Histories hold it, so changing it is a migration. */
export const ENCRYPTED = 'binary/pawl-encrypted';

export function noKeys(what: string, options?: ErrorOptions): PawlError {
  return new PawlError(
    'cannot_decrypt',
    `${what} is encrypted, and this process has no keys. Pass them as "encryptionKeys", or set PAWL_ENCRYPTION_KEYS.`,
    options,
  );
}

export function cannotDecrypt(error: unknown): error is PawlError {
  return isPawlError(error) && error.code === 'cannot_decrypt';
}
