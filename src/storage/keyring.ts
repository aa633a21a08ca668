import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { PawlError } from '../errors/errors.js';
import type { Rule } from '../options/rules.js';

const MAX_KEYS = 16;

/** Sealed bytes are the format's number, the key's id, a nonce, the ciphertext and its tag. */
const FORMAT = 1;
const ID_BYTES = 4;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const HEAD_BYTES = 1 + ID_BYTES + NONCE_BYTES;

/** An alias is a key's id and a keyed hash. */
const ALIAS = /^([0-9a-f]{8})\.[0-9a-f]{40}$/;

export const aKeyList: Rule = {
  expected: `a list of 1 to ${MAX_KEYS} keys, each 32 bytes in base64, as "openssl rand -base64 32" prints`,
  accepts: (value) => Array.isArray(value) && findKeyFault(value) === undefined,
};

/** Says what is wrong with a list of keys, if anything is, and quotes none of them. */
export function findKeyFault(keys: readonly unknown[]): string | undefined {
  if (keys.length === 0 || keys.length > MAX_KEYS) return `it has ${keys.length} keys`;
  const texts = keys.map((key) => (typeof key === 'string' ? key.trim() : ''));
  const index = texts.findIndex((text) => !/^[\w+/-]{43}=?$/.test(text));
  return index < 0 ? undefined : `key ${index + 1} ${describeBadKey(texts[index] ?? '')}`;
}

function describeBadKey(text: string): string {
  if (/^[0-9a-f]{64}$/i.test(text)) return 'is in hex. Convert it with "xxd -r -p | base64"';
  if (/^\w+[=:][^=]/.test(text)) return 'has a name or a prefix before it. Give the key alone';
  if (/^[\w+/-]+=*$/.test(text)) return `has ${Buffer.from(text, 'base64').length} bytes`;
  return 'has characters that base64 lacks. If it comes from a file, save that as UTF-8';
}

interface Key {
  id: Buffer;
  secret: Buffer;
}

/** AES-256-GCM under keys that can be rotated: the first encrypts, and all decrypt. */
export class Keyring {
  /** The keys' ids, which are no secret. The first belongs to the key that encrypts. */
  readonly ids: readonly string[];
  readonly #keys: Key[];

  /** The keys must have passed `aKeyList`. */
  constructor(keys: readonly string[]) {
    this.#keys = keys.map((key) => {
      const secret = Buffer.from(key.trim(), 'base64');
      return { id: createHmac('sha256', secret).update('pawl key id').digest().subarray(0, ID_BYTES), secret };
    });
    this.ids = this.#keys.map(({ id }) => id.toString('hex'));
  }

  /** `place` says where the bytes belong. They open nowhere else, so one user's cannot be copied over another's. */
  seal(plain: Uint8Array, place: string): Buffer {
    const [{ id, secret }] = this.#keys as [Key];
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', secret, nonce).setAAD(Buffer.from(place));
    return Buffer.concat([Buffer.of(FORMAT), id, nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  /** `what` names the bytes in an error. */
  open(sealed: Uint8Array, place: string, what = `The record at ${place}`): Buffer {
    if (sealed[0] !== FORMAT) throw unreadable(what, 'is in a format that this version lacks. Upgrade Pawl');
    const key = this.#keyOf(sealed);
    if (!key) throw lacksKey(what, keyIdOf(sealed));
    try {
      const nonce = sealed.subarray(1 + ID_BYTES, HEAD_BYTES);
      const decipher = createDecipheriv('aes-256-gcm', key.secret, nonce, { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(place)).setAuthTag(sealed.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(sealed.subarray(HEAD_BYTES, -TAG_BYTES)), decipher.final()]);
    } catch {
      throw unreadable(what, 'was changed or moved after it was encrypted. Restore it from a backup');
    }
  }

  /** A name for the content under each key, in their order. Unlike a hash, it cannot confirm a guess at the content. */
  aliasesOf(content: string | Uint8Array): string[] {
    return this.#keys.map(({ id, secret }) => {
      const naming = createHmac('sha256', secret).update('pawl alias key').digest();
      return `${id.toString('hex')}.${createHmac('sha256', naming).update(content).digest('hex').slice(0, 40)}`;
    });
  }

  /** Whether the bytes are under the first key. */
  isCurrent(sealed: Uint8Array): boolean {
    return this.#keyOf(sealed) === this.#keys[0];
  }

  #keyOf(sealed: Uint8Array): Key | undefined {
    return this.#keys.find(({ id }) => id.equals(sealed.subarray(1, 1 + ID_BYTES)));
  }
}

export function keyIdOf(sealed: Uint8Array): string {
  return Buffer.from(sealed.subarray(1, 1 + ID_BYTES)).toString('hex');
}

/** If the name is an alias under a key that the ring lacks, that key's id. */
export function findMissingKey(keyring: Keyring | undefined, name: string): string | undefined {
  const id = ALIAS.exec(name)?.[1];
  return id !== undefined && keyring?.ids.includes(id) ? undefined : id;
}

export function lacksKey(what: string, id: string): PawlError {
  return unreadable(what, `was encrypted with a key that is not in "encryptionKeys" (id ${id}). Add that key`);
}

function unreadable(what: string, fault: string): PawlError {
  return new PawlError('cannot_decrypt', `${what} ${fault}.`);
}
