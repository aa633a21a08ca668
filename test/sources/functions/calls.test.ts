import { relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect } from 'vitest';
import { z } from 'zod';
import { functionTools } from '../../../src/index.js';
import { callAlone } from '../../../src/tools/call-alone.js';
import { calling, pausesOf, resultsOf, test, testAgent } from '../../support/harness.js';
import { refunded } from './fixtures/shop.js';
import { byName, project, refusal } from './project.js';

const app = project({
  'tools.ts': `
    export { far, far as away } from './more.js';
    export * from './star.js';
    export type { hidden } from './more.js';
    export function declared(a: number, b = 2, ...rest: number[][]) { return [a, b, rest]; }
    export const arrow = async (id: string, { loud, ...others }: { loud: boolean; tag?: string }) => [id, loud, others];
    function inner(toString?: unknown) { return typeof toString; }
    export { inner as renamed };
    const logged = <A extends unknown[]>(run: (...args: A) => string) => (...args: A) => run(...args) + '!';
    /** @param name Whom to greet. */
    export const wrapped = logged((name: string, word = 'Hi') => word + ' ' + name);
    export default function main() { return 'main'; }
    export const LIMIT = 3;
    export class Client {}
    export interface Shape {}`,
  'more.ts': `/** From afar. */ export const far = () => 'far';\nexport function hidden() {}`,
  'star.ts': `export function star() { return 'star'; }`,
  'context.ts': `
    import type { RunContext, ToolContext as Ctx } from 'pawl';
    type Alias = Ctx<{ db: Map<string, string> }>;
    interface Wider extends RunContext { user: string }
    interface Narrower extends Pick<Ctx, 'user'> { user: string }
    export const first = (c: Ctx, x: number) => [c.user, x];
    export const alias = (x: number, c?: Alias) => [c?.user, x];
    export const picked = (x: number, { user }: Pick<Ctx, 'user'>) => [user, x];
    export const omitted = (x: number, c: Readonly<Omit<Ctx, 'deps'>>) => [c.user, x];
    export const wider = (x: number, c: Wider) => [c.user, x];
    export const narrower = (x: number, c: Narrower) => [c.user, x];
    export const generic = <C extends RunContext>(x: number, c: C) => [c.user, x];
    interface Args extends Ctx { city: string }
    export const mixed = (args: { city: string } & Pick<Ctx, 'user'>) => args.city;
    export const extended = ({ city }: Args) => city;
    export const either = (args?: Ctx | { city: string }) => args;
    export const nested = (input: { c: Ctx }) => input;
    export const lookalike = (ctx: { user: string }) => ctx;`,
  'odd.ts': `
    export const dayOf = (when: Date, isAdmin = false) => [when.getUTCDate(), isAdmin];
    export const untyped = (x) => x;
    export function twice(x: string): string;
    export function twice(x: number): number;
    export function twice(x: unknown) { return x; }`,
});
for (const name of ['tools.ts', 'context.ts', 'odd.ts']) app.build(name);

const resultOf = async (tool, input = {}, ctx = {}) => {
  const { result, content, isError } = await callAlone(tool, input, ctx);
  return isError ? content : result;
};

describe('exports', () => {
  const tools = byName(functionTools(app.path('tools.ts')));

  test('every exported function is a tool, and nothing else is', () => {
    expect(Object.keys(tools).sort().join(' ')).toBe('arrow away declared far main renamed star wrapped');
    expect(tools.away.description).toBe('From afar.');
    expect(tools.wrapped.schema.properties.name.description).toBe('Whom to greet.');
  });

  test.for([
    ['declared', { a: 1 }, [1, 2, []]],
    ['declared', { rest: [[4], [5]], b: 3, a: 1 }, [1, 3, [[4], [5]]]],
    ['arrow', { id: 'a', loud: true, tag: 't', stray: 1 }, ['a', true, { tag: 't' }]],
    ['renamed', {}, 'undefined'],
    ['wrapped', { name: 'Ada' }, 'Hi Ada!'],
    ['main', {}, 'main'],
    ['away', {}, 'far'],
    ['star', {}, 'star'],
    ['declared', { a: 'one' }, 'The arguments are not valid: a: must be number'],
  ])('%s is called with %j', async ([name, input, result]) => {
    expect(await resultOf(tools[name], input)).toEqual(result);
  });

  test('a path may be relative, a URL or its text, and may name the compiled file', () => {
    const url = pathToFileURL(app.path('tools.js'));
    for (const path of [relative('.', app.path('tools.ts')), url, url.href]) {
      expect(Object.keys(byName(functionTools(path)))).toEqual(Object.keys(tools));
    }
  });
});

