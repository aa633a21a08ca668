import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import * as v from 'valibot';
import { describe, expect, test as plain } from 'vitest';
import { z } from 'zod';
import { readOutput } from '../../src/agents/output.js';
import { agent } from '../../src/index.js';
import { scriptedModel } from '../../src/testing/index.js';
import { calling, contentsOf, eventsOf, spyTool, test, testAgent } from '../support/harness.js';
import { FORMATS } from '../support/providers/index.js';

const output = z.object({ cents: z.number().int(), tags: z.array(z.string()).default([]) });

describe.concurrent('output', () => {
  test.for(FORMATS)('is asked for, repaired and returned over %s', async (format, { bench }) => {
    const replies = [calling('it'), { text: '{"cents":"five"}' }, { text: '{"cents":5,"stray":1}' }];
    const provider = await bench.provider(() => replies.shift());
    const run = await bench.start({ output, tools: [spyTool('it')], model: provider.model(format) });
    const result = await run.result();
    expect([result.status, result.output, result.summary.steps]).toEqual(['completed', { cents: 5, tags: [] }, 3]);
    expect((await eventsOf(run)).at(-1).result).toEqual(result);
    expect(provider.requests[0].raw).toContain(String.raw`\"cents\":{\"type\":\"integer\"`);
    expect(provider.requests[2].raw).toContain('cents: Invalid input: expected number');
    expect(provider.rejections).toEqual([]);
  });

  test('fails after three repairs, counted across rollovers', async ({ short }) => {
    const script = ({ step }) => (step % 2 ? calling('it', 'it') : 'No.');
    const run = await short.start({ output, tools: [spyTool('it')], script });
    const error = { code: 'invalid_output', message: expect.stringContaining('not usable JSON') };
    expect(await run.result()).toMatchObject({ status: 'failed', error, text: 'No.', summary: { steps: 8 } });
    expect((await short.executions(run)).length).toBeGreaterThan(1);
  });

  test.for([
    ['null', null],
    ['"no"', undefined],
  ])('at the step limit, %s gives %s', async ([text, expected], { bench }) => {
    const options = { tools: [spyTool('it')], script: [calling('it'), text], limits: { steps: 1 } };
    const { status, output } = await (await bench.start({ ...options, output: { type: 'null' } })).result();
    expect([status, output]).toEqual(['step_limit', expected]);
  });

  test('is absent from a truncated reply, and repairs stop at the budget', async ({ bench }) => {
    const script = ({ messages }) =>
      messages[0].content === 'Cut.'
        ? { text: '{"cents":1}', stop: 'truncated' }
        : { text: '', usage: { inputTokens: 9 } };
    const cut = await (await bench.start({ output, script, limits: { tokens: 5 } }, { input: 'Cut.' })).result();
    expect([cut.status, cut.output]).toEqual(['truncated', undefined]);
    const spent = await (await bench.pawl.start('tester', { input: 'Go.' })).result();
    expect([spent.status, spent.summary.steps]).toEqual(['budget_exceeded', 1]);
  });

  test('a refinement that throws costs a repair, and not the reply', async ({ bench }) => {
    const fragile = z.string().refine((text) => new URL(text));
    const run = await bench.start({ output: fragile, script: ['"nowhere"', '"a:b"'] });
    expect((await run.result()).output).toBe('a:b');
    expect((await run.transcript())[2].content).toContain('checking it failed (Invalid URL');
  });

  test('is transformed by the caller’s schema, which may also refuse it', async ({ bench }) => {
    const contract = { name: 'tester', output: z.iso.date().transform((text) => new Date(text)) };
    await bench.host(testAgent({ ...contract, script: ['"2030-01-02"'] }));
    const run = await bench.pawl.start(contract, { input: 'When?' });
    expect((await run.result()).output).toEqual(new Date('2030-01-02'));
    expect((await bench.pawl.get(run.id).result()).output).toBe('2030-01-02');
    await expect(bench.pawl.get(run.id, { name: 'tester', output }).result()).rejects.toMatchObject({
      code: 'invalid_output',
      message: expect.stringContaining('(Invalid input: expected object'),
    });
    const throwing = { name: 'tester', output: z.string().transform((text) => new URL(text)) };
    await expect(bench.pawl.get(run.id, throwing).result()).rejects.toThrow('does not fit (Invalid URL');
  });

  test('and context may be schemas of other libraries, for the caller too', async ({ bench }) => {
    const due = v.pipeAsync(
      v.string(),
      v.transformAsync(async (text) => new Date(text)),
    );
    const contract = {
      name: 'tester',
      context: type({ cents: 'string.integer.parse', tier: 'string = "basic"' }),
      output: toStandardJsonSchema(v.object({ tags: v.optional(v.array(v.string()), []), due: v.string() })),
    };
    const it = spyTool('it', { execute: (_, { context }) => context });
    const helper = agent({
      name: 'helper',
      context: type({ cents: 'string', tier: 'string' }),
      output: type('number[]'),
      model: scriptedModel(['["a"]', '[1]']),
    });
    const script = [calling('it', ['helper', { input: 'Go.' }]), '{"due":1}', '{"due":"2030-01-02"}'];
    await bench.host(testAgent({ ...contract, tools: [it, helper.asTool()], script }));

    const run = await bench.pawl.start(contract, { input: 'When?', context: { cents: '5' } });

    expect((await run.result()).output).toEqual({ due: '2030-01-02', tags: [] });
    expect(await contentsOf(run)).toEqual(['{"cents":5,"tier":"basic"}', '[1]']);
    const read = async (output) => (await bench.pawl.get(run.id, { name: 'tester', output }).result()).output;
    expect(await read(v.objectAsync({ due }))).toEqual({ due: new Date('2030-01-02') });
    await expect(read(v.object({ due: v.number() }))).rejects.toThrow('does not fit (due: ');
    await expect(read(type({ due: 'number' }))).rejects.toThrow('does not fit (due: ');
  });

  test('is missed by a caller that expects it of an agent with none', async ({ bench }) => {
    await bench.host(testAgent({ script: ['Hi.'] }));
    const run = await bench.pawl.start({ name: 'tester', output }, { input: 'Go.' });
    await expect(run.result()).rejects.toThrow('it has no output');
  });

  test('and its repairs belong to each turn of a conversation', async ({ bench }) => {
    const tester = testAgent({ output, script: ({ step }) => (step % 3 ? 'No.' : `{"cents":${step}}`) });
    await bench.host(tester);
    const session = bench.pawl.session(tester, bench.settings.taskQueue);
    const turns = [await session.send('One.'), await session.send('Two.')];
    expect((await Promise.all(turns.map((turn) => turn.result()))).map(({ output }) => output.cents)).toEqual([3, 6]);
  });

  test('of a sub-agent reaches its parent once it fits', async ({ bench }) => {
    const helper = agent({ name: 'helper', output, model: scriptedModel(['No.', '{"cents":1}']) });
    const run = await bench.start({
      tools: [helper.asTool()],
      script: [calling(['helper', { input: 'Go.' }]), 'Done.'],
    });
    expect(await contentsOf(run)).toEqual(['{"cents":1}']);
  });
});

plain.for([
  ['\uFEFF [1]\r\n', { output: [1] }],
  ['Here it is:\r\n```JSON\r\n[1]\r\n```\r\nAnything else?', { output: [1] }],
  ['```\n["```"]\n```', { output: ['```'] }],
  ['false', { output: false }],
  ['```\n1\n```\nor\n```\n2\n```', { outputFault: expect.stringContaining('not usable JSON') }],
  ['[1e999]', { outputFault: expect.stringContaining('the number 1e999') }],
  ['['.repeat(65) + ']'.repeat(65), { outputFault: expect.stringContaining('64 levels') }],
])('the answer %j is read', async ([text, expected]) => {
  expect(await readOutput(text, undefined)).toEqual(expected);
});

plain('an unusable output schema is refused where it is defined', () => {
  expect(() => agent({ name: 'a', output: { cents: z.number() } })).toThrow('Agent "a": "output" cannot be used');
});
