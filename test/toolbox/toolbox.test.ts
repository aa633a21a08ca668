import { setImmediate as tick } from 'node:timers/promises';
import { type } from 'arktype';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { askUser, ToolError, tool } from '../../src/index.js';
import { toolbox } from '../../src/toolbox/index.js';
import { launch } from '../support/processes.js';
import type { Wire } from '../support/providers/index.js';
import { responseOf } from './providers.js';

const make = (name: string, options: Wire = {}) =>
  tool({ name, description: '', input: z.looseObject({}), execute: () => name, ...options });
const callsTo = (...names: string[]) => names.map((name, n) => ({ id: `c${n}`, name, payload: { n } }));
const texts = (results: Wire[]) => results.map(({ result }) => result);
const namesIn = (box: Wire) => [...box].map(({ name }) => name);

/** Tools that note when each call begins and ends. */
function watched() {
  const log: string[] = [];
  async function execute({ n }) {
    log.push(`+${n}`);
    await tick();
    log.push(`-${n}`);
    return `${n}`;
  }
  return { log, execute };
}

const counter = (step = 1) =>
  make('count', {
    state: { total: 0 },
    async execute({ fail }, { state }) {
      const before = state.total;
      await tick();
      state.total = before + step;
      if (fail) throw new ToolError('No.');
      return state.total;
    },
  });

describe('running calls', () => {
  test('eight run at a time, and results keep the order of the calls', async () => {
    let [running, most] = [0, 0];
    async function execute({ n }) {
      most = Math.max(most, ++running);
      for (let wait = n; wait < 20; wait++) await tick();
      running--;
      return n;
    }
    const results = await toolbox([make('a', { execute })]).runTools(callsTo(...Array(20).fill('a')));
    expect(results.map(({ toolCallId, result }) => [toolCallId, result])).toEqual(
      results.map((_, n) => [`c${n}`, `${n}`]),
    );
    expect([results.length, most]).toEqual([20, 8]);
  });

  test('toolConcurrency: 1 runs them in turn', async () => {
    const { log, execute } = watched();
    await toolbox([make('a', { execute })], { toolConcurrency: 1 }).runTools(callsTo('a', 'a'));
    expect(log.join(' ')).toBe('+0 -0 +1 -1');
  });

  test('a call that is not parallel-safe runs alone, while its neighbours overlap', async () => {
    const { log, execute } = watched();
    const box = toolbox([make('a', { execute }), make('alone', { execute, parallelSafe: false })]);
    await box.runTools(callsTo('a', 'a', 'alone', 'a', 'a'));
    expect(log.join(' ')).toBe('+0 +1 -0 -1 +2 -2 +3 +4 -3 -4');
  });

  test('state loses no update, ignores a failed call, and belongs to one toolbox', async () => {
    const count = counter();
    const box = toolbox([count]);
    expect(texts(await box.runTools(callsTo('count', 'count')))).toEqual(['1', '2']);
    const inputs = [{}, { fail: true }, {}];
    expect(texts(await Promise.all(inputs.map((input) => box.runTool('count', input))))).toEqual(['3', 'No.', '4']);
    expect((await toolbox([count]).runTool('count')).result).toBe('1');
    box.addLocalTools([counter(10)], { update: true });
    expect((await box.runTool('count')).result).toBe('10');
  });

  test('a call waits for an earlier one that it requires, and is refused ahead of it', async () => {
    const box = toolbox([make('quote', { execute: watched().execute }), make('buy', { requires: ['quote'] })]);
    const response = responseOf('openai', [{ name: 'buy' }]);
    expect(box.extractToolCalls(response, 'openai')[0].graphApproved).toBe(false);
    expect(await box.runTools(callsTo('buy', 'quote', 'buy'))).toMatchObject([
      { isSuccess: false, graphApproved: false, result: expect.stringContaining('must succeed first: quote') },
      { isSuccess: true, graphApproved: true },
      { isSuccess: true, graphApproved: true },
    ]);
    expect(box.extractToolCalls(response, 'openai')[0].graphApproved).toBe(true);
  });

  test('a success that is handed in meets a requirement, but a failure or a forged flag does not', async () => {
    const box = toolbox([make('quote', { execute: 'client' }), make('buy', { requires: ['quote'] })]);
    const quote = { toolCallId: 'q', functionName: 'quote', result: '9' };
    box.addToolCallResults([{ ...quote, isSuccess: false }]);
    expect(await box.runTools([{ id: 'b', name: 'buy', graphApproved: true }])).toMatchObject([{ isSuccess: false }]);
    box.addToolCallResults([{ ...quote, isSuccess: true }]);
    expect(await box.runTool('buy')).toMatchObject({ isSuccess: true });
  });

  test('a tool gets deps, context, user and the id of its call, and its hooks run', async () => {
    const seen = make('seen', {
      input: z.object({ n: z.string() }),
      preprocess: ({ n }) => ({ n: `#${n}` }),
      execute: ({ n }, { deps, context, user, callId }) => [n, deps.db, context.plan, user, callId],
      postprocess: (parts) => parts.join(' '),
    });
    const box = toolbox([seen], { deps: { db: 'main' }, context: { plan: 'pro' }, user: 'ada' });
    expect(await box.runTools(callsTo('seen'))).toMatchObject([{ result: '#0 main pro ada c0', payload: { n: 0 } }]);
  });

  const cyclic: Wire = {};
  cyclic.self = cyclic;

  test.for([
    ['an unknown tool', {}, 'b', {}, /no tool named "b". The available tools are: a\./],
    ['invalid arguments', { input: z.object({ q: z.string() }) }, 'a', {}, /not valid: q:/],
    ['arguments that are a list', {}, 'a', [], /must be a JSON object/],
    ['arguments that JSON cannot hold', {}, 'a', cyclic, /cannot be written as JSON/],
    ['a need for approval', { approval: true }, 'a', {}, /needs approval/],
    ['a tool that the caller runs', { execute: 'client' }, 'a', {}, /run by the caller/],
    ['a throw', { execute: () => Promise.reject(new Error('Boom.')) }, 'a', {}, /though it failed: Boom/],
    ['a timeout', { timeoutMs: 1, execute: () => new Promise(() => {}) }, 'a', {}, /within 1 ms/],
  ] as const)('%s is a result, not a throw', async ([, options, name, input, message]) => {
    const execute = vi.fn();
    const result = await toolbox([make('a', { execute, ...options })]).runTool(name, input);
    expect(result).toMatchObject({ functionName: name, isSuccess: false, result: expect.stringMatching(message) });
    expect(execute).not.toHaveBeenCalled();
  });

  test('a long result is cut, and many share one budget', async () => {
    const box = toolbox([make('a', { execute: () => 'x'.repeat(200_000) })]);
    const { result } = await box.runTool('a');
    expect(result).toMatch(/^x{99000,100000}\n\[Cut: only the first \d+ of 200000 characters are shown.]$/);
    expect(texts(await box.runTools(callsTo(...Array(20).fill('a')))).join('').length).toBeLessThanOrEqual(512_000);
    box.addToolCallResults([{ toolCallId: 'c', functionName: 'a', isSuccess: true, result: 'x'.repeat(200_000) }]);
    expect(box.getMessages().at(-1).content).toBe(result);
  });
});

