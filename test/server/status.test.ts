import { expect, test } from 'vitest';
import { NO_USAGE } from '../../src/core/usage.js';
import { totalsOf } from '../../src/server/status.js';

const used = (inputTokens: number) => ({ ...NO_USAGE, inputTokens });

test('totals cover the steps whose events are gone, and the turn that is under way', () => {
  const reply = { type: 'model_reply', calls: [{}], usage: used(1) };
  const finished = { type: 'finished', result: { summary: { steps: 9, toolCalls: { a: 3, b: 4 }, usage: used(90) } } };
  expect(totalsOf([reply, finished, reply])).toEqual({ steps: 10, calls: 8, usage: used(91) });
});
