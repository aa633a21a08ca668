import { expect, test } from 'vitest';
import { TSC_FLAGS } from '../support/markdown.js';
import { launch } from '../support/processes.js';

test('a definition takes a function whose input is an interface, and types one that is inline', async () => {
  const compiler = launch(process.execPath, ['node_modules/typescript/bin/tsc', ...TSC_FLAGS, 'test/toolbox/types.ts']);
  expect(await compiler.exited).toMatchObject({ code: 0, output: '' });
});
