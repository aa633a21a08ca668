import { expect, test } from 'vitest';
import { z } from 'zod';
import { z as zod3 } from 'zod/v3';
import { agent, openai, tool } from '../../src/index.js';
import { callTool, scriptedModel } from '../../src/testing/index.js';
import { toResultText } from '../../src/tools/result-text.js';
import { startWorker } from '../../src/worker/index.js';

const sound = { name: 'refund', description: 'Refund.', input: z.object({}), execute: () => 'ok' };

test.for([
  [{ needsApproval: true }, '"needsApproval" is not one of the fields'],
  [{ approval: 'yes' }, '"approval" must be true, false, a function or an object'],
  [{ approval: { expiresIn: 5 } }, '"expiresIn" is not one of the fields'],
  [{ execute: undefined }, '"execute" must be a function'],
  [{ timeoutMs: Number.POSITIVE_INFINITY }, '"timeoutMs" must be a whole number'],
  [{ atMostOnce: true, attempts: 3 }, 'has one attempt'],
  [{ input: z.string() }, 'must describe an object'],
  [{ input: z.object({ at: z.date() }) }, 'Date cannot be represented'],
  [{ input: { orderId: z.string() } }, 'z.object'],
  [{ input: { orderId: { type: 'string' } } }, 'must describe an object'],
  [{ input: zod3.object({}) }, 'zod 4'],
  [{ input: { type: 'object', properties: { a: { type: 'text' } } } }, 'properties/a/type'],
  [{ input: { type: 'object', properties: { a: { $ref: '#/$defs/gone' } } } }, '#/$defs/gone'],
])('a bad tool fails as it is defined, by name: %$', ([change, message]) => {
  expect(() => tool({ ...sound, ...change })).toThrow(/^Tool "refund"/);
  expect(() => tool({ ...sound, ...change })).toThrow(message);
});

test.for([
  [{ tools: [tool(sound), tool(sound)] }, 'two tools are named "refund"'],
  [{ tools: [sound] }, 'made by tool()'],
  [
    { tools: Array.from({ length: 129 }, (_, n) => tool({ ...sound, name: `t${n}` })), toolSearch: false },
    'it offers 129 tools',
  ],
  [{ instructions: 'x'.repeat(800_000) }, 'Shorten them'],
  [{ output: { urgent: { type: 'boolean' } } }, '"output" would accept anything'],
  [{ context: { account: { type: 'string' } } }, '"context" would accept anything'],
  [{ model: 'gpt-5.4' }, '"model" must be a model'],
  [{ limits: { maxSteps: 3 } }, '"maxSteps" is not one of the fields steps'],
  [{ onEvent: { pause() {} } }, '"pause" is not one of the fields paused'],
])('a bad agent fails as it is defined, by name: %$', ([change, message]) => {
  expect(() => agent({ name: 'support', ...change })).toThrow(/^Agent "support"/);
  expect(() => agent({ name: 'support', ...change })).toThrow(message);
});

test.for([{}, { items: { type: 'string' } }, { const: { type: 'done' } }, z.any()])(
  'an output need not name its type: %$',
  (output) => {
    expect(agent({ name: 'support', output }).output).toBe(output);
  },
);

test('a worker does not start with an agent that could never run', async () => {
  const start = (...agents) => startWorker({ agents, address: '127.0.0.1:1' });
  const scripted = agent({ name: 'a', model: scriptedModel([]) });

  await expect(start(scripted, scripted)).rejects.toThrow('Two agents are named "a"');
  await expect(start(agent({ name: 'a' }))).rejects.toThrow(/Agent "a".*no model.*LLM_PROVIDER/);
  await expect(start(agent({ name: 'a', model: openai({ model: 'm' }) }))).rejects.toMatchObject({
    code: 'missing_key',
    message: expect.stringMatching(/Agent "a".*OPENAI_API_KEY/),
  });
});

test.for([
  [null, 'null'],
  [{ rate: Number.NaN, left: -Infinity }, '{"rate":"NaN","left":"-Infinity"}'],
  [{ b: 1, a: 2n ** 64n }, '{"b":1,"a":18446744073709551616}'],
  [
    { map: new Map([['k', 1]]), set: new Set([1]), file: new Uint8Array(2) },
    '{"map":[["k",1]],"set":[1],"file":"[2 bytes of binary data]"}',
  ],
  [{ at: new Date(0), why: new RangeError('big') }, '{"at":"1970-01-01T00:00:00.000Z","why":"RangeError: big"}'],
  [{ query: new URLSearchParams('a=1'), match: /x/i, none: {} }, '{"query":"a=1","match":"/x/i","none":{}}'],
  [
    [Promise.resolve(1), new Response('x'), new Map().keys()],
    JSON.stringify(['Promise', 'Response', 'Map Iterator'].map((kind) => `[${kind}, which has no JSON form]`)),
  ],
  [() => {}, '[The tool finished and returned a function, which has no JSON form.]'],
  [{ toJSON: () => JSON.parse('{') }, expect.stringContaining('could not be turned into JSON')],
])('any result becomes readable text: %$', ([value, text]) => {
  expect(toResultText(value)).toEqual(text);
});

test.for([z.object({ dryRun: z.boolean().default(false) }), { type: 'object', properties: { dryRun: {} } }])(
  'a call does not run without an argument that was written in another case: %$',
  async (input) => {
    const pay = tool({ name: 'pay', description: '', input, execute: () => 'Paid.' });
    expect((await callTool(pay, { dry_run: true })).content).toContain('dry_run: is not an argument; write "dryRun"');
    expect((await callTool(pay, { dryRun: false, note: 1 })).content).toBe('Paid.');
  },
);

test('a schema that takes other keys takes one that is like its own', async () => {
  const echo = tool({ name: 'echo', description: '', input: z.looseObject({ id: z.number() }), execute: (x) => x });
  expect((await callTool(echo, { id: 1, _id: 2 })).result).toEqual({ id: 1, _id: 2 });
});

test('an iterator of tools is refused, as it can be read only once', () => {
  const one = tool({ name: 'one', description: '', input: {}, execute() {} });
  expect(() => agent({ name: 'a', tools: [[one].values()] })).toThrow('Spread an iterator into a list');
});
