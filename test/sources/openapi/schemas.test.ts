import { expect, test } from 'vitest';
import { STRING, send, single, taking, toolsOf } from './support.js';

const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest });

async function toolFor(schema, schemas = {}, version = '3.0.3') {
  return (await toolsOf(single('POST /a', taking(schema), { version, components: { schemas } })))[0];
}

async function verdicts(tool, ...bodies) {
  return Promise.all(bodies.map(async (body) => (await tool.internals.validate({ body })).valid));
}

test('a schema that refers to itself is finite, and holds at any depth', async () => {
  const Node = object({ name: STRING, children: { type: 'array', items: ref('Node') } });
  const spec = single('POST /a', taking(ref('Node')), { components: { schemas: { Node, Unused: STRING } } });
  const tree = (name) => ({ children: [{ children: [{ children: [{ name }] }] }] });
  const { tool, body } = await send(spec, { body: tree('leaf') });
  expect(JSON.parse(body)).toEqual(tree('leaf'));
  expect(await verdicts(tool, tree(1))).toEqual([false]);
  expect(tool.schema.properties).toEqual({ body: { $ref: '#/$defs/Node' } });
  expect(Object.keys(tool.schema.$defs)).toEqual(['Node']);
});

test('cycles may go through other schemas, Swagger’s definitions or an object’s own links', async () => {
  const linked = object({ n: { type: 'integer' } });
  linked.properties.next = linked;
  const definitions = { A: object({ n: { type: 'integer' }, next: { $ref: '#/definitions/A' } }) };
  const parameters = [{ in: 'body', name: 'a', schema: { $ref: '#/definitions/A' } }];
  const tools = [
    await toolFor(ref('A'), {
      A: object({ next: ref('B') }),
      B: { allOf: [ref('A'), object({ n: linked.properties.n })] },
    }),
    await toolFor(linked),
    ...(await toolsOf(single('POST /a', { parameters }, { version: '2.0', definitions }))),
  ];
  for (const tool of tools) {
    expect(await verdicts(tool, { next: { n: 1 } }, { next: { n: 'x' } })).toEqual([true, false]);
  }
});

test('a parent may list the children that extend it', async () => {
  const child = (field) => ({ allOf: [ref('Pet'), object({ [field]: { type: 'boolean' } }, { required: [field] })] });
  const discriminator = { propertyName: 'kind', mapping: { cat: '#/components/schemas/Cat' } };
  const Pet = object({ kind: STRING }, { required: ['kind'], oneOf: [ref('Cat'), ref('Dog')], discriminator });
  const tool = await toolFor(ref('Pet'), { Pet, Cat: child('purrs'), Dog: child('barks') });
  expect(await verdicts(tool, { kind: 'cat', purrs: true }, { kind: 'cat' })).toEqual([true, false]);
  expect(tool.schema.properties.body.description).toBe('"kind" is one of: cat, Dog.');
});

test.each([
  ['allOf', { A: { allOf: [ref('A'), object({ n: STRING })] } }],
  ['anyOf', { A: object({ n: STRING }, { anyOf: [ref('A'), { required: ['n'] }] }) }],
  ['two allOf', { A: { allOf: [ref('B')] }, B: { allOf: [ref('A'), object({ n: STRING })] } }],
])('a schema that holds itself through %s, with no value between, is usable', async (_, schemas) => {
  expect(await verdicts(await toolFor(ref('A'), schemas), { n: 'a' }, { n: 1 })).toEqual([true, false]);
});

test('a reference that leads only to itself is named', async () => {
  const tool = await toolFor(ref('A'), { A: ref('B'), B: ref('A') });
  expect(() => tool.schema).toThrow('leads only to itself');
});

test('schemas that double at each level stay small', async () => {
  const levels = Array.from({ length: 40 }, (_, n) => [`L${n}`, object({ a: ref(`L${n + 1}`), b: ref(`L${n + 1}`) })]);
  const tool = await toolFor(ref('L0'), { ...Object.fromEntries(levels), L40: STRING });
  expect(JSON.stringify(tool.schema).length).toBeLessThan(5_000);
});

