import { ApplicationFailure, type Payload, type PayloadCodec, type SerializationContext } from '@temporalio/common';
import proto from '@temporalio/proto';
import { cannotDecrypt, ENCRYPTED } from '../errors/decryption.js';
import { Keyring, keyIdOf } from './keyring.js';

const { Payload: PayloadMessage } = proto.temporal.api.common.v1;

/** The server moves payloads between workflows, as from a child to its parent, so none is bound to one. */
const PLACE = 'payload';
const [ENCRYPTED_BYTES, NULL_BYTES] = [Buffer.from(ENCRYPTED), Buffer.from('binary/null')];

/** Seals each payload whole, with its metadata. A payload that is not encrypted is read as it is. */
export class EncryptionCodec implements PayloadCodec {
  readonly encoding: string = ENCRYPTED;
  readonly keyring: Keyring;
  readonly #keys: readonly string[];
  /** The SDK decodes an attempt's input and encodes its failure with one context object. */
  readonly #unreadAttempts = new WeakSet<SerializationContext>();

  constructor(keys: readonly string[]) {
    this.keyring = new Keyring(keys);
    this.#keys = keys;
  }

  /** This is a getter, so that a converter that is logged or serialised does not show the keys. */
  get keys(): readonly string[] {
    return this.#keys;
  }

  async encode(payloads: Payload[], context?: SerializationContext): Promise<Payload[]> {
    // A worker that could not read its task has only that to report. Under its key, no other could replay the run.
    if (context && this.#unreadAttempts.has(context)) return payloads;
    return payloads.map((payload) => encrypt(this.keyring, payload));
  }

  async decode(payloads: Payload[], context?: SerializationContext): Promise<Payload[]> {
    try {
      return payloads.map((payload) =>
        hasEncoding(payload, ENCRYPTED_BYTES) ? PayloadMessage.decode(plainBytesOf(this.keyring, payload)) : payload,
      );
    } catch (error) {
      if (context?.type === 'activity') this.#unreadAttempts.add(context);
      // The SDK records no code for a plain error, but it does record the type of a cause that is its own failure.
      if (cannotDecrypt(error)) error.cause ??= ApplicationFailure.retryable(error.message, error.code);
      throw error;
    }
  }
}

/** Unlike `instanceof`, this holds for a codec from another copy of Pawl. */
export function isEncryptionCodec(codec: PayloadCodec): codec is EncryptionCodec {
  return 'encoding' in codec && codec.encoding === ENCRYPTED;
}

/** The id of the key that a payload is under, if it is encrypted. */
export function keyIdOfPayload(payload: Payload): string | undefined {
  return hasEncoding(payload, ENCRYPTED_BYTES) ? keyIdOf(payload.data ?? new Uint8Array()) : undefined;
}

/** A payload as protobuf, as it was before any encryption. */
export function plainBytesOf(keyring: Keyring, payload: Payload): Uint8Array {
  if (!hasEncoding(payload, ENCRYPTED_BYTES)) return PayloadMessage.encode(payload).finish();
  return keyring.open(payload.data ?? new Uint8Array(), PLACE, 'A payload');
}

function encrypt(keyring: Keyring, payload: Payload): Payload {
  // The server removes a memo's entry only if it can see that the new value is null.
  if (hasEncoding(payload, NULL_BYTES) && !payload.data?.length) return payload;
  const data = keyring.seal(PayloadMessage.encode(payload).finish(), PLACE);
  return { metadata: { encoding: ENCRYPTED_BYTES }, data };
}

function hasEncoding({ metadata }: Payload, encoding: Buffer): boolean {
  return metadata?.encoding !== undefined && encoding.equals(metadata.encoding);
}
