import { fileURLToPath } from 'node:url';

/** The workflow, bundled when the package is built. The path is the same from `src` and from `dist`. */
export const BUNDLE_PATH = fileURLToPath(new URL('../../dist/workflow-bundle.js', import.meta.url));

/** The workflow with a failure converter, for workers with keys. Without keys, that would only hide messages from the UI. */
export const ENCRYPTING_BUNDLE_PATH = BUNDLE_PATH.replace(/\.js$/, '-encrypting.js');
