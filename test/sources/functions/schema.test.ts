import { describe, expect, test } from 'vitest';
import { functionTools } from '../../../src/index.js';
import { callAlone } from '../../../src/tools/call-alone.js';
import { byName, project, refusal, tsconfig } from './project.js';

const string = { type: 'string' };
const number = { type: 'number' };
const integer = { type: 'integer' };
const array = (items) => ({ type: 'array', items });
const object = (properties, required = Object.keys(properties)) => ({
  type: 'object',
  properties,
  ...(required.length > 0 && { required }),
});
const choice = (...values) => ({ type: typeof values[0], enum: values });

const TYPES = `
import type { Address } from '@app/address';
import type { Gone } from './gone.js';
enum Size { Small = 'small', Large = 'large' }
enum Level { Low, High }
const LIMIT = 25;
/** In cents. @integer @minimum 0 */
type Money = number;
interface Page<T> { items: T[]; next?: string }
interface Tree { label: string; children: Tree[] }
type Value = string | Value[] | { [key: string]: Value };
type Shape = { kind: 'circle'; radius: number } | { kind: 'square'; side: number; radius?: never };
interface Orphan extends Gone { id: string }
class Account { id = ''; }
type Endless<T> = { next: Endless<T[]> };
type Ten<T> = Record<'a' | 'b' | 'c' | 'd' | 'e' | 'f' | 'g' | 'h' | 'i' | 'j', T>;
`;

const address = object({ city: { ...string, description: 'With no postcode.' }, floor: number }, ['city']);

/** A type, and its schema. */
const SCHEMAS = [
  ['boolean', { type: 'boolean' }],
  ['unknown', {}],
  ['object', { type: 'object' }],
  ['string | null', { anyOf: [string, { type: 'null' }] }],
  [`'metric' | 'imperial'`, choice('metric', 'imperial')],
  [`'auto' | number | boolean`, { anyOf: [choice('auto'), { type: 'boolean' }, number] }],
  ['true', choice(true)],
  ['Size', choice('small', 'large')],
  ['Level', { ...choice(0, 1), description: '0 = Low, 1 = High' }],
  ['Level.High[]', array({ ...choice(1), description: '1 = High' })],
  ['0 | 1', choice(0, 1)],
  ['readonly string[]', array(string)],
  ['[string, number?]', { type: 'array', prefixItems: [string, number], minItems: 1, maxItems: 2 }],
  ['[string, ...number[]]', { type: 'array', prefixItems: [string], minItems: 1, items: number }],
  ['Record<string, number>', { type: 'object', additionalProperties: number }],
  ['Record<string, any>', { type: 'object', additionalProperties: {} }],
  ['Record<Size, number>', object({ small: number, large: number })],
  ['Address', { ...address, description: 'Where to deliver.' }],
  ['Partial<Address>', object(address.properties, [])],
  [`Pick<Address, 'floor'> & { id: string }`, object({ floor: number, id: string }, ['id'])],
  ['Page<Size>', object({ items: array(choice('small', 'large')), next: string }, ['items'])],
  [`string & { readonly brand: 'Id' }`, string],
  ['Sku', string],
  [
    '{ a: string; /** How many. @minimum 1 */ b: number }',
    object({ a: string, b: { ...number, minimum: 1, description: 'How many.' } }),
  ],
  ['Money', { ...integer, minimum: 0, description: 'In cents.' }],
  ['Money[] | null', { anyOf: [array({ ...integer, minimum: 0 }), { type: 'null' }], description: 'In cents.' }],
  [
    'Shape',
    { anyOf: [object({ kind: choice('circle'), radius: number }), object({ kind: choice('square'), side: number })] },
  ],
];

