import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { adaptSchema } from '../../src/models/schema/adapt.js';
import { forGrammars } from '../../src/models/schema/grammar.js';
import { PROTOCOLS, type Wire } from '../support/providers/index.js';

const STRING = { type: 'string' };
const object = (properties: Wire, ...required: string[]): Wire => ({ type: 'object', properties, required });

describe('the root', () => {
  test('lists the properties of every alternative, and requires those that all require', () => {
    const byId = object({ by: { const: 'id' }, id: STRING }, 'by', 'id');
    const byTag = object({ by: { const: 'tag' }, tag: STRING }, 'by', 'tag');
    expect(adaptSchema({ $schema: 'any', oneOf: [byId, byTag, { type: 'null' }] }, 'openai')).toEqual({
      ...object({ by: { anyOf: [{ const: 'id' }, { const: 'tag' }] }, id: STRING, tag: STRING }, 'by'),
      description: 'Give at least one of these sets of properties: (by, id), (by, tag).',
    });
  });

  test('merges an intersection with what it refers to', () => {
    const schema = {
      allOf: [{ $ref: '#/$defs/A' }, object({ b: STRING }, 'b')],
      $defs: { A: object({ a: STRING }, 'a') },
    };
    expect(adaptSchema(schema as Wire, 'anthropic')).toEqual(object({ a: STRING, b: STRING }, 'a', 'b'));
  });

  test('leaves references into its branches with something to point to', () => {
    const schema = { anyOf: [object({ a: STRING, b: { $ref: '#/anyOf/0/properties/a' } })] };
    expect(adaptSchema(schema, 'openai')).toMatchObject({
      properties: { b: { $ref: '#/$defs/a' } },
      $defs: { a: STRING },
    });
  });
});

test('older drafts are brought up to date', () => {
  const pair = { type: 'array', items: [STRING, STRING], additionalItems: false };
  const price = { type: 'number', minimum: 0, exclusiveMinimum: true, exclusiveMaximum: false };
  expect(adaptSchema(object({ pair, price }), 'openai').properties).toEqual({
    pair: { type: 'array', prefixItems: [STRING, STRING], items: {}, maxItems: 2 },
    price: { type: 'number', exclusiveMinimum: 0 },
  });
});

test('names and data that look like keywords are left alone', () => {
  const schema = JSON.parse(`{"type":"object","properties":{
    "id":{"default":{"$ref":"#","id":1}},"definitions":{"type":"string"},"__proto__":{"type":"string"}}}`);
  expect(JSON.stringify(adaptSchema(schema, 'openai'))).toBe(JSON.stringify(schema));
});

test('Anthropic is told by a pattern of a parameter whose name it refuses', () => {
  expect(adaptSchema(object({ q: STRING, 'ids[]': STRING }, 'ids[]'), 'anthropic')).toEqual({
    ...object({ q: STRING }, 'ids[]'),
    patternProperties: { '^ids\\[\\]$': STRING },
  });
});

describe('Gemini', () => {
  test('gets its own words for constants, null and recursion', () => {
    const node = object({
      kind: { const: 'leaf' },
      size: { type: ['integer', 'null'], enum: [1, 2] },
      next: { $ref: '#/$defs/N' },
    });
    expect(
      adaptSchema({ ...object({ tree: { $ref: '#/$defs/N' } }), $defs: { N: node } }, 'gemini').properties,
    ).toEqual({
      tree: {
        type: 'object',
        properties: {
          kind: { type: 'string', enum: ['leaf'] },
          size: { type: 'integer', nullable: true, description: 'One of [1,2].' },
          next: { type: 'object' },
        },
      },
    });
  });

  test.each<[string, Wire, Wire]>([
    ['an enum that holds ""', { enum: ['', 'a'] }, { type: 'string', description: 'One of ["","a"].' }],
    [
      'an optional value',
      { anyOf: [{ type: 'string', format: 'date' }, { type: 'null' }], default: null, description: 'When.' },
      { type: 'string', nullable: true, description: 'When. (format: "date")' },
    ],
    [
      'a union',
      { anyOf: [{ type: 'integer' }, { oneOf: [STRING, STRING] }], description: 'An id.' },
      { anyOf: [{ type: 'integer', description: 'An id.' }, STRING] },
    ],
    [
      'a tuple',
      { type: 'array', prefixItems: [{ type: 'number' }, STRING] },
      { type: 'array', items: { anyOf: [{ type: 'number' }, STRING] }, description: 'In order: number, string.' },
    ],
    [
      'a map',
      { additionalProperties: STRING },
      { type: 'object', description: 'Any key, with a value like {"type":"string"}.' },
    ],
    [
      'an object with alternatives',
      { ...object({ a: STRING }), oneOf: [object({ b: { type: 'integer' } }, 'a'), object({ b: STRING }, 'b')] },
      { type: 'object', properties: { a: STRING, b: { anyOf: [{ type: 'integer' }, STRING] } } },
    ],
  ])('is told all that it can take of %s', (_, given, sent) => {
    expect(adaptSchema(object({ value: given }), 'gemini').properties).toEqual({ value: sent });
  });

  test('gets a bounded schema where each of forty levels has alternatives, or is a map', () => {
    const wrappers = [
      (inner: Wire) => ({ ...object({ inner }), anyOf: [{ required: ['inner'] }, { maxProperties: 0 }] }),
      (inner: Wire) => ({ additionalProperties: inner, anyOf: [{ minProperties: 2 }, { maxProperties: 0 }] }),
      (inner: Wire) => ({ additionalProperties: inner }),
    ];
    for (const wrap of wrappers) {
      const value = Array.from({ length: 40 }).reduce(wrap, STRING);
      expect(JSON.stringify(adaptSchema(object({ value }), 'gemini')).length).toBeLessThan(5000);
    }
  });

  test('gets a bounded schema where inlining would double it forty times', () => {
    const level = (n: number) => object({ a: { $ref: `#/$defs/L${n + 1}` }, b: { $ref: `#/$defs/L${n + 1}` } });
    const $defs = Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`L${n}`, level(n)]));
    expect(JSON.stringify(adaptSchema({ $ref: '#/$defs/L0', $defs }, 'gemini')).length).toBeLessThan(20_000);
  });
});