test('a value that doubles at each level is refused', async () => {
  let value = [1];
  for (let n = 0; n < 40; n++) value = [value, value];
  const tool = await toolFor({ default: value });
  expect(() => tool.schema).toThrow('more than 500000 values');
});

test.each([
  ['3.0.3', { type: 'string', nullable: true, enum: ['a'] }, [null, 'a'], ['b']],
  ['3.0.3', { allOf: [ref('Name')], nullable: true }, [null, 'a'], [1]],
  ['3.0.3', { type: 'string', 'x-nullable': true }, [null], [1]],
  ['3.0.3', { type: 'number', minimum: 0, exclusiveMinimum: true, maximum: 1, exclusiveMaximum: false }, [1], [0]],
  ['3.0.3', { ...ref('Name'), maxLength: 1 }, ['abc'], [1]],
  ['3.0.3', { oneOf: [object({ a: STRING }), object({ b: STRING })] }, [{ a: 'x' }], [1]],
  ['3.0.3', { type: 'string', pattern: '(?i)^a\\Z', format: 'own' }, ['b'], [1]],
  ['3.0.3', object({ a: { ...STRING, required: true }, b: null }), [{}, { b: 1 }], [{ a: 1 }]],
  [
    '3.0.3',
    object({ a: { type: 'date' }, b: { type: 'String', maxLength: -1 }, c: 'text' }),
    [{ a: 1, b: 'x' }],
    [{ b: 1 }],
  ],
  ['3.0.3', object({ a: ref('Gone'), b: STRING }), [{ a: 1 }], [{ b: 1 }]],
  ['3.0.3', { type: 'integer', enum: ['1', '2'], multipleOf: 0 }, [1], [3]],
  ['3.0.3', { type: 'number', minimum: '1', maximum: '1.50' }, [1.5], [0, 2]],
  ['3.0.3', { type: 'string', pattern: '/^a+$/' }, ['aa'], ['b']],
  ['3.1.0', { type: 'object', patternProperties: { '(?i)a': STRING }, additionalProperties: false }, [{ A: 'x' }], [1]],
  ['3.1.0', { ...ref('Name'), maxLength: 1 }, ['a'], ['abc']],
  ['3.1.0', { type: ['integer', 'null'], exclusiveMinimum: 0 }, [null, 1], [0]],
  ['3.1.0', { type: 'array', prefixItems: [{ const: 1 }], items: false }, [[1]], [[2], [1, 1]]],
  ['3.1.0', object({ a: true, b: false }), [{ a: 1 }], [{ b: 1 }]],
])('in %s, %j takes %j and not %j', async (version, schema, good, bad) => {
  const tool = await toolFor(schema, { Name: STRING }, version);
  expect(await verdicts(tool, ...good, ...bad)).toEqual([...good.map(() => true), ...bad.map(() => false)]);
});

test('a read-only field is neither shown nor required', async () => {
  const schemas = { Id: { ...STRING, readOnly: true }, Base: object({ id: ref('Id'), name: STRING }) };
  const tool = await toolFor({ allOf: [ref('Base'), { required: ['id', 'name'] }] }, schemas);
  expect(await verdicts(tool, { name: 'a' }, {})).toEqual([true, false]);
  expect(JSON.stringify(tool.schema)).not.toContain('"id"');
});

test('examples and extensions are left out, but not fields that have their names', async () => {
  const properties = { example: STRING, 'x-id': STRING, nullable: STRING, $ref: STRING };
  const tool = await toolFor(object(properties, { example: { a: 1 }, xml: { name: 'a' }, 'x-internal': true }));
  expect(tool.schema.properties.body).toEqual(object(properties));
});

test('a default is shown, and left to the server', async () => {
  const parameters = [{ name: 'n', in: 'query', description: 'How many.', schema: { type: 'integer', default: 5 } }];
  const { tool, url } = await send(single('GET /a', { parameters }));
  expect([url, tool.schema.properties.n]).toEqual(['/a', { type: 'integer', default: 5, description: 'How many.' }]);
});
