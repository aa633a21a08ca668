import { once } from 'node:events';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import * as ai6 from 'ai-6';
import * as ai7 from 'ai-7';
import { google as google6 } from 'ai-sdk-google-6';
import { google as google7 } from 'ai-sdk-google-7';
import { type } from 'arktype';
import * as v from 'valibot';
import { describe, expect, vi } from 'vitest';
import { z } from 'zod';
import { z as zod3 } from 'zod/v3';
import { aiSdkTools } from '../../src/index.js';
import { callTool } from '../../src/testing/index.js';
import { calling, contentsOf, pausesOf, test } from '../support/harness.js';

const CENTS = { type: 'object', properties: { cents: { type: 'number' } }, required: ['cents'] };
const inputSchema = z.object({ cents: z.number() });

describe.for([
  [6, ai6, google6],
  [7, ai7, google7],
])('AI SDK %i', ([version, ai, google]) => {
  const make = (definition, options?) =>
    [...aiSdkTools({ pay: ai.tool({ inputSchema, execute: () => 'paid', ...definition }) }, options)][0];
  const validate = (value) =>
    typeof value.cents === 'number'
      ? { success: true, value }
      : { success: false, error: new Error('cents is no number') };

  test.for([
    ['zod 4', inputSchema],
    ['zod 3 in zodSchema()', ai.zodSchema(zod3.object({ cents: zod3.number() }))],
    ['Valibot', toStandardJsonSchema(v.object({ cents: v.number() }))],
    ['ArkType', type({ cents: 'number' })],
    ['jsonSchema()', ai.jsonSchema(CENTS)],
    ['jsonSchema() with validate', ai.jsonSchema(CENTS, { validate })],
    ['a lazy schema', () => ai.zodSchema(inputSchema)],
    ['a promised JSON Schema', ai.jsonSchema(async () => CENTS, { validate })],
  ])('the input may be %s', async ([, schema]) => {
    const source = aiSdkTools({
      pay: ai.tool({ description: 'Pay.', inputSchema: schema, execute: ({ cents }) => cents + 1 }),
    });
    await source.open();
    const [pay] = source;
    expect(pay).toMatchObject({ name: 'pay', description: 'Pay.', schema: CENTS });
    expect(await callTool(pay, { cents: 5 })).toMatchObject({ content: '6', isError: false });
    expect(await callTool(pay, { cents: 'five' })).toMatchObject({
      content: expect.stringContaining('cents'),
      isError: true,
    });
  });

  test('an SDK schema’s transforms and defaults apply once', async () => {
    const schema = ai.zodSchema(
      z.object({
        euros: z
          .number()
          .default(2)
          .transform((euros) => euros * 100),
      }),
    );
    expect((await callTool(make({ inputSchema: schema, execute: (input) => input }), {})).result).toEqual({
      euros: 200,
    });
  });

  test('a promised schema that fails stops the source from opening', async () => {
    const broken = ai.jsonSchema(() => Promise.reject(new Error('no such file')));
    await expect(aiSdkTools({ pay: ai.tool({ inputSchema: broken }) }).open()).rejects.toThrow(/"pay".*no such file/);
  });

  test.for([
    [undefined, {}, false],
    [true, {}, true],
    [({ cents }) => cents > 1, {}, true],
    [async ({ cents }) => cents > 9, {}, false],
    [() => undefined, {}, true],
    [undefined, { approval: true }, true],
    [true, { approval: false }, true],
    [true, { approval: () => false }, true],
    [() => false, { approval: () => true }, true],
    [() => false, { approval: { expiresInMs: 1000 } }, false],
    [true, { tools: { pay: { approval: false } } }, false],
  ])('needsApproval and the approval option add up: %$', async ([needsApproval, options, expected]) => {
    expect((await callTool(make({ needsApproval }, options), { cents: 5 })).needsApproval).toBe(expected);
  });

  test('the last value of an async iterable is the result', async () => {
    async function* execute() {
      yield 'working';
      yield { paid: true };
    }
    expect((await callTool(make({ execute }), { cents: 5 })).content).toBe('{"paid":true}');
  });

  test.for([
    [({ input, output }) => ({ type: 'text', value: `${output} ${input.cents}` }), 'paid 5', false],
    [() => ({ type: 'json', value: [1] }), '[1]', false],
    [() => ({ type: 'error-json', value: { declined: true } }), '{"declined":true}', true],
    [
      () => ({
        type: 'content',
        value: [
          { type: 'text', text: 'See' },
          { type: 'file', mediaType: 'image/png' },
        ],
      }),
      /^See\n.*image\/png is left out/,
      false,
    ],
    [() => Promise.reject(new Error('oops')), /^\[The tool finished, .*oops\]$/, false],
  ])('toModelOutput decides what the model reads: %$', async ([toModelOutput, content, isError]) => {
    const outcome = await callTool(make({ toModelOutput }), { cents: 5 });
    expect(outcome.content).toMatch(content);
    expect(outcome.isError).toBe(isError);
  });

  test('a tool gets the run’s context, or the one that the options make', async () => {
    const execute = (_, options) => (version === 6 ? options.experimental_context : options.context);
    const run = { context: { account: 'a' }, deps: { db: 'b' } };
    expect((await callTool(make({ execute }), { cents: 5 }, run)).result).toEqual(run.context);
    expect((await callTool(make({ execute }, { context: ({ deps }) => deps }), { cents: 5 }, run)).result).toEqual(
      run.deps,
    );
  });

  test('a tool that reads messages with no option for them gets none, and a warning', async () => {
    const warning = once(process, 'warning');
    expect((await callTool(make({ execute: (_, { messages }) => messages }), { cents: 5 })).result).toEqual([]);
    expect((await warning)[0].code).toBe('PAWL_NO_MESSAGES');
  });

  test('in a run, a payment is approved and runs once, others are retried, and the caller runs a client tool', async ({
    bench,
  }) => {
    const pay = vi.fn(() => Promise.reject(new Error('socket hang up')));
    const look = vi
      .fn()
      .mockRejectedValueOnce(new Error('busy'))
      .mockImplementation((_, { messages }) => messages);
    const record = {
      look: ai.dynamicTool({ inputSchema: z.object({}), execute: look }),
      pay: ai.tool({ inputSchema, needsApproval: true, execute: pay }),
      locate: ai.tool({ inputSchema: z.object({}) }),
    };
    const tools = aiSdkTools(record, {
      idempotent: true,
      attempts: 2,
      messages: ({ workflowId }) => bench.pawl.get(workflowId).transcript(),
      tools: { pay: { atMostOnce: true } },
    });
    const script = [calling('locate'), calling('look', ['pay', { cents: 5 }]), 'Done.'];
    const run = await bench.start({ tools: [tools], script });
    const next = async (kind) => {
      await expect.poll(() => run.pending(), { timeout: 20_000 }).toMatchObject([{ kind }]);
      return (await pausesOf(run))[0].id;
    };

    await run.submit(await next('client_tool'), { result: 'Oslo' });
    await run.approve(await next('approval'));
    await run.submit(await next('unknown_outcome'), { result: 'It went through.' });

    const [located, messages, paid] = await contentsOf(run);
    expect([located, paid]).toEqual(['Oslo', expect.stringContaining('It went through.')]);
    expect(z.array(ai.modelMessageSchema).parse(JSON.parse(messages))).toMatchObject([
      { role: 'user', content: 'Go.' },
      { role: 'assistant', content: [{ type: 'tool-call', toolName: 'locate' }] },
      { role: 'tool', content: [{ output: { type: 'text', value: 'Oslo' } }] },
    ]);
    expect(pay).toHaveBeenCalledOnce();
    const [first, second] = look.mock.calls.map(([, { toolCallId }]) => toolCallId);
    expect([first, second]).toEqual([expect.stringMatching(/^[\da-f-]{36}$/), first]);
  });

  test.for([
    [() => aiSdkTools({ search: google.tools.googleSearch({}) }), /"search": its provider defines it/],
    [() => aiSdkTools(ai.tool({ inputSchema, execute() {} })), 'a tool under each name'],
    [() => aiSdkTools({ old: { parameters: inputSchema } }), 'Rename that to "inputSchema"'],
    [() => make({ inputSchema: zod3.object({}) }), 'Wrap it in zodSchema()'],
    [() => make({ inputSchema: v.object({}) }), 'toStandardJsonSchema()'],
    [() => make({}, { tools: { pya: { atMostOnce: true } } }), '"pya" is not one of the fields pay'],
    [() => make({}, { tools: { pay: { atMostonce: true } } }), '"atMostonce" is not one of'],
    [() => make({}, { aproval: true }), '"aproval" is not one of'],
    [() => make({ needsApproval: true }, { approval: 'yes' }), '"approval" must be'],
    [() => make({ description: ({ context }) => `Pay ${context}` }), 'Give it a fixed "description"'],
  ])('a bad definition is refused: %$', ([define, words]) => {
    expect(define).toThrow(words);
  });
});

test('a context that does not fit contextSchema stops the call, and is not quoted', async () => {
  const execute = vi.fn((_, { context }) => context);
  const contextSchema = type({ key: 'string', region: '"eu" = "eu"' });
  const [pay] = aiSdkTools({ pay: ai7.tool({ description: () => 'Pay.', inputSchema, contextSchema, execute }) });
  const { content } = await callTool(pay, { cents: 5 }, { context: { key: 'k', region: 'hunter2' } });
  expect(content).toMatch(/does not fit.*\(region\)/);
  expect(content).not.toContain('hunter2');
  expect(execute).not.toHaveBeenCalled();
  expect((await callTool(pay, { cents: 5 }, { context: { key: 'k' } })).result).toEqual({ key: 'k', region: 'eu' });
  expect(pay.description).toBe('Pay.');
});
