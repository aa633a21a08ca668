import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isBinary } from '../../src/text/binary.js';
import { fitText, markdownCode, preview } from '../../src/text/fit.js';

test('fitted text is well formed, within its bytes, and cut only if it has to be', () => {
  const unit = fc.constantFrom('a', 'é', '😀', '\u0000', '"', '\ud83d');
  const property = fc.property(
    fc.string({ unit, maxLength: 400, size: 'max' }),
    fc.integer({ min: 100, max: 600 }),
    (text, max) => {
      const fitted = fitText(text, max);
      expect(fitted.isWellFormed()).toBe(true);
      expect(Buffer.byteLength(JSON.stringify(fitted))).toBeLessThanOrEqual(max);
      expect(fitted.endsWith('characters are shown.]')).toBe(Buffer.byteLength(JSON.stringify(text)) > max);
    },
  );
  fc.assert(property, { seed: 2, numRuns: 500 });
});

test('a preview is one line that cannot drive a terminal or reverse what follows it', () => {
  expect(preview('a\r\n\u001b[2Jb\u202ec', 20)).toBe('a [2Jb c');
  expect(preview('x'.repeat(30), 5)).toBe('xxxx…');
});

test('backticks cannot end a Markdown code span early', () => {
  expect([markdownCode('a'), markdownCode('`a`` [b](c)')]).toEqual(['`a`', '``` `a`` [b](c) ```']);
});

test.for([
  ['a\0b', 'text/plain', true],
  ['\xff\xfea\0', 'text/plain', false],
  ['Zo\xeb\x01', 'text/csv', false],
  ['Zo\xeb', 'application/octet-stream', false],
  ['Zo\xeb\x01', 'application/octet-stream', true],
  ['%PDF-1.7', 'application/octet-stream', true],
  ['\xff\xd8\xff', 'image/jpeg', true],
  ['a,b', 'application/vnd.ms-excel', false],
])('whether %j as %s is binary: %s', ([bytes, mediaType, expected]) => {
  expect(isBinary(Buffer.from(bytes, 'latin1'), { mediaType })).toBe(expected);
});
