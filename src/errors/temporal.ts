/** What both a workflow and the code around it know of encrypted payloads. */
import { PawlError } from './errors.js';

/** The `encoding` of an encrypted payload. Histories hold it, so changing it is a migration. */
export const ENCRYPTED = 'binary/pawl-encrypted';

export function noKeys(what: string): PawlError {
  return new PawlError(
    'cannot_decrypt',
    `${what} is encrypted, and this process has no keys. Pass them as "encryptionKeys", or set PAWL_ENCRYPTION_KEYS.`,
  );
}

/** A process with no keys has no codec, so it is the SDK that complains, of an encoding that it does not know. */
export function isNoKeysComplaint(message: string): boolean {
  return message.endsWith(`Unknown encoding: ${ENCRYPTED}`);
}

/** Puts that complaint into Pawl's terms, and leaves any other error as it is. */
export function explainNoKeys(error: unknown): unknown {
  return error instanceof Error && isNoKeysComplaint(error.message) ? noKeys('A payload') : error;
}

export function cannotDecrypt(error: unknown): error is PawlError {
  return error instanceof PawlError && error.code === 'cannot_decrypt';
}
