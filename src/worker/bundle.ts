import { fileURLToPath } from 'node:url';

/** The workflow, bundled when the package is built. The path is the same from `src` and from `dist`. */
export const BUNDLE_PATH = fileURLToPath(new URL('../../dist/workflow-bundle.js', import.meta.url));
