import { fileURLToPath } from 'node:url';

/** The page, bundled when the package is built. The path is the same from `src` and from `dist`. */
export const PAGE_FOLDER = fileURLToPath(new URL('../../../dist/page', import.meta.url));
