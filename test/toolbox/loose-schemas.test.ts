import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test, vi } from 'vitest';
import { tool } from '../../src/index.js';
import { forgetCompilers } from '../../src/tools/schema/compilers.js';
import { compileSchema } from '../../src/tools/schema/schema.js';

const load = (input) => tool({ name: 't', description: '', input, execute: () => '' });

test('Python’s and Gemini’s type names become the standard ones, wherever a schema can be', () => {
  const written = (names) => ({
    type: names[0],
    properties: {
      type: { type: names[1], items: { type: [names[2], names[3]] }, default: [{ type: 'dict' }] },
      shared: { $ref: '#/components/Shared' },
    },
    $defs: { Unused: { type: names[4] } },
    components: { Shared: { type: names[5] } },
  });
  const input = written(['dict', 'tuple', 'float', 'None', 'int', 'STRING']);
  expect(load(input).schema).toEqual(written(['object', 'array', 'number', 'null', 'integer', 'string']));
  expect(input.type).toBe('dict');
});

test('"any" allows anything, and a name that means nothing is refused', () => {
  expect(load({ properties: { a: { type: 'any', nullable: true } } }).schema).toEqual({ properties: { a: {} } });
  expect(() => load({ properties: { a: { type: 'strng' } } })).toThrow(/Tool "t": "input" cannot be used.*a\/type/);
});

test('choices given for an array apply to its items', async () => {
  const { validate } = compileSchema('It', { type: 'array', items: { type: 'string' }, enum: ['a', 'b'] });
  expect((await validate(['a', 'b'])).valid).toBe(true);
  expect(await validate(['c'])).toMatchObject({ valid: false, problems: expect.stringMatching(/^0: .*\["a","b"]/) });
});

test('a default that its own schema refuses is not filled in, and is no fault of the call', async () => {
  const line = { properties: { 'a/b': { enum: ['kg'], default: 'N/A' }, n: { type: 'integer', default: 1 } } };
  const { validate } = compileSchema('It', {
    properties: {
      note: { type: 'string', default: null },
      tags: { items: { type: 'string' }, default: [1] },
      lines: { items: line },
    },
  });
  const json = { lines: [{ n: 1 }] };
  expect(await validate({ lines: [{}] })).toEqual({ valid: true, json, value: json });
  expect(await validate(json)).toEqual({ valid: true, json, value: json });
  expect(await validate({ note: null })).toEqual({ valid: false, problems: 'note: must be string' });
});

test('a compiler is replaced after some hundreds of schemas, and what it made still works', async () => {
  forgetCompilers();
  const compile = vi.spyOn(Ajv2020.prototype, 'compile');
  const validators = Array.from({ length: 400 }, (_, n) => compileSchema('It', { const: n }));
  expect(new Set(compile.mock.contexts).size).toBe(2);
  expect([(await validators[0].validate(0)).valid, (await validators[0].validate(1)).valid]).toEqual([true, false]);
  compile.mockRestore();
});
