import { readdirSync, readFileSync } from 'node:fs';

export const PAGES = [
  'README.md',
  ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];

/** The fenced blocks of a Markdown file, in order. */
export function allBlocksOf(path: string) {
  const blocks = readFileSync(path, 'utf8').matchAll(/^```(\w+)\n(.*?)^```$/gms);
  return [...blocks].map(([, language, code]) => ({ language, code }));
}

/** The code of those in one language. */
export function blocksOf(path: string, language: string): string[] {
  return allBlocksOf(path).flatMap((block) => (block.language === language ? block.code : []));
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