describe('pending calls', () => {
  test('are those to its own tools that have had no result', async () => {
    const box = toolbox([make('a'), make('mine', { execute: 'client' })]);
    const calls = box.extractToolCalls(
      responseOf('openai', [{ name: 'a' }, { name: 'mine' }, { name: 'other' }]),
      'openai',
    );
    expect(calls.map(({ type }) => type)).toEqual(['local', 'local', 'unknown']);
    expect(box.retrievePendingLocalToolCalls(calls)).toEqual(calls.slice(0, 2));
    await box.runTools([calls[0]]);
    expect(box.retrievePendingLocalToolCalls(calls)).toEqual([calls[1]]);
    box.addToolCallResults([{ toolCallId: calls[1].id, functionName: 'mine', isSuccess: true, result: 'Done.' }]);
    expect(box.retrievePendingLocalToolCalls(calls)).toEqual([]);
  });

  test('include a sound call that is the caller’s to run, which the model then sees once', async () => {
    const box = toolbox([askUser(), make('a')]);
    const asked = [{ name: 'ask_user', input: { question: 'Go?' } }, { name: 'a' }, { name: 'ask_user' }];
    const calls = box.addReply(responseOf('openai', asked), 'openai');
    box.addToolCallResults(await box.runTools(calls));
    expect(box.retrievePendingLocalToolCalls(calls)).toEqual([calls[0]]);

    box.addToolCallResults([{ toolCallId: calls[0].id, functionName: 'ask_user', isSuccess: true, result: 'Yes.' }]);
    expect(box.getMessages().slice(1)).toMatchObject([
      { content: 'Yes.' },
      { content: 'a' },
      { content: expect.stringContaining('not valid') },
    ]);
  });

  test('take a second result in place of the first, unless it is for other arguments', async () => {
    const box = toolbox([make('a', { approval: true })]);
    const calls = box.addReply(responseOf('openai', [{ id: 'c', name: 'a', input: { n: 1 } }]), 'openai');
    box.addToolCallResults(await box.runTools(calls));
    const result = { toolCallId: 'c', functionName: 'a', isSuccess: true, result: 'Done.' };
    box.addToolCallResults([result]);
    expect(box.getMessages()).toMatchObject([{ role: 'assistant' }, { content: 'Done.' }]);
    box.addToolCallResults([{ ...result, payload: { n: 2 } }]);
    expect(box.getMessages()).toHaveLength(4);
  });

  test('include one that reuses an id, with other arguments or in a newly recorded reply', async () => {
    const box = toolbox([make('a')]);
    const response = (n: number) => responseOf('openai', [{ id: 'call_0', name: 'a', input: { n } }]);
    await box.runTools(box.extractToolCalls(response(1), 'openai'));
    expect(box.retrievePendingLocalToolCalls(box.extractToolCalls(response(2), 'openai'))).toHaveLength(1);
    expect(box.retrievePendingLocalToolCalls(box.addReply(response(1), 'openai'))).toHaveLength(1);
    expect(() => box.getMessages()).toThrow(/"call_0" to "a" has no result. Give it one with addToolCallResults/);
  });
});

