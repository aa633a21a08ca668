import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findChangedNumber } from '../../src/json/numbers.js';

test.for([
  ['{"id":1234567890123456789}', 'id', '1234567890123456789'],
  ['{"id":1234567890123456800}', 'id', '1234567890123456800'],
  ['-9007199254740993', '', '-9007199254740993'],
  ['{"a":"x,{[\\"","b":[1,{"c":0},{"c":"d", "e": 1.000000000000000001}]}', 'b.2.e', '1.000000000000000001'],
  ['["a", [], 1234567890123456.7]', '2', '1234567890123456.7'],
  ['{"id":1.234567890123456789E18}', 'id', '1.234567890123456789E18'],
  ['{"wei":25000000000000000000000}', 'wei', '25000000000000000000000'],
  ['[1e400]', '0', '1e400'],
  ['[1e-400]', '0', '1e-400'],
])('finds the number that would change in %s', ([json, path, text]) => {
  expect(findChangedNumber(json)).toEqual({ path, text });
});

test.for([
  '{"id":"1234567890123456789","1234567890123456789":"\\\\"}',
  '[9007199254740991, 1000000000000000000, 6.02214076e23, 1e-300, 0e999, -0.0000000000000000000]',
  '[0.30000000000000004, 0.10000000000000001, 19.990000000000000000]',
])('finds none in %s', (json) => {
  expect(findChangedNumber(json)).toBeUndefined();
});

test('whatever JavaScript writes within the safe range is kept, and no integer that it changes is', () => {
  const safe = fc.double({ min: -Number.MAX_SAFE_INTEGER, max: Number.MAX_SAFE_INTEGER, noNaN: true });
  const isKept = (text) => findChangedNumber(text) === undefined;
  const property = fc.property(safe, fc.bigInt(-(10n ** 22n), 10n ** 22n), (number, integer) => {
    expect(isKept(JSON.stringify([number]))).toBe(true);
    if (isKept(`${integer}`)) expect(`${JSON.parse(`${integer}`)}`).toBe(`${integer}`);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