/** A parameter list, and the schema of the whole input. */
const SIGNATURES = [
  ['()', object({})],
  ['(a?: string, b: number | undefined)', object({ a: string, b: number }, [])],
  ['(this: Account, ...terms: number[])', object({ terms: array(number) }, [])],
  [
    '(/** How loud. */ level = Level.High)',
    object({ level: { ...choice(0, 1), description: 'How loud.\n0 = Low, 1 = High', default: 1 } }, []),
  ],
  ['<T extends string>(id: T)', object({ id: string })],
  [
    `(a = -1, b: Size = Size.Large, c = LIMIT, d: string[] = ['x'], e = { on: true }, f = Math.random())`,
    object(
      {
        a: { ...number, default: -1 },
        b: { ...choice('small', 'large'), default: 'large' },
        c: { ...number, default: 25 },
        d: { ...array(string), default: ['x'] },
        e: { ...object({ on: { type: 'boolean' } }), default: { on: true } },
        f: number,
      },
      [],
    ),
  ],
  [
    '(id: string, { city, floor: storey = 2 }: Address)',
    object({ id: string, ...address.properties, floor: { ...number, default: 2 } }, ['id', 'city']),
  ],
  [
    '(/** A code. @pattern ^[A-Z]+$ @maxLength 3 */ code: string, /** @minItems 1 @integer */ ids: number[])',
    object({
      code: { ...string, description: 'A code.', pattern: '^[A-Z]+$', maxLength: 3 },
      ids: { ...array(integer), minItems: 1 },
    }),
  ],
  [
    '(root: Tree, other?: Tree)',
    {
      ...object({ root: { $ref: '#/$defs/Tree' }, other: { $ref: '#/$defs/Tree' } }, ['root']),
      $defs: { Tree: object({ label: string, children: array({ $ref: '#/$defs/Tree' }) }) },
    },
  ],
];

/** A parameter list, a value that fits, and one that does not. */
const VALUES = [
  ['(x: Value)', { a: ['b', { c: 'd' }] }, { a: ['b', { c: 1 }] }],
  // biome-ignore lint/suspicious/noTemplateCurlyInString: It is the source of a type.
  ['(x: `v${number}.x`)', 'v12.x', 'v12-x'],
  ['(x: Record<number, string>)', { 7: 'a' }, { seven: 'a' }],
  ['(x: Record<string, never>)', {}, { a: 1 }],
  ['(x: [])', [], [1]],
];

/** A parameter list, and what the error says. */
const FAULTS = [
  ['(when: Date)', 'parameter "when" has the type Date, which has no JSON form. Take a string'],
  ['(order: { lines: { at?: Date }[] })', 'parameter "order", at order.lines[].at, has the type Date'],
  ['({ at }: { at: Date })', 'parameter "at" has the type Date'],
  ['(done: () => void)', 'parameter "done" has the function type () => void'],
  ['(index: Map<string, number>)', /"index" has the type Map<string, number>.* Take a Record/],
  ['(failure: Error)', 'parameter "failure" has the type Error'],
  ['(api: { send(): void })', 'parameter "api" has the type { send(): void; }'],
  ['(big: string | bigint)', 'parameter "big" has the type bigint'],
  ['(key: symbol)', 'parameter "key" has the type symbol'],
  ['(account: Account)', 'parameter "account" has the class type Account'],
  ['(data)', 'parameter "data" has no type'],
  ['({ data })', 'parameter "data" has no type'],
  ['({ ctx }: { ctx: { user: string } })', 'parameter "ctx" would be set by the model'],
  ['(data: any)', 'or unknown for any JSON'],
  ['(x: Gone)', 'parameter "x" uses the type Gone, which cannot be resolved'],
  [`(x: Omit<Gone, 'id'>)`, 'parameter "x" uses the type Gone'],
  ['(x: Page<Orphan>)', 'at x.items[], uses the type Gone'],
  ['<T>(item: T[])', 'at item[], has the generic type T'],
  ['([a, b]: [number, number])', 'parameter 1 has no name'],
  ['({ kind }: Shape)', 'parameter 1 is destructured, but has no fixed fields'],
  ['(city: string, { floor }: Address)', 'two parameters give the input a field "city"'],
  ['(x: [...string[], number])', 'Put the rest last'],
  ['(x: Endless<string>)', 'parameter "x" nests more than 32 levels'],
  ['(x: Ten<Ten<Ten<Ten<string>>>>)', 'past 5000 types'],
  ['(/** @minimum 1 */ x: string)', 'parameter "x" has @minimum, which fits only the type number'],
  ['(/** @minimum one */ x: number)', 'Follow the tag with a number alone'],
];

