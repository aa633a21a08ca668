import { once } from 'node:events';
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import { functionTools } from '../../src/index.js';
import { callTool } from '../../src/testing/index.js';
import { byName, project, refusal } from '../sources/functions/project.js';
import { calling, test } from '../support/harness.js';

const MODULE = fileURLToPath(new URL('./fixtures/functions.js', import.meta.url));
const app = project({ 'tools.ts': `export * from ${JSON.stringify(MODULE)};` });
// With a manifest, each set of options costs no compilation.
app.build('tools.ts');

const load = (options?) => functionTools(app.path('tools.ts'), options);
const tools = byName(load());
const contentOf = async (tool, input = {}) => (await callTool(tool, input)).content;
const lastResult = ({ messages }) => messages.findLast(({ role }) => role === 'tool')?.content;

async function serve(body: string): Promise<string> {
  const server = createServer((_, response) => response.setHeader('connection', 'close').end(body));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}/`;
}

describe('lionagi', () => {
  test('an agent is given a plain function, and uses it', async ({ bench }) => {
    const script = (request) => lastResult(request) ?? calling(['calculate_sum', { a: 15, b: 27 }]);
    const run = await bench.start({ script, tools: [load()] });
    expect(await run.result()).toMatchObject({ text: '42', summary: { toolCalls: { calculate_sum: 1 } } });
  });

  test('a signature and its comment make the schema', () => {
    expect(tools.example).toMatchObject({ name: 'example', description: 'Say whether a word is long enough.' });
    expect(tools.example.schema).toEqual({
      type: 'object',
      properties: {
        name: { type: 'string', description: 'The word to measure.' },
        count: { type: 'number', description: 'The fewest letters that will do.' },
      },
      required: ['name', 'count'],
    });
  });

  test('arguments are changed before the call, and the result after it', async () => {
    const { calculate_sum } = byName(
      load({
        calculate_sum: {
          preprocess: ({ a, b }) => ({ a: Number(a), b: Number(b) }),
          postprocess: (total) => `It comes to ${total}`,
        },
      }),
    );
    expect(calculate_sum.schema.required).toEqual(['a', 'b']);
    expect(await contentOf(calculate_sum, { a: '15', b: '27' })).toBe('It comes to 42');
  });

  test('a stray argument is refused only by a strict tool', async () => {
    const strict = byName(load({ calculate_sum: { unknownKeys: 'reject' } })).calculate_sum;
    expect(await contentOf(tools.calculate_sum, { a: 1, b: 2, c: 3 })).toBe('3');
    expect(await contentOf(strict, { a: 1, b: 2, c: 3 })).toContain('c: is not one of the arguments');
  });

  test('a request is validated by a schema of its own', async () => {
    const input = z.object({ query: z.string().min(1), max_results: z.int().min(1).max(20).default(5) });
    const { search } = byName(load({ search: { input } }));
    expect(await contentOf(search, { query: 'gears' })).toBe('Up to 5 pages on gears');
    expect(await contentOf(search, { query: '', max_results: 21 })).toMatch(/not valid: query: .*; max_results: /);
  });

  test('a handwritten JSON Schema stands in for the signature’s, as tool_schema does', async () => {
    const input = {
      type: 'object',
      properties: {
        query: { type: 'string', description: 'What to look for.' },
        max_results: { type: 'integer', maximum: 3, default: 2 },
      },
      required: ['query'],
    };
    const { lookup } = byName(load({ search: { name: 'lookup', description: 'Search the web.', input } }));
    expect([lookup.description, lookup.schema]).toEqual(['Search the web.', input]);
    expect(await contentOf(lookup, { query: 'gears' })).toBe('Up to 2 pages on gears');
    expect(await contentOf(lookup, { query: 'gears', max_results: 4 })).toContain('max_results: must be <= 3');
  });

  test('an async function is awaited', async () => {
    expect(await contentOf(tools.fetch_url, { url: await serve('x'.repeat(600)) })).toBe('x'.repeat(500));
  });
});

describe('Agent Chassis', () => {
  test.for([
    ['my_custom_tool', { x: 2, y: 3 }, '5'],
    ['calculate', { operation: 'add', a: 5, b: 3 }, '8'],
    ['calculate', { operation: 'subtract', a: 5, b: 3 }, '2'],
    ['calculate', { operation: 'multiply', a: 5, b: 3 }, '15'],
    ['calculate', { operation: 'divide', a: 5, b: 0 }, 'Nothing can be divided by zero.'],
    ['calculate', { operation: 'power', a: 5, b: 3 }, expect.stringContaining('allowed values')],
    ['get_server_time', {}, expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:.]+Z$/)],
    ['safe_divide', { a: 9, b: 2 }, '4.5'],
    ['safe_divide', { a: 9, b: 0 }, 'Nothing can be divided by zero.'],
    ['calculate_tax', { amount: 80, rate: 0.25 }, '20'],
    ['process_data', { data: { a: 'x', b: 'y' } }, '["x","y"]'],
    ['process_data', { data: { a: 1 } }, expect.stringContaining('data.a: must be string')],
    ['process_age', { age: 40, since: null }, '40 years, since birth'],
    ['process_age', { age: -1 }, expect.stringContaining('age: must be >= 0')],
    ['process_age', { age: 151 }, expect.stringContaining('age: must be <= 150')],
    ['process_age', { age: 1.5 }, expect.stringContaining('age: must be integer')],
  ])('%s is tested alone with %j', async ([name, input, content]) => {
    expect(await contentOf(tools[name], input)).toEqual(content);
  });

  test('whole numbers are integers in the schema', () => {
    expect(tools.add_numbers.schema).toEqual({
      type: 'object',
      properties: { a: { type: 'integer' }, b: { type: 'integer' } },
      required: ['a', 'b'],
    });
  });

  test('a function with no types is refused', () => {
    const untyped = project({ 'tools.ts': 'export function process_data(data) {}' });
    expect(() => functionTools(untyped.path('tools.ts'))).toThrow(refusal(/"process_data".*"data" has no type/));
  });

  test('async functions give objects, which reach the model as JSON', async () => {
    const url = await serve('{"up":true}');
    const page = byName(load({ fetch_url: false, fetch_page: { name: 'fetch_url' } })).fetch_url;
    expect(JSON.parse(await contentOf(page, { url }))).toEqual({ status: 200, content: '{"up":true}' });
    expect(JSON.parse(await contentOf(tools.fetch_data, { url }))).toEqual({ status: 200, data: { up: true } });
  });

  test('a function is tested through an agent that is allowed no other', async ({ bench }) => {
    const script = (request) =>
      lastResult(request)
        ? `${request.tools.map(({ name }) => name)} gave ${lastResult(request)}`
        : calling(['calculate', { operation: 'add', a: 5, b: 3 }]);
    const run = await bench.start({ script, tools: [load()] }, { allowedTools: ['calculate'] });
    expect((await run.result()).text).toBe('calculate gave 8');
  });
});
