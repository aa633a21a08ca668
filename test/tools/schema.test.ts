import { toStandardJsonSchema as described } from '@valibot/to-json-schema';
import { type } from 'arktype';
import * as v from 'valibot';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import * as mini from 'zod/mini';
import { z as zod3 } from 'zod/v3';
import { agent, tool } from '../../src/index.js';
import { callTool } from '../../src/testing/index.js';
import { compileSchema } from '../../src/tools/schema/schema.js';

const validate = (schema, value) => compileSchema('It', schema).validate(value);

describe('zod', () => {
  test.for([z.coerce.number(), z.string().transform(Number)])('a long id is not rounded by a cast: %$', async (id) => {
    const schema = z.object({ ids: z.array(id) });
    expect((await validate(schema, { ids: ['007', '1.10'] })).value).toEqual({ ids: [7, 1.1] });
    expect((await validate(schema, { ids: ['1', '1234567890123456789'] })).problems).toMatch(/^ids\.1: has too many/);
  });

  const Line = z.object({ sku: z.string(), count: z.number().default(1) });
  const Tree = z.object({
    name: z.string().default('leaf'),
    get children() {
      return z.array(Tree).optional();
    },
  });

  test.for([
    ['an array', z.array(Line), [{ sku: 'a', junk: 1 }], [{ sku: 'a', count: 1 }]],
    ['a record', z.record(z.string(), Line), { x: { sku: 'a' } }, { x: { sku: 'a', count: 1 } }],
    ['a tuple', z.tuple([z.string(), Line]), ['s', { sku: 'a' }], ['s', { sku: 'a', count: 1 }]],
    [
      'a union',
      z.union([z.object({ id: z.number(), x: z.number().default(0) }), Line]),
      { sku: 'a' },
      { sku: 'a', count: 1 },
    ],
    [
      'an intersection',
      z.intersection(Line, z.object({ note: z.string().default('') })),
      { sku: 'a' },
      { sku: 'a', count: 1, note: '' },
    ],
    ['a recursive type', Tree, { children: [{}] }, { name: 'leaf', children: [{ name: 'leaf' }] }],
    ['a loose object', Line.loose().nullable().readonly(), { sku: 'a', more: 1 }, { sku: 'a', more: 1, count: 1 }],
    ['a prefault', Line.prefault({ sku: 'none' }), undefined, { sku: 'none', count: 1 }],
    ['a fallback', z.enum(['low', 'high']).catch('low'), 'urgent', 'low'],
    ['null', z.string().nullable().default('x'), null, null],
    ['zod mini', mini.object({ n: mini._default(mini.number(), 3) }), {}, { n: 3 }],
  ])('what an approver sees of %s is what the tool gets', async ([, field, supplied, expected]) => {
    const result = await validate(z.object({ field }), supplied === undefined ? {} : { field: supplied });
    expect(result).toEqual({ valid: true, json: { field: expected }, value: { field: expected } });
  });

  test('transforms stay out of the arguments, and never see their own output', async () => {
    const toCents = vi.fn((euros) => euros * 100);
    const schema = z.object({
      tip: z.number().default(1).transform(toCents),
      fee: z.number().transform(toCents).default(50),
    });

    const first = await validate(schema, {});

    expect(first).toEqual({ valid: true, json: { tip: 1 }, value: { tip: 100, fee: 50 } });
    expect(await validate(schema, first.json)).toEqual(first);
    expect(toCents.mock.calls.map(([euros]) => euros)).toEqual([1, 1]);
  });

  test('a computed default is fresh for each call, and then fixed', async () => {
    const validator = compileSchema('It', z.object({ id: z.string().default(() => crypto.randomUUID()) }));
    const [first, second] = [await validator.validate({}), await validator.validate({})];
    expect(first.json).not.toEqual(second.json);
    expect((await validator.validate(first.json)).value).toEqual(first.value);
  });

  test('a default that its own schema would refuse still applies', async () => {
    expect((await validate(z.object({ name: z.string().min(1).default('') }), {})).value).toEqual({ name: '' });
  });

  test('strict objects, async refinements and inherited names are all judged rightly', async () => {
    const schema = z.strictObject({ sku: z.string().refine(async (sku) => sku === 'a', 'not in stock') });
    expect(await validate(schema, { sku: 'b' })).toEqual({ valid: false, problems: 'sku: not in stock' });
    expect((await validate(schema, { sku: 'a', constructor: 1 })).problems).toContain('"constructor"');
  });
});

