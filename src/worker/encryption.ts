import { readFile } from 'node:fs/promises';
import { type DataConverter, defaultPayloadConverter } from '@temporalio/common';
import { loadDataConverter } from '@temporalio/common/lib/internal-non-workflow/data-converter-helpers';
import type { WorkerOptions } from '@temporalio/worker';
import { withFailureConverter } from '../client/converter.js';
import { identityWithKeys } from '../client/pollers.js';
import { PawlError } from '../errors/errors.js';
import { lacksFailureConverter } from '../errors/temporal.js';
import type { Keyring } from '../storage/keyring.js';
import { BUNDLE_PATH, ENCRYPTING_BUNDLE_PATH } from './bundle.js';

const ENCODING_CONVERTER = 'new DefaultFailureConverter({ encodeCommonAttributes: true })';

/** What a worker with keys needs besides the codec. It throws if failure messages would enter history readable. */
export async function addEncryption(options: WorkerOptions, keyring: Keyring): Promise<WorkerOptions> {
  const dataConverter = withFailureConverter(options.dataConverter ?? {});
  requireEncodedFailures(dataConverter);
  const workflowBundle = await fitBundle(options.workflowBundle);
  return { ...options, dataConverter, workflowBundle, identity: identityWithKeys(keyring, options.identity) };
}

function requireEncodedFailures(dataConverter: DataConverter): void {
  const { failureConverter } = loadDataConverter(dataConverter);
  if (failureConverter.errorToFailure(new Error('A probe.'), defaultPayloadConverter).encodedAttributes) return;
  throw new PawlError(
    'invalid_definition',
    `The worker's failure converter leaves messages unencrypted. Remove it, or make it ${ENCODING_CONVERTER}.`,
  );
}

async function fitBundle(bundle: WorkerOptions['workflowBundle']): Promise<WorkerOptions['workflowBundle']> {
  if (!bundle) return undefined;
  if ('codePath' in bundle && bundle.codePath === BUNDLE_PATH) return { codePath: ENCRYPTING_BUNDLE_PATH };
  const code = 'code' in bundle ? bundle.code : await readFile(bundle.codePath, 'utf8');
  if (!lacksFailureConverter(code)) return bundle;
  throw new PawlError(
    'invalid_definition',
    'The workflow bundle has no failure converter, so it would leave messages unencrypted. Give bundleWorkflowCode ' +
      `a "failureConverterPath", to a module that exports "failureConverter = ${ENCODING_CONVERTER}".`,
  );
}
