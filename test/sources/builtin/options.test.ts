import { expect, test } from 'vitest';
import { calculator, clock, reader, webFetch } from '../../../src/index.js';
import { toolbox } from '../../../src/toolbox/index.js';

const makers = { calculator, clock, webFetch, reader: (options) => reader({ root: '.', ...options }) };

test.for(Object.entries(makers))('%s takes every option of tool() but the three that define it', ([, make]) => {
  const policy = { requires: ['login'], parallelSafe: false, atMostOnce: true };
  const hooks = { preprocess: (input) => input, postprocess: (result) => result };
  expect(make({ ...policy, ...hooks, unknownKeys: 'reject' }).internals).toMatchObject({ policy, ...hooks });
  for (const key of ['input', 'execute', 'state']) {
    expect(() => make({ [key]: {} })).toThrow(`"${key}" is not one of the fields`);
  }
});

test('hooks and unknownKeys act on a built-in tool', async () => {
  const box = toolbox([
    calculator({
      preprocess: (input) => ({ ...input, expression: `2 * (${input.expression})` }),
      postprocess: (result) => `= ${result}`,
      unknownKeys: 'reject',
    }),
  ]);
  expect((await box.runTool('calculator', { expression: '1 + 2' })).result).toBe('= 6');
  expect((await box.runTool('calculator', { expression: '1', unit: 'm' })).isSuccess).toBe(false);
});