describe('Standard Schema', () => {
  const toCents = (euros) => euros * 100;
  const id = () => crypto.randomUUID();
  const LIBRARIES = {
    Valibot: {
      order: described(
        v.object({
          sku: v.pipe(
            v.string(),
            v.trim(),
            v.check((sku) => sku !== 'gone', 'is sold out'),
          ),
          tip: v.optional(v.pipe(v.number(), v.transform(toCents)), 1),
          lines: v.optional(v.array(v.object({ count: v.optional(v.number(), 2) })), []),
          dryRun: v.optional(v.boolean()),
        }),
      ),
      computed: described(
        v.object({ id: v.optional(v.string(), id), tip: v.optional(v.pipe(v.number(), v.transform(toCents)), 1) }),
      ),
      union: described(
        v.variant('kind', [
          v.object({ kind: v.literal('card'), fee: v.optional(v.number(), 3), last4: v.optional(v.string(), '') }),
          v.object({ kind: v.literal('wire'), fee: v.optional(v.number(), 9) }),
        ]),
      ),
      renaming: described(
        v.pipe(
          v.looseObject({ a: v.optional(v.number(), 1) }),
          v.transform(({ a, b }) => ({ sum: a + (b ?? 0) })),
        ),
      ),
      cast: described(v.object({ id: v.pipe(v.string(), v.transform(Number)) })),
    },
    ArkType: {
      order: type({
        sku: type('string.trim').narrow((sku, ctx) => sku !== 'gone' || ctx.reject({ message: 'is sold out' })),
        tip: type('number').pipe(toCents).default(1),
        lines: type({ count: 'number = 2' })
          .array()
          .default(() => []),
        'dryRun?': 'boolean',
        '+': 'delete',
      }),
      computed: type({ id: type('string').default(id), tip: type('number').pipe(toCents).default(1) }),
      union: type({ kind: '"card"', fee: 'number = 3', last4: 'string = ""' }).or({
        kind: '"wire"',
        fee: 'number = 9',
      }),
      renaming: type({ a: 'number = 1' }).pipe(({ a, b }) => ({ sum: a + (b ?? 0) })),
      cast: type({ id: 'string.numeric.parse' }),
    },
  };

  describe.for(Object.entries(LIBRARIES))('%s', ([, { order, computed, union, renaming, cast }]) => {
    test('an approver sees the defaults, no dropped key and no transform', async () => {
      const first = await validate(order, Object.freeze({ sku: ' a ', lines: [{}], junk: true }));
      expect(first).toEqual({
        valid: true,
        json: { sku: ' a ', tip: 1, lines: [{ count: 2 }] },
        value: { sku: 'a', tip: 100, lines: [{ count: 2 }] },
      });
      expect(await validate(order, first.json)).toEqual(first);
    });

    test('a computed default is fresh for each call, and then fixed', async () => {
      const validator = compileSchema('It', computed);
      const [first, second] = [await validator.validate({}), await validator.validate({})];
      expect(first.json).toEqual({ id: first.value.id, tip: 1 });
      expect(second.json.id).not.toBe(first.json.id);
      expect(await validator.validate(first.json)).toEqual(first);
    });

    test('only the defaults of the branch that fits are shown', async () => {
      expect((await validate(union, { kind: 'wire' })).json).toEqual({ kind: 'wire', fee: 9 });
      expect((await validate(union, { kind: 'card' })).json).toEqual({ kind: 'card', fee: 3, last4: '' });
    });

    test('a transform of the whole object loses none of its input', async () => {
      expect(await validate(renaming, {})).toEqual({ valid: true, json: { a: 1 }, value: { sum: 1 } });
      expect(await validate(renaming, { b: 2 })).toMatchObject({ json: { b: 2 }, value: { sum: 3 } });
    });

    test('faults name their field, and a long id is not rounded', async () => {
      expect((await validate(order, { sku: 'gone' })).problems).toBe('sku: is sold out');
      expect((await validate(order, { sku: 'a', lines: [{ count: 'x' }] })).problems).toMatch(/^lines\.0\.count: /);
      expect((await validate(cast, { id: '1234567890123456789' })).problems).toMatch(/^id: has too many/);
    });

    test('a tool shows the model its input side, and refuses a misspelt key', async () => {
      const buy = tool({ name: 'buy', description: '', input: order, execute: (input) => input });
      expect(buy.schema).toMatchObject({ properties: { tip: { type: 'number', default: 1 } }, required: ['sku'] });
      expect((await callTool(buy, { sku: 'a' })).result).toEqual({ sku: 'a', tip: 100, lines: [] });
      expect((await callTool(buy, { sku: 'a', dry_run: true })).content).toContain('write "dryRun"');
    });
  });

  test('a default that Valibot puts in the place of a null is shown, and fixed', async () => {
    const schema = described(
      v.object({ id: v.nullable(v.string(), id), cents: v.nullish(v.number(), 5), note: v.nullish(v.string()) }),
    );
    const { json, value } = await validate(schema, { id: null, cents: null, note: null });
    expect(json).toEqual({ id: value.id, cents: 5, note: null });
  });

  test('a key is not shown if Valibot drops it from an empty object, or as another branch’s', async () => {
    expect((await validate(described(v.object({})), { junk: 1 })).json).toEqual({});
    expect((await validate(LIBRARIES.Valibot.union, { kind: 'wire', last4: 7 })).json).toEqual({
      kind: 'wire',
      fee: 9,
    });
  });

  test('validation may be async', async () => {
    const schema = described(
      v.objectAsync({
        sku: v.pipeAsync(
          v.string(),
          v.checkAsync(async (sku) => sku === 'a', 'not in stock'),
        ),
      }),
    );
    expect(await validate(schema, { sku: 'b' })).toEqual({ valid: false, problems: 'sku: not in stock' });
    expect((await validate(schema, { sku: 'a' })).value).toEqual({ sku: 'a' });
  });

  const standard = { version: 1, vendor: 'acme', validate: (value) => ({ value }) };

  test('a library that writes only draft 7 is asked for that', () => {
    const input = ({ target }) => (target === 'draft-07' ? { type: 'string' } : expect.unreachable());
    expect(compileSchema('It', { '~standard': { ...standard, jsonSchema: { input } } }).schema).toEqual({
      type: 'string',
    });
  });

  test.for([
    [v.object({}), 'Wrap it in toStandardJsonSchema(), from the package @valibot/to-json-schema.'],
    [zod3.object({}), 'Use zod 4'],
    [{ '~standard': standard }, 'this acme schema cannot give the JSON Schema'],
    [described(v.object({ at: v.date() })), 'The "date" schema cannot be converted to JSON Schema.'],
    [{ sku: v.string() }, 'it must be a Standard Schema'],
    [{ sku: type('string') }, 'it must be a Standard Schema'],
  ])('a schema that cannot give JSON Schema is refused: %$', ([output, words]) => {
    expect(() => agent({ name: 'a', output })).toThrow(words);
  });
});