const lists = [
  ...SCHEMAS.map(([type]) => `(x: ${type})`),
  ...[SIGNATURES, VALUES, FAULTS].flat().map(([list]) => list),
];
const app = project({
  'tsconfig.json': tsconfig({ paths: { '@app/*': ['./lib/*.ts'] } }),
  'globals.d.ts': 'type Sku = string;',
  'lib/address.ts': `/** Where to deliver. */
    export interface Address {
      /** With no postcode. */
      city: string;
      floor?: number;
    }`,
  'tools.ts': TYPES + lists.map((list, at) => `export function f${at}${list} {}`).join('\n'),
});
app.build('tools.ts');

function toolFor(list: string) {
  const others = lists.flatMap((other, at) => (other === list ? [] : [[`f${at}`, false]]));
  return [...functionTools(app.path('tools.ts'), Object.fromEntries(others))][0];
}

test.for(SCHEMAS)('the schema of %s', ([type, schema]) => {
  expect(toolFor(`(x: ${type})`).schema).toEqual(object({ x: schema }));
});

test.for(SIGNATURES)('the input of %s', ([list, schema]) => {
  expect(toolFor(list).schema).toEqual(schema);
});

test.for(VALUES)('%s takes only what fits', async ([list, good, bad]) => {
  const { validate } = toolFor(list).internals;
  expect([(await validate({ x: good })).valid, (await validate({ x: bad })).valid]).toEqual([true, false]);
});

test.for(FAULTS)('%s is refused, with the function’s name', ([list, message]) => {
  expect(() => toolFor(list)).toThrow(refusal(message));
  expect(() => toolFor(list)).toThrow(`Function "f${lists.indexOf(list)}" in ${app.path('tools.ts')}`);
});

describe('descriptions', () => {
  const SOURCE = `
    /**
     * Find a café.
     * It may be closed.
     *
     * @param near - A street,
     * or a square.
     * @param stars At least this many.
     * @integer @minimum 1
     * @param options.open Only those that are open.
     * @returns Their names.
     */
    export const find = (near: string, stars: number, { open }: { open?: boolean }) => near;`;
  const expected = {
    description: 'Find a café.\nIt may be closed.',
    schema: object(
      {
        near: { ...string, description: 'A street,\nor a square.' },
        stars: { ...integer, minimum: 1, description: 'At least this many.' },
        open: { type: 'boolean', description: 'Only those that are open.' },
      },
      ['near', 'stars'],
    ),
  };

  test.for([
    ['a clean file', SOURCE],
    ['a file with a BOM and CRLF', `\uFEFF${SOURCE.replaceAll('\n', '\r\n')}`],
  ])('come from the JSDoc of %s', ([, source]) => {
    const { find } = byName(functionTools(project({ 'tools.ts': source }).path('tools.ts')));
    expect({ description: find.description, schema: find.schema }).toEqual(expected);
  });
});

test('plain JavaScript is typed by its JSDoc, with no tsconfig.json', async () => {
  const source = `
    /**
     * Repeat a word.
     * @param {'ho' | 'ha'} word What to say.
     * @param {number} [times]
     */
    export function repeat(word, times) { return word.repeat(times ?? 2); }`;
  const [repeat] = functionTools(project({ 'tools.js': source, 'tsconfig.json': undefined }).path('tools.js'));
  expect(repeat.schema).toEqual(
    object({ word: { ...choice('ho', 'ha'), description: 'What to say.' }, times: number }, ['word']),
  );
  expect((await callAlone(repeat, { word: 'ho' })).content).toBe('hoho');
});

test('a strictness that the project has turned off does not lose a null', () => {
  const files = { 'tsconfig.json': tsconfig({ strict: false }), 'tools.ts': 'export function f(x: string | null) {}' };
  const [f] = functionTools(project(files).path('tools.ts'));
  expect(f.schema.properties.x).toEqual({ anyOf: [string, { type: 'null' }] });
});
