/**
 * All matching of words that Temporal's SDK and server write. No release promises those words, so
 * `test/client/sdk-words.test.ts` provokes each from the pinned SDK. The workflow bundle holds this module, so it loads
 * no library.
 */
import { ENCRYPTED, noKeys } from './decryption.js';

/** A process with no keys has no codec, so it is the SDK that complains, of an encoding that it does not know. */
export function isNoKeysComplaint(message: string): boolean {
  return message.endsWith(`Unknown encoding: ${ENCRYPTED}`);
}

/** Puts the SDK's complaint of an encrypted payload into Pawl's terms, and leaves any other error as it is. */
export function explainNoKeys(error: unknown): unknown {
  return error instanceof Error && isNoKeysComplaint(error.message) ? noKeys('A payload', { cause: error }) : error;
}

/** Whether the SDK failed an attempt before it called the activity, because the worker could not decrypt the task. */
export function isUndecryptedTask({ type, message }: { type?: string | null; message: string }): boolean {
  if (!/^Failed to parse (activity args|heartbeat details) for activity /.test(message)) return false;
  // The type is the class of what was thrown: by Pawl's codec, or by the SDK where there is no codec.
  return type === 'PawlError' || (type === 'ValueError' && isNoKeysComplaint(message));
}

/** Puts the SDK's complaint that a worker has no external storage into Pawl's terms. */
export function explainMissingStore(message: string): string | undefined {
  if (!message.includes('[TMPRL1105]')) return undefined;
  return 'A payload is in a store, and a worker has none. Give every worker the same "store", or set PAWL_STORE.';
}

/** Whether a failure's type is one of the classes in which the SDK wraps a store's error. */
export function isStorageFailureType(type: string | null | undefined): boolean {
  return type?.startsWith('ExternalStorage') ?? false;
}

/** Whether the details of a `RESOURCE_EXHAUSTED` status speak of a message's size, and not of a busy server. */
export function isTooLargeComplaint(details: string): boolean {
  return /larger than|too large/i.test(details);
}

/** The name that a worker's native connection gives to its reason for not trusting the server's certificate. */
export function findDistrustReason(message: string): string | undefined {
  return /NativeCertsNotFound|(?<=InvalidCertificate\((?:Other\w*\()*)(?!Other)\w+/.exec(message)?.[0];
}

/** Whether a line of the SDK's log reports the failure with which a workflow ended. */
export function isWorkflowFailureLog(message: string): boolean {
  return message === 'Workflow failed';
}

/** Whether a workflow bundle has the stub that the SDK's bundler leaves when it is given no failure converter. */
export function lacksFailureConverter(bundleCode: string): boolean {
  // Every bundle holds this module too, and would match itself if the words stood here as a string.
  return /__temporal_custom_failure_converter \(ignored\)/.test(bundleCode);
}

/** Whether these are the details with which the server cancels an activity that no worker has. */
export function isNeverStarted(details: unknown): boolean {
  return details === 'ACTIVITY_ID_NOT_STARTED';
}
