import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mapToolNames } from '../../src/models/tool-names.js';

const PORTABLE = /^[A-Za-z_][A-Za-z0-9_-]{0,63}$/;
const RUNS = { seed: 1, numRuns: 300 };

/** A small alphabet and a shared long prefix make names that differ only where the wire cannot show it. */
const name = fc
  .tuple(fc.constantFrom('', 'x'.repeat(60), 'x'.repeat(120)), fc.stringMatching(/^[a1_.:/-]{1,6}$/))
  .map((parts) => parts.join(''));
const names = fc.uniqueArray(name, { minLength: 1, maxLength: 128 });

test('every name maps to a portable one and back', () => {
  const property = fc.property(names, (offered) => {
    const { toWire, fromWire } = mapToolNames(offered);
    expect(offered.map(toWire).filter((wire) => !PORTABLE.test(wire))).toEqual([]);
    expect(offered.map(toWire).map(fromWire)).toEqual(offered);
    for (const kept of offered.filter((each) => PORTABLE.test(each))) expect(toWire(kept)).toBe(kept);
  });
  fc.assert(property, RUNS);
});

test("a tool's wire name does not depend on which others are offered", () => {
  const property = fc.property(name, names, (one, others) => {
    expect(mapToolNames([...others, one]).toWire(one)).toBe(mapToolNames([]).toWire(one));
  });
  fc.assert(property, RUNS);
});

test("a tool named like another's wire name keeps it, in either order", () => {
  const squatter = mapToolNames([]).toWire('docs.find');
  const forward = mapToolNames(['docs.find', squatter]);
  expect(forward.fromWire(squatter)).toBe(squatter);
  expect(forward.fromWire(forward.toWire('docs.find'))).toBe('docs.find');
  expect(mapToolNames([squatter, 'docs.find']).toWire('docs.find')).toBe(forward.toWire('docs.find'));
});
