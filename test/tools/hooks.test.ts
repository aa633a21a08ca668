import { expect } from 'vitest';
import { z } from 'zod';
import { ToolError } from '../../src/index.js';
import { callTool } from '../../src/testing/index.js';
import { calling, contentsOf, pausesOf, spyTool, test } from '../support/harness.js';

const cents = z.object({ cents: z.number().int() });
const toCents = ({ euros }) => ({ cents: Number(euros) * 100 });

test.concurrent('preprocess comes before validation, and postprocess before the record', async ({ bench }) => {
  const pay = spyTool('pay', {
    input: cents,
    preprocess: toCents,
    execute: ({ cents }) => ({ cents, card: '4111' }),
    postprocess: async ({ cents }, { user }) => `${cents} for ${user}`,
  });
  const run = await bench.start({ tools: [pay], script: [calling(['pay', { euros: '2' }]), 'Done.'] }, { user: 'u1' });

  expect(await contentsOf(run)).toEqual(['200 for u1']);
  expect(await bench.cli('workflow', 'show', '-w', run.id, '--detailed')).not.toContain('card');
});

test.concurrent('the approver sees preprocessed arguments, which are not preprocessed again', async ({ bench }) => {
  const pay = spyTool('pay', { input: cents, approval: true, preprocess: ({ cents }) => ({ cents: cents * 100 }) });
  const run = await bench.start({
    tools: [pay],
    script: [calling(['pay', { cents: 2 }], ['pay', { cents: 3 }]), 'Done.'],
  });
  const [first, second] = await pausesOf(run, 2);
  await run.approve(first.id);
  await run.approve(second.id, { input: { cents: 7 } });

  await run.result();
  expect([first.input, second.input]).toEqual([{ cents: 200 }, { cents: 300 }]);
  expect(pay.runs).toEqual([{ cents: 200 }, { cents: 7 }]);
});

test.concurrent.for([
  ['throws', () => Promise.reject(new Error('no template')), 'processing its result failed: no template'],
  ['hangs', () => new Promise(() => {}), 'processing its result was interrupted'],
])('a postprocess that %s neither repeats the tool nor shows its result', async ([, postprocess, fault], { bench }) => {
  const tools = [true, false].map((atMostOnce) =>
    spyTool(`pay_${atMostOnce}`, { atMostOnce, timeoutMs: 2000, execute: () => 'secret', postprocess }),
  );
  const run = await bench.start({ tools, script: [calling('pay_true', 'pay_false'), 'Done.'] });

  expect(await contentsOf(run)).toEqual(Array(2).fill(`The tool ran, so do not repeat the call, but ${fault}`));
  expect(tools.map(({ runs }) => runs.length)).toEqual([1, 1]);
});

test.concurrent('a result that is looked up passes postprocess too', async ({ bench }) => {
  const wire = spyTool('wire', {
    atMostOnce: { lookUp: () => ({ result: { id: 7, card: '4111' } }) },
    execute: () => Promise.reject(new Error('socket hang up')),
    postprocess: ({ id }) => id,
  });
  expect(await contentsOf(await bench.start({ tools: [wire], script: [calling('wire'), 'Done.'] }))).toEqual(['7']);
});

test('a ToolError from postprocess is all that the model is told', async () => {
  const pay = spyTool('pay', { postprocess: () => Promise.reject(new ToolError('Paid, with no receipt.')) });
  expect(await callTool(pay, {})).toMatchObject({ isError: true, content: 'Paid, with no receipt.' });
});

test.for([
  ['refuses', () => Promise.reject(new ToolError('Give euros.')), 'Give euros.'],
  ['forgets to return', () => {}, 'did not return a JSON object'],
  ['gives invalid arguments', () => ({ cents: 'x' }), 'The arguments are not valid: cents'],
])('a call whose preprocess %s does not run', async ([, preprocess, words]) => {
  const pay = spyTool('pay', { input: cents, preprocess });
  expect([await callTool(pay, { cents: 1 }), pay.runs]).toMatchObject([
    { isError: true, content: expect.stringContaining(words) },
    [],
  ]);
});

test.for([
  ['zod', cents],
  ['JSON Schema', { type: 'object', properties: { cents: {} } }],
  ['a union', z.union([cents, z.object({ euros: z.number() })])],
  ['a reference', { $ref: '#/$defs/a', $defs: { a: { properties: { cents: {} }, allOf: [{ type: 'object' }] } } }],
])('unknownKeys: "reject" names the key that %s lacks', async ([, input]) => {
  const [strict, lenient] = [spyTool('pay', { input, unknownKeys: 'reject' }), spyTool('pay', { input })];

  expect((await callTool(strict, { cents: 1, tip: 2 })).content).toMatch(/tip: is not one of the arguments.*cents/);
  expect((await callTool(strict, { cents: 1 })).content).toBe('pay ok');
  expect((await callTool(lenient, { cents: 1, tip: 2 })).content).toBe('pay ok');
});

test('unknownKeys: "drop" keeps a key from the predicate and the tool, and still refuses a misspelt one', async () => {
  const input = { type: 'object', properties: { dryRun: {} } };
  const pay = spyTool('pay', { input, unknownKeys: 'drop', approval: ({ isSmall }) => !isSmall });

  expect((await callTool(pay, { isSmall: true })).needsApproval).toBe(true);
  expect((await callTool(pay, { dry_run: true }, { approved: true })).content).toContain('write "dryRun"');
  await callTool(pay, { dryRun: true, tip: 2 }, { approved: true });
  expect(pay.runs).toEqual([{ dryRun: true }]);
});

test('forwardsInput leaves defaults, spellings and unreadable patterns to the other program', async () => {
  const input = { properties: { dryRun: { default: false }, id: { type: 'string', pattern: '(?P<id>.+)' } } };
  const pay = spyTool('pay', { input, forwardsInput: true });
  await callTool(pay, { dry_run: true, id: 'x' });
  expect(pay.runs).toEqual([{ dry_run: true, id: 'x' }]);
});

const dryRun = { type: 'object', properties: { dryRun: {} } };

test.for([
  { input: dryRun, unknownKeys: 'drop', forwardsInput: true },
  { input: { ...dryRun, additionalProperties: true }, unknownKeys: 'drop' },
  { input: z.object({ dryRun: z.boolean().optional() }), forwardsInput: true },
])('a misspelt key that would be taken out is refused: %#', async (options) => {
  const pay = spyTool('pay', options);
  expect((await callTool(pay, { dry_run: true })).content).toContain('write "dryRun"');
  expect(pay.runs).toEqual([]);
});

test.concurrent.for([
  [{ atMostOnce: true }, 'The call may have taken effect, though it failed: Timed out.', 1],
  [{ idempotent: true }, 'Timed out.', 1],
  [{ effects: 'none' }, 'Timed out.', 0],
])('mayHaveRun from a tool with %j gives the model %j', async ([options, content, unknown], { bench }) => {
  const execute = () => Promise.reject(new ToolError('Timed out.', { mayHaveRun: true }));
  const pay = spyTool('pay', { ...options, execute });
  const run = await bench.start({ tools: [pay], script: [calling(['pay', {}]), 'Done.'] });

  expect(await contentsOf(run)).toEqual([content]);
  expect((await run.result()).unknownOutcomes ?? []).toHaveLength(unknown);
});

test('a ToolError from an approval predicate refuses a call outside a run as it does within one', async () => {
  const pay = spyTool('pay', { approval: () => Promise.reject(new ToolError('Too much.')) });
  expect([(await callTool(pay)).content, pay.runs]).toEqual(['Too much.', []]);
});
