/** Each of these sits through ten seconds or more that no option shortens. */
import { expect } from 'vitest';
import { scriptedModel } from '../../src/testing/index.js';
import { calling, contentsOf, spyTool, test } from '../support/harness.js';

test.concurrent('a misspelt name in allowedTools fails the run, and lists the real ones', async ({ bench }) => {
  const run = await bench.start({ tools: [spyTool('read')], script: ['Hi.'] }, { allowedTools: ['raed'] });
  expect((await run.result()).error).toEqual({
    code: 'unknown_tool',
    message: expect.stringMatching(/raed.*: read\./),
  });
});

test.concurrent('a check that outlasts the heartbeat timeout is not mistaken for a dead worker', async ({ bench }) => {
  let checks = 0;
  const beforeTool = () => new Promise((resolve) => setTimeout(resolve, checks++ ? 0 : 12_000));
  const run = await bench.start({
    tools: [spyTool('it', { atMostOnce: true })],
    beforeTool,
    script: [calling('it'), 'Done.'],
  });
  expect((await run.result()).status).toBe('completed');
  // It is asked once by the check, and once more just before the call runs.
  expect([await contentsOf(run), checks]).toEqual([['it ok'], 2]);
});

test.concurrent('a run that picks a model which its agent lacks fails, and lists the real ones', async ({ bench }) => {
  const model = ['large', 'small'].map((name) => scriptedModel(['Hi.'], { name }));
  const other = await bench.start({ model }, { model: 'huge' });
  expect((await other.result()).error).toEqual({
    code: 'unknown_model',
    message: 'Agent "tester" has no model named "huge". Pick one of: large, small.',
  });
});
