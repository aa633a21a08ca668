import { createRequire } from 'node:module';

/** Pawl's own version. The path is the same from `src` and from `dist`. */
export function readVersion(): string {
  const { version }: { version: string } = createRequire(import.meta.url)('../../package.json');
  return version;
}
