import type { DataConverter } from '@temporalio/common';
import { PawlError } from '../core/errors.js';
import { checkOptions } from '../core/options.js';
import { externalStorage, storeBehind } from '../storage/payloads.js';
import { resolveStorage, STORAGE_RULES, type StorageOptions } from './settings.js';

/** For a Temporal client or worker of your own, so that it reads and writes payloads as Pawl does. */
export function dataConverter(options: StorageOptions = {}): DataConverter {
  checkOptions('dataConverter', options, STORAGE_RULES);
  return extendConverter({}, resolveStorage(options));
}

/** Adds Pawl's parts to a converter. With `workflowType`, other workflows' payloads are written as they were. */
export function extendConverter(base: DataConverter, { store }: StorageOptions, workflowType?: string): DataConverter {
  if (!base.externalStorage) return { ...base, externalStorage: externalStorage(store, workflowType) };
  if (storeBehind.has(base.externalStorage)) return { ...base, externalStorage: externalStorage(store) };
  throw new PawlError(
    'invalid_argument',
    'The data converter has an "externalStorage" of its own, which Pawl cannot read. ' +
      'Give Pawl a client and a worker without it.',
  );
}

/** What `dataConverter` was given, if it made this converter. */
export function optionsBehind({ externalStorage }: DataConverter = {}): StorageOptions {
  return { store: externalStorage && storeBehind.get(externalStorage) };
}
