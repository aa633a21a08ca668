import type { Payload, PayloadCodec, SerializationContext } from '@temporalio/common';
import proto from '@temporalio/proto';
import { ENCRYPTED } from '../errors/temporal.js';
import { type Keyring, keyIdOf } from './keyring.js';

const { Payload: PayloadMessage } = proto.temporal.api.common.v1;

/** The server moves payloads between workflows, as from a child to its parent, so none is bound to one. */
const PLACE = 'payload';
const [ENCRYPTED_BYTES, NULL_BYTES] = [Buffer.from(ENCRYPTED), Buffer.from('binary/null')];

/** Seals each payload whole, with its metadata. One that is not encrypted is read as it is. */
export class EncryptionCodec implements PayloadCodec {
  /** The SDK decodes an attempt's input and encodes its failure with one context object. */
  readonly #unreadAttempts = new WeakSet<SerializationContext>();

  constructor(readonly keyring: Keyring) {}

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
      throw error;
    }
  }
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