describe('its tools', () => {
  test('may have a Standard Schema that is a function as their parameters', async () => {
    const box = toolbox([{ name: 'a', parameters: type({ n: 'number = 2' }), function: ({ n }) => `n is ${n}` }]);
    expect((await box.runTool('a')).result).toBe('n is 2');
  });

  test('follow their sources, which it opens', async () => {
    const source = Object.assign(new Set([make('a')]), { open: vi.fn() });
    const box = toolbox([toolbox(source), make('z')]);
    source.add(make('b'));
    await box.open();
    expect(namesIn(box)).toEqual(['a', 'b', 'z']);
    expect(source.open).toHaveBeenCalledOnce();
    source.add(make('z'));
    expect(() => box.getTools()).toThrow(/Two tools are named "z"/);
  });

  test('can be replaced in place, even one of a source', async () => {
    const box = toolbox([new Set([make('a'), make('b')]), make('c')]);
    for (const result of ['second', 'third'])
      box.addLocalTools([{ name: 'a', function: () => result }], { update: true });
    expect(namesIn(box)).toEqual(['a', 'b', 'c']);
    expect((await box.runTool('a')).result).toBe('third');
  });

  test('are found by the name that a provider was given, too', () => {
    const find = make('docs.find');
    const box = toolbox([find]);
    expect(box.getTool(box.getTools()[0].function.name)).toBe(find);
    expect(box.getTool('constructor')).toBeUndefined();
  });
});

test.for([
  [() => toolbox([{ name: 'a' } as Wire]), /Tool "a": "function" must be a function/],
  [() => toolbox([(() => 1) as Wire]), /A tool: expected an object with the fields name, /],
  [() => toolbox([[{ name: 'a', function() {} }] as Wire]), /only tools made by tool\(\)/],
  [() => toolbox([{ name: 'a', function() {}, approval: true } as Wire]), /"approval" is not one of the fields/],
  [() => toolbox([], { concurrency: 1 } as Wire), /"concurrency" is not one of the fields/],
  [() => toolbox().addToolCallResults([{ toolCallId: 'c' } as Wire]), /"functionName" of item 0 is not a string/],
  [() => toolbox().runTools({ id: 'c', name: 'a' } as Wire), /takes a list of calls/],
  [() => toolbox([make('a')]).runTool({ id: 'c', name: 'a' } as Wire), /use runTools\(\[call]\)/],
] as const)('misuse %# is refused with its cause', async ([misuse, message]) => {
  await expect(async () => misuse()).rejects.toThrow(message);
});

test('pawl/toolbox loads no Temporal package and no provider SDK', async () => {
  const script = `
    import { createRequire, register } from 'node:module';
    register('data:text/javascript,import { writeSync } from "node:fs"; export const load = (url, context, next) => (writeSync(1, url + "\\\\n"), next(url, context));');
    const { toolbox } = await import('pawl/toolbox');
    console.log((await toolbox([{ name: 'a', function: () => 'It ran.' }]).runTool('a')).result);
    console.log(Object.keys(createRequire(import.meta.url).cache).join('\\n'));`;
  const { stdout } = await launch(process.execPath, ['--input-type=module', '--eval', script]).exited;

  expect(stdout).toMatch(/dist\/toolbox\/toolbox\.js.*It ran\..*\/ajv\//s);
  expect(stdout.match(/.*node_modules\/(@temporalio|@grpc|openai|@anthropic-ai).*/g)).toBeNull();
});