test('xAI, which closes every object that does not say otherwise, is told which are open', () => {
  const schema = object({ free: { type: 'object' }, map: { additionalProperties: STRING }, fixed: object({}) });
  expect(adaptSchema(schema, 'plain').properties).toEqual({
    free: { type: 'object', additionalProperties: true },
    map: { type: 'object', additionalProperties: STRING },
    fixed: { type: 'object', properties: {} },
  });
});

test('constraints that a grammar cannot hold are put in words', () => {
  const plain = { pattern: '^[^a-z]{2}(x|y)+$', maxLength: 10 };
  const schema = object({ plain, loose: { pattern: 'abc' }, ahead: { pattern: '^(?!a).$' }, any: true, none: false });
  expect(forGrammars({ ...schema, $defs: { Long: { description: 'Text.', maxLength: 5000 } } })).toEqual({
    ...object({
      plain,
      loose: { description: '(pattern: abc)' },
      ahead: { description: '(pattern: ^(?!a).$)' },
      any: {},
    }),
    $defs: { Long: { description: 'Text. (maxLength: 5000)' } },
  });
});

describe('for any schema', () => {
  const key = fc.constantFrom('a', 'id', '$filter');
  const { root } = fc.letrec<Record<string, Wire>>((tie) => {
    const combined = (part: string) =>
      fc
        .tuple(fc.constantFrom('anyOf', 'oneOf', 'allOf'), fc.array(tie(part), { minLength: 1, maxLength: 3 }))
        .map(([keyword, parts]) => ({ [keyword]: parts }));
    return {
      leaf: fc.constantFrom<Wire>(
        STRING,
        { type: ['integer', 'null'] },
        { const: 1 },
        { enum: ['', 'x', null], description: 'Words.' },
        { type: 'object', additionalProperties: STRING },
        { type: 'array' },
        { $ref: '#' },
        { $ref: '#/definitions/D' },
        true,
      ),
      value: fc.oneof(
        { maxDepth: 2 },
        tie('leaf'),
        tie('object'),
        combined('value'),
        fc.record({ type: fc.constant('array'), items: tie('value') }),
      ),
      object: fc
        .dictionary(key, tie('value'))
        .chain((properties) =>
          fc
            .subarray(Object.keys(properties))
            .map((required) => ({ ...object(properties, ...required), additionalProperties: false })),
        ),
      root: fc.oneof({ maxDepth: 2 }, tie('object'), combined('root'), fc.constant({ $ref: '#/definitions/D' })),
    };
  });
  const schemas = (root as fc.Arbitrary<Wire>).map((schema) => ({
    ...schema,
    definitions: { D: { ...object({ a: STRING }), additionalProperties: false } },
  }));

  test('each provider accepts the adapted form, and the original is untouched', () => {
    const messages = [{ role: 'user', content: 'Hi' }];
    const property = fc.property(schemas, (schema) => {
      const before = JSON.stringify(schema);
      const asFunction = (parameters: Wire) => [{ function: { name: 't', parameters } }];
      PROTOCOLS.chat.check({ model: 'gpt', messages, tools: asFunction(adaptSchema(schema, 'openai')) });
      PROTOCOLS.chat.check({ model: 'gemini-3', messages, tools: asFunction(adaptSchema(schema, 'gemini')) });
      for (const model of ['grok-4', 'kimi-k3']) {
        PROTOCOLS.chat.check({ model, messages, tools: asFunction(adaptSchema(schema, 'plain')) });
      }
      const tools = [{ name: 't', input_schema: adaptSchema(schema, 'anthropic') }];
      PROTOCOLS.messages.check({ model: 'claude', max_tokens: 1, messages, tools });
      expect(JSON.stringify(schema)).toBe(before);
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });

  test('arguments that the original allows, the adapted form allows', () => {
    const ajv = new Ajv2020({ strict: false, code: { optimize: false } });
    const inputs = fc.sample(fc.dictionary(key, fc.constantFrom<unknown>('x', 1, null, [], ['x'], {}, { a: 'x' })), {
      seed: 1,
      numRuns: 100,
    });
    let checked = 0;
    const property = fc.property(schemas, fc.constantFrom('openai', 'anthropic', 'plain'), (schema, dialect) => {
      const [original, adapted] = [ajv.compile(schema), ajv.compile(forGrammars(adaptSchema(schema, dialect)))];
      const allowed = inputs.filter((input) => original(input));
      checked += allowed.length;
      expect(allowed.filter((input) => !adapted(input))).toEqual([]);
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
    expect(checked).toBeGreaterThan(200);
  });
});
