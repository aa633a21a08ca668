import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { blocksOf, PAGES } from '../support/markdown.js';

test('the examples in Extending are the files that are tested, and each is under 60 lines', () => {
  const examples = ['model', 'source', 'store', 'sandbox'].map((name) =>
    readFileSync(`examples/extending/${name}.ts`, 'utf8'),
  );
  expect(blocksOf('docs/extending.md', 'ts').slice(1)).toEqual(examples);
  for (const example of examples) expect(example.split('\n').length).toBeLessThanOrEqual(60);
});

test.for(PAGES.slice(1))('%s is in the index, opens with an example and ends with its limits', (page) => {
  const text = readFileSync(page, 'utf8');
  expect(readFileSync('README.md', 'utf8').split('## Manual')[1]).toContain(`(${page})`);
  expect(text.split('\n## ')[0]).toContain('```');
  expect(text.match(/^##? .*/gm).at(-1)).toMatch(/^#+ Limits$/);
});

test('every link in the docs leads somewhere', () => {
  const anchorsOf = (path) =>
    [...readFileSync(path, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = PAGES.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(target) && (!anchor || anchorsOf(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});
