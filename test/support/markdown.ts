import { readFileSync } from 'node:fs';

/** The fenced blocks of one language in a Markdown file. */
export function blocksOf(path: string, language: string): string[] {
  const blocks = readFileSync(path, 'utf8').matchAll(/^```(\w+)\n(.*?)^```$/gms);
  return [...blocks].filter((block) => block[1] === language).map((block) => block[2]);
}

/** How a user would check a file. Pawl's own declarations are found through its package, as theirs would be. */
export const TSC_FLAGS = [
  '--ignoreConfig',
  '--noEmit',
  '--strict',
  '--skipLibCheck',
  '--module',
  'nodenext',
  '--types',
  'node',
];