describe('a context parameter', () => {
  const refused = { nested: false, lookalike: false, mixed: false, extended: false, either: false };
  const load = (options) => functionTools(app.path('context.ts'), { ...refused, ...options });

  test.for(['mixed', 'extended', 'either'])('of %s is refused, as it also holds a field for the model', (name) => {
    expect(() => load({ [name]: {} })).toThrow(refusal('gets the context, which has no property "city"'));
  });

  test.for(['first', 'alias', 'picked', 'omitted', 'wider', 'narrower', 'generic'])(
    'of %s is hidden, and cannot be set by the model',
    async (name) => {
      const tool = byName(load())[name];
      expect(Object.keys(tool.schema.properties)).toEqual(['x']);
      expect(await resultOf(tool, { x: 1, user: 'eve', c: { user: 'eve' } }, { user: 'ada' })).toEqual(['ada', 1]);
    },
  );

  test('cannot be set through an input schema either', async () => {
    const { first } = byName(load({ first: { input: { type: 'object' } } }));
    expect(await resultOf(first, { x: 1, c: { user: 'eve' } }, { user: 'ada' })).toEqual(['ada', 1]);
  });

  test('is refused inside another parameter, or with a type that is not Pawl’s', () => {
    expect(() => load({ nested: {} })).toThrow(refusal('at input.c, is the context, which must be a parameter'));
    expect(() => load({ lookalike: {} })).toThrow(refusal('parameter "ctx" would be set by the model'));
  });
});

describe('options', () => {
  const load = (options) =>
    functionTools(app.path('odd.ts'), { dayOf: false, untyped: false, twice: false, ...options });

  test('are those of any tool', async () => {
    const declared = { name: 'list', description: 'List.', timeoutMs: 5000, postprocess: (all) => all.length };
    const { list, star } = byName(functionTools(app.path('tools.ts'), { declared, star: false }));
    expect([list.description, list.internals.policy.timeoutMs, star]).toEqual(['List.', 5000, undefined]);
    expect(await resultOf(list, { a: 1 })).toBe(3);
  });

  test('an input schema stands in for a type with no JSON form, and hides what it does not name', async () => {
    const input = z.looseObject({ when: z.iso.date().transform((text) => new Date(text)) });
    const [dayOf] = load({ dayOf: { input } });
    expect(await resultOf(dayOf, { when: '2030-05-17', isAdmin: true })).toEqual([17, false]);
  });

  const day = z.iso.date().transform((text) => new Date(text));
  const when = '2030-05-17';

  test.for([
    ['adds a field', z.object({ when: day }).transform((all) => ({ ...all, isAdmin: true })), { when }, [17, true]],
    ['renames a field', z.object({ on: day }).transform(({ on }) => ({ when: on })), { on: when }, [17, false]],
    [
      'passes on a stray key',
      z.looseObject({ when: day }).transform((all) => all),
      { when, isAdmin: true },
      [17, false],
    ],
    [
      'loses a field',
      z.object({ when: day }).transform(() => ({})),
      { when },
      'The arguments are not valid: when: is required',
    ],
    ['has a default', z.object({ when: day.default(new Date(when)) }), {}, [17, false]],
  ])('an input with a transform that %s', async ([, input, given, result]) => {
    const [dayOf] = load({ dayOf: { input } });
    expect(await resultOf(dayOf, given)).toEqual(result);
  });

  test.for([
    [{ dayOf: { input: z.object({ when: z.string().optional() }) } }, '"input" makes "when" optional'],
    [{ dayOf: { input: { type: 'object', properties: { when: {} } } } }, '"input" makes "when" optional'],
    [{ dayOf: { input: z.object({ when: day, admin: z.boolean() }) } }, 'the field "admin", which no parameter takes'],
    [{ dayof: {} }, '"dayof" is not one of its functions, which are'],
    [{ dayOf: true }, '"dayOf" must be an object of tool options, or false'],
    [{ dayOf: { execute: () => 1 } }, '"dayOf" cannot have "execute"'],
    [{ dayOf: { input: z.object({ when: z.string() }), aproval: true } }, '"aproval" is not one of the fields'],
    [{ dayOf: { input: z.object({ date: z.string() }) } }, '"input" has no field for the parameter "when"'],
    [{ untyped: { input: z.object({ x: z.string() }) } }, 'parameter "x" has no type'],
    [{ twice: {} }, /it has overloads.* pass { twice: false }/],
  ])('mistake %# is refused', ([options, message]) => {
    expect(() => load(options)).toThrow(refusal(message));
  });
});

