import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fieldsOf, fromText, withChanges } from '../../../src/server/page/app/pause/fields.js';

const anInput = fc.dictionary(fc.oneof(fc.string(), fc.constant('__proto__')), fc.jsonValue(), { minKeys: 1 });

test('an edit changes its own field and no other', () => {
  fc.assert(
    fc.property(anInput, fc.nat(), (input, pick) => {
      const fields = fieldsOf(input);
      const index = pick % fields.length;
      const edited = withChanges(input, new Map([[fields[index].key, null]]));
      expect(JSON.stringify(fieldsOf(edited))).toBe(
        JSON.stringify(fields.with(index, { ...fields[index], value: null })),
      );
    }),
  );
});

test.each(['', '1,000', '12 EUR', '0x10', '"12"', '1e999', '9007199254740993'])(
  '%j is not taken as a number',
  (text) => {
    expect(fromText(text, 1)).toBeUndefined();
  },
);

test('a field keeps its type, unless it had none', () => {
  expect([fromText('12', 'a'), fromText(' 12.5', 1), fromText('false', true), fromText('[1]', null)]).toEqual([
    '12',
    12.5,
    false,
    [1],
  ]);
});
