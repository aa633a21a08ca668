import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyDelta, chooseCut, EMPTY_WINDOW } from '../../src/core/window.js';

const aText = fc.integer({ min: 1, max: 3000 }).map((length) => 'x'.repeat(length));
const aStep = fc.oneof(
  aText.map((content) => [{ role: 'user', content }]),
  aText.map((content) => [{ role: 'user', content, origin: 'steering' }]),
  fc
    .array(aText, { maxLength: 3 })
    .map((results) => [
      { role: 'assistant', content: '', calls: results.map((_, n) => ({ id: `c${n}`, name: 'it', input: {} })) },
      ...results.map((content, n) => ({ role: 'tool', callId: `c${n}`, name: 'it', content, isError: false })),
    ]),
);
const aWindow = fc.array(aStep, { minLength: 1, maxLength: 20 }).map((steps) => steps.flat());
const aSize = fc.integer({ min: 100, max: 40_000 });

test('however often a window is compacted, calls keep their results, a new request stays, and it comes to an end', () => {
  const property = fc.property(aWindow, aSize, aSize, (messages, capacity, readable) => {
    let window = { ...EMPTY_WINDOW, messages };
    const unsummarised = () => window.messages.filter(({ origin }) => origin !== 'summary').length;
    for (
      let cut = chooseCut(messages, { capacity, readable });
      cut;
      cut = chooseCut(window.messages, { capacity, readable })
    ) {
      const before = unsummarised();
      window = applyDelta(window, { compaction: { ...cut, summary: 'So far.' }, messages: [] });

      expect(unsummarised()).toBeLessThan(before);
      expect(window.messages.filter(({ origin }) => origin === 'summary')).toHaveLength(1);
      const expected = window.messages.flatMap((message) =>
        message.role === 'tool' ? [] : [message.role, ...(message.calls ?? []).map(({ id }) => id)],
      );
      expect(window.messages.map((message) => message.callId ?? message.role)).toEqual(expected);
      if (messages.at(-1).role === 'user') expect(window.messages.at(-1)).toBe(messages.at(-1));
    }
  });
  fc.assert(property, { seed: 3, numRuns: 400 });
});

const said = (content, origin?) => ({ role: 'user', content, origin });
const step = (content) => [
  { role: 'assistant', content: '', calls: [{ id: 'c', name: 'it', input: {} }] },
  { role: 'tool', callId: 'c', name: 'it', content, isError: false },
];
const long = 'x'.repeat(3_000);

test.for([
  ['results and steering', [...step(long), said('Stop.', 'steering'), said(long, 'steering')]],
  ['results and the step limit', [...step(long), said('Answer now.', 'prompt')]],
  ['a request and steering', [said('Next.'), said(long, 'steering'), said('Quickly.', 'steering')]],
])('%s that the model has not seen all stay', ([, unseen]) => {
  const seen = [said('Go.'), ...step(long)];
  expect(chooseCut([...seen, ...unseen], { capacity: 10_000, readable: 10_000 }).keepFrom).toBe(seen.length);
});

test('results that do not fit go before any steering does', () => {
  const messages = [said('Go.'), ...step(long), said('Stop.', 'steering'), said('Now.', 'steering')];
  expect(chooseCut(messages, { capacity: 2_000, readable: 2_000 })).toEqual({ keepFrom: 3, pinned: 0 });
});
