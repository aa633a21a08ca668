import { fileURLToPath } from 'node:url';
import type { DataConverter, PayloadCodec } from '@temporalio/common';
import { PawlError } from '../errors/errors.js';
import { checkOptions } from '../options/rules.js';
import { EncryptionCodec } from '../storage/codec.js';
import { Keyring } from '../storage/keyring.js';
import { externalStorage, storeBehind } from '../storage/payloads.js';
import { resolveStorage, STORAGE_RULES, type StorageOptions } from './settings.js';

/** The keys that each of Pawl's codecs was made with. A property could end up in a log. */
const keysBehind = new WeakMap<PayloadCodec, readonly string[]>();

/** For a Temporal client or worker of your own, so that it reads and writes payloads as Pawl does. */
export function dataConverter(options: StorageOptions = {}): DataConverter {
  checkOptions('dataConverter', options, STORAGE_RULES);
  const storage = resolveStorage(options);
  return extendConverter(storage.encryptionKeys ? withFailureConverter({}) : {}, storage);
}

/**
 * Adds Pawl's parts to a converter. With `workflowType`, other workflows' large payloads stay out of the store. A codec
 * is not told a workflow's type, so keys apply to all.
 */
export function extendConverter(base: DataConverter, options: StorageOptions, workflowType?: string): DataConverter {
  if (base.externalStorage && !storeBehind.has(base.externalStorage)) {
    throw new PawlError(
      'invalid_argument',
      'The data converter has an "externalStorage" of its own, which Pawl cannot read. ' +
        'Give Pawl a client and a worker without it.',
    );
  }
  const converter = options.encryptionKeys ? withCodec(base, options.encryptionKeys) : base;
  // A converter with no store of its own cannot read other workflows' payloads from one that a dev server brings.
  const storesAll = base.externalStorage && storeBehind.get(base.externalStorage);
  const scope = { keyring: keyringOf(converter), workflowType: storesAll ? undefined : workflowType };
  return { ...converter, externalStorage: externalStorage(options.store, scope) };
}

/** The options, with what they leave out taken from those of `dataConverter`, if it made this converter. */
export function storageOf(
  options: StorageOptions,
  { externalStorage, payloadCodecs = [] }: DataConverter = {},
): StorageOptions {
  return {
    store: options.store ?? (externalStorage && storeBehind.get(externalStorage)),
    encryptionKeys: options.encryptionKeys ?? payloadCodecs.map((codec) => keysBehind.get(codec)).find(Boolean),
  };
}

export function keyringOf({ payloadCodecs = [] }: DataConverter): Keyring | undefined {
  return payloadCodecs.find((codec) => codec instanceof EncryptionCodec)?.keyring;
}

/** Only what writes failures needs it: the SDK's default converter reads them either way. */
export function withFailureConverter(base: DataConverter): DataConverter {
  // The path is the same from `src` and from `dist`.
  const ours = fileURLToPath(new URL('../../dist/storage/failure-converter.cjs', import.meta.url));
  return { ...base, failureConverterPath: base.failureConverterPath ?? ours };
}

/** The codec goes after the user's, which may compress, unless `dataConverter` has already given it a place. */
function withCodec({ payloadCodecs = [], ...base }: DataConverter, keys: readonly string[]): DataConverter {
  const codec = new EncryptionCodec(new Keyring(keys));
  keysBehind.set(codec, keys);
  const place = payloadCodecs.findIndex((each) => keysBehind.has(each));
  return { ...base, payloadCodecs: place < 0 ? [...payloadCodecs, codec] : payloadCodecs.with(place, codec) };
}