describe('a module that cannot be used', () => {
  test.for([
    ['is missing', {}, /There is no .*tools\.js or .*tools\.ts/],
    [
      'has a syntax error',
      { 'tools.ts': '\nexport function f(a: string {}' },
      /Cannot parse .*tools\.ts:2:29: ',' exp/,
    ],
    ['imports one that has', { 'tools.ts': `export * from './b.js'`, 'b.ts': 'export (' }, /Cannot parse .*b\.ts:1/],
    ['is in UTF-16', { 'tools.ts': Buffer.from('\uFEFFexport function f() {}', 'utf16le') }, 'save it as UTF-8'],
    ['has a broken tsconfig.json', { 'tools.ts': '', 'tsconfig.json': '{ "a" 1 }' }, /Cannot parse .*tsconfig\.json:1/],
    ['is empty', { 'tools.ts': '' }, 'exports no functions'],
    ['exports no function', { 'tools.ts': 'export const a = 1; function f() {}' }, 'exports no functions'],
    ['has a generator', { 'tools.ts': 'export async function* f() { yield 1; }' }, 'it is a generator'],
    [
      'hands one on',
      { 'tools.ts': 'function* g() { yield 1; }\nexport const f = async () => g();' },
      'it is a generator',
    ],
    [
      'takes a signal, with no tsconfig.json',
      { 'tools.ts': 'export function f(signal: AbortSignal) {}', 'tsconfig.json': undefined },
      'has the type AbortSignal, which has no JSON form. Take a ToolContext',
    ],
    ['has a nameless function', { 'tools.ts': 'export default () => 1' }, 'it has no name'],
  ])('%s', ([, files, message]) => {
    expect(() => functionTools(project(files).path('tools.ts'))).toThrow(refusal(message));
  });

  test.for([
    ['tools.py', 'is not a module that can be run'],
    ['node:/tools.js', 'a path or a file: URL'],
    [undefined, 'a path or a file: URL'],
  ])('is named %s', ([path, message]) => {
    expect(() => functionTools(path)).toThrow(refusal(message));
  });

  test('throws on import, which happens only when it is opened', async () => {
    const broken = project({ 'tools.ts': `throw new Error('no database');\nexport function f() {}` });
    const source = functionTools(broken.path('tools.ts'));
    await expect(source.open()).rejects.toThrow(refusal(/Cannot import .*tools\.ts: no database/));
  });
});

test('an agent runs a function with its context and approval, in the module that the test imported', async ({
  bench,
}) => {
  const shop = functionTools(new URL('./fixtures/shop.js', import.meta.url), {
    refund: { approval: ({ cents }) => cents > 500 },
  });
  const script = [calling(['refund', { orderId: 'A1' }], ['refund', { orderId: 'B2', cents: 900 }]), 'Done.'];
  await bench.host(testAgent({ script, tools: [shop] }), { deps: { currency: 'EUR' } });
  const run = await bench.pawl.start('tester', { input: 'Go.', user: 'ada' });

  const [pause] = await pausesOf(run);
  expect(pause.input).toEqual({ orderId: 'B2', cents: 900 });
  await run.approve(pause.id);

  expect((await run.result()).status).toBe('completed');
  expect((await resultsOf(run)).map(({ content }) => content)).toEqual(['ada got 100 EUR', 'ada got 900 EUR']);
  expect(refunded.toSorted()).toEqual(['A1', 'B2']);
});
