import { fileURLToPath } from 'node:url';
import type { DataConverter } from '@temporalio/common';
import { PawlError } from '../errors/errors.js';
import { checkOptions } from '../options/rules.js';
import { EncryptionCodec, isEncryptionCodec } from '../storage/codec.js';
import type { Keyring } from '../storage/keyring.js';
import { isPayloadStorage, PayloadStorage } from '../storage/payloads.js';
import { resolveStorage, STORAGE_RULES, type StorageOptions } from './settings.js';

/**
 * Makes a Temporal client or worker of your own read and write payloads as Pawl does. The options default to
 * `PAWL_STORE` and `PAWL_ENCRYPTION_KEYS`, and it throws `invalid_argument` if one is unusable.
 */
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
  if (base.externalStorage && !isPayloadStorage(base.externalStorage)) {
    throw new PawlError(
      'invalid_argument',
      'The data converter has an "externalStorage" of its own, which Pawl cannot read. ' +
        'Give Pawl a client and a worker without it.',
    );
  }
  const converter = options.encryptionKeys ? withCodec(base, options.encryptionKeys) : base;
  // A converter with no store of its own cannot read other workflows' payloads from one that a dev server brings.
  const storesAll = storeOf(base);
  const scope = { keyring: keyringOf(converter), workflowType: storesAll ? undefined : workflowType };
  return { ...converter, externalStorage: new PayloadStorage(options.store, scope) };
}

/** Fills in the options that were left out from a converter, if Pawl's `dataConverter` made it. */
export function storageOf(options: StorageOptions, converter: DataConverter = {}): StorageOptions {
  return {
    store: options.store ?? storeOf(converter),
    encryptionKeys: options.encryptionKeys ?? converter.payloadCodecs?.find(isEncryptionCodec)?.keys,
  };
}

function storeOf({ externalStorage }: DataConverter): StorageOptions['store'] {
  return externalStorage && isPayloadStorage(externalStorage) ? externalStorage.store : undefined;
}

export function keyringOf({ payloadCodecs = [] }: DataConverter): Keyring | undefined {
  return payloadCodecs.find(isEncryptionCodec)?.keyring;
}

/** Adds the converter that hides failures' messages. Only writers need it, as the SDK's default reads them too. */
export function withFailureConverter(base: DataConverter): DataConverter {
  // The path is the same from `src` and from `dist`.
  const ours = fileURLToPath(new URL('../../dist/storage/failure-converter.cjs', import.meta.url));
  return { ...base, failureConverterPath: base.failureConverterPath ?? ours };
}

/** The codec goes after the user's, which may compress, unless `dataConverter` has already given it a place. */
function withCodec({ payloadCodecs = [], ...base }: DataConverter, keys: readonly string[]): DataConverter {
  const codec = new EncryptionCodec(keys);
  const place = payloadCodecs.findIndex(isEncryptionCodec);
  return { ...base, payloadCodecs: place < 0 ? [...payloadCodecs, codec] : payloadCodecs.with(place, codec) };
}