describe('JSON Schema', () => {
  const pair = [{ type: 'string' }, { type: 'number' }];

  test.for([
    ['2020-12', { $schema: 'https://json-schema.org/draft/2020-12/schema', prefixItems: pair }],
    ['2019-09', { $schema: 'https://json-schema.org/draft/2019-09/schema', items: pair }],
    ['draft 7', { $schema: 'https://json-schema.org/draft-07/schema', items: pair }],
    [
      'draft 4',
      {
        $schema: 'http://json-schema.org/draft-04/schema#',
        items: [{}, { minimum: 0, exclusiveMinimum: true, type: 'number' }],
      },
    ],
    ['2020-12, unnamed', { prefixItems: pair }],
    ['draft 7, unnamed', { items: pair, 'x-vendor': true }],
  ])('a schema in %s is read in its own dialect', async ([, schema]) => {
    expect((await validate(schema, ['a', 1])).valid).toBe(true);
    expect(await validate(schema, ['a', 'b'])).toEqual({ valid: false, problems: '1: must be number' });
  });

  test('defaults are filled into a copy, and faults name their field', async () => {
    const schema = {
      $id: 'shared',
      type: 'object',
      properties: { day: { type: 'string', format: 'date' }, unit: { enum: ['c', 'f'], default: 'c' } },
      additionalProperties: false,
    };
    expect((await validate(schema, Object.freeze({}))).json).toEqual({ unit: 'c' });
    expect((await validate(schema, { day: 'soon', unit: 'k', extra: 1 })).problems).toBe(
      'must NOT have additional properties ("extra"); day: must match format "date"; ' +
        'unit: must be equal to one of the allowed values (["c","f"])',
    );
  });

  test('a model is told which constant it must give', async () => {
    const schema = { type: 'object', properties: { kind: { const: 'refund' }, parent: { const: null } } };
    expect((await validate(schema, { kind: 'Refund', parent: 1 })).problems).toBe(
      'kind: must be equal to constant ("refund"); parent: must be equal to constant (null)',
    );
  });

  test('a price is a multiple of a cent, and a field that is left out is not inherited', async () => {
    const schema = { type: 'object', properties: { price: { multipleOf: 0.01 }, constructor: { type: 'string' } } };
    expect((await validate(schema, { price: 19.99 })).json).toEqual({ price: 19.99 });
    expect((await validate(schema, { price: 19.995 })).problems).toBe('price: must be multiple of 0.01');
    expect((await validate(schema, { price: 1234567890.13 })).valid).toBe(true);
    expect((await validate(schema, { price: 1234567890.135 })).valid).toBe(false);
  });

  test('a schema can refer to its own root, and may come from zod', async () => {
    const Node = z.object({
      get next() {
        return Node.optional();
      },
    });
    expect((await validate(z.toJSONSchema(Node), { next: { next: 1 } })).problems).toBe('next.next: must be object');
  });
});
