import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { flattenJsonSchema } from '../../src/toolbox/index.js';
import type { Wire } from '../support/providers/index.js';

const STRING = { type: 'string' };
const object = (properties: Wire): Wire => ({ type: 'object', properties });
const to = (name: string) => ({ $ref: `#/$defs/${name}` });

test('references are inlined, and a description beside one wins', () => {
  const $defs = { User: { ...object({ name: to('Name') }), description: 'A user.', $id: 'user' }, Name: STRING };
  const schema = {
    ...object({ owner: { ...to('User'), description: 'The owner.' }, all: { items: to('Name') } }),
    $defs,
  };
  const before = structuredClone(schema);
  expect(flattenJsonSchema(schema)).toEqual(
    object({ owner: { ...object({ name: STRING }), description: 'The owner.' }, all: { items: STRING } }),
  );
  expect(schema).toEqual(before);
});

test('a constraint beside a reference holds as well as its target', () => {
  expect(
    flattenJsonSchema({ $ref: '#/definitions/a~1b', maxLength: 9, definitions: { 'a/b': { maxLength: 3 } } }),
  ).toEqual({
    maxLength: 9,
    allOf: [{ maxLength: 3 }],
  });
});

test('names and data that look like keywords are left alone', () => {
  const schema = object({ $ref: STRING, definitions: { default: { $ref: '#/nowhere' } } });
  expect(flattenJsonSchema(schema)).toEqual(schema);
});

test('a cycle ends at its type', () => {
  const $defs = { A: object({ b: to('B') }), B: object({ a: to('A') }) };
  expect(flattenJsonSchema({ ...object({ a: to('A'), root: { $ref: '#' } }), $defs })).toEqual(
    object({ a: object({ b: object({ a: { type: 'object' } }) }), root: { type: 'object' } }),
  );
});

test.for([
  ['doubles forty times', 40, (next) => object({ a: next, b: next })],
  ['is a chain of ten thousand', 10_000, (next) => object({ a: next })],
] as const)('a schema that %s stays bounded', ([, length, level]) => {
  const $defs = Object.fromEntries(Array.from({ length }, (_, n) => [`L${n}`, level(to(`L${n + 1}`))]));
  const text = JSON.stringify(flattenJsonSchema({ ...to('L0'), $defs: { ...$defs, [`L${length}`]: STRING } }));
  expect(text.length).toBeLessThan(1_100_000);
  expect(text).not.toContain('$ref');
});

test('what cannot be flattened is named', () => {
  const cyclic: Wire = object({});
  cyclic.properties.self = cyclic;
  expect(() => flattenJsonSchema(cyclic)).toThrow(/refers to itself/);
  expect(() => flattenJsonSchema(object({ a: { $ref: 'other.json' } }))).toThrow(/"other.json" is not a pointer/);
  expect(() => flattenJsonSchema(null)).toThrow(/not an object/);
});

test('the copy allows all that the original does, and no more unless it has a cycle', () => {
  const ajv = new Ajv2020({ strict: false, code: { optimize: false } });
  const around = (inner: fc.Arbitrary<Wire>) =>
    fc.oneof(
      inner,
      inner.map((not) => ({ not })),
      fc.tuple(inner, inner).map((oneOf) => ({ oneOf })),
      inner.map((part) => ({ ...part, required: ['a'] })),
    );
  const holder = (...leaves: Wire[]) =>
    fc.record({ a: around(fc.constantFrom(STRING, ...leaves)), b: around(fc.constantFrom({}, ...leaves)) }).map(object);
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom('x', 1),
      fc.record({ a: tie('value'), b: tie('value') }, { requiredKeys: [] }),
    ),
  }));
  const values = fc.sample(value, { seed: 1, numRuns: 200 });
  let allowed = 0;

  const property = fc.property(
    fc.boolean(),
    holder(to('A'), to('B')),
    holder(to('B')),
    holder(),
    holder(to('A'), to('B')),
    (hasCycle, root, A, plain, cyclic) => {
      const schema = { ...root, $defs: { A, B: hasCycle ? cyclic : plain } };
      const [original, flat] = [ajv.compile(schema), ajv.compile(flattenJsonSchema(schema))];
      const judged = values.filter((each) => !hasCycle || original(each));
      allowed += values.filter((each) => original(each)).length;
      expect(judged.map((each) => flat(each))).toEqual(judged.map((each) => original(each)));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 30 });
  expect(allowed).toBeGreaterThan(500);
});

test('a zod schema is refused, at any depth, until it is converted', () => {
  const schema = z.object({ n: z.number() });
  for (const given of [schema, object({ a: schema })]) expect(() => flattenJsonSchema(given)).toThrow('z.toJSONSchema');
  expect(flattenJsonSchema(z.toJSONSchema(schema))).toMatchObject(object({ n: { type: 'number' } }));
});
