import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { PawlError, tool } from '../../src/index.js';
import { extractToolCalls, formatTools, toolbox } from '../../src/toolbox/index.js';
import type { Wire } from '../support/providers/index.js';
import { declared, demandAccepted, PROVIDERS, responseOf } from './providers.js';

const STRING = { type: 'string' };
const object = (properties: Wire, ...required: string[]): Wire => ({ type: 'object', properties, required });
const echo = (name: string, input: Wire = {}) => tool({ name, description: 'Echo.', input, execute: (given) => given });
const hundreds = Array.from({ length: 513 }, (_, n) => echo(`t${n}`, z.object({})));

describe.for(PROVIDERS)('%s', (provider) => {
  test('takes tools, sources and plain declarations, and is sent no blank description', () => {
    const formatted = formatTools([echo('a'), new Set([echo('b')]), { name: 'c', description: ' ' }], provider);
    demandAccepted(provider, formatted);
    const schema = { type: 'object', properties: {} };
    expect(declared(provider, formatted)).toEqual([
      { name: 'a', description: 'Echo.', schema },
      { name: 'b', description: 'Echo.', schema },
      { name: 'c', schema },
    ]);
    expect(formatTools([], provider)).toEqual([]);
  });

  test('calls whose ids are missing or repeated get distinct ones, the same each time', () => {
    const response = responseOf(
      provider,
      ['', '', 'same', 'same'].map((id) => ({ id, name: 'a' })),
    );
    const ids = extractToolCalls(response, provider).map(({ id }) => id);
    expect(new Set(ids).size).toBe(4);
    expect(ids[2]).toBe('same');
    for (const id of ids) expect(id).toMatch(/^[\w-]{1,40}$/);
    expect(
      toolbox([echo('a')])
        .extractToolCalls(response, provider)
        .map(({ id }) => id),
    ).toEqual(ids);
  });

  test('malformed arguments get an error result and never run, while empty ones are {}', async () => {
    const run = vi.fn(() => 'ran');
    const box = toolbox([{ name: 'a', function: run }]);
    const texts = ['{city: Oslo}', '[1]', `${'{"a":'.repeat(70)}1${'}'.repeat(70)}`, ''];
    const calls = extractToolCalls(
      responseOf(
        provider,
        texts.map((rawArguments) => ({ name: 'a', rawArguments })),
      ),
      provider,
    );
    expect((await box.runTools(calls)).map(({ isSuccess, result }) => [isSuccess, result])).toEqual([
      [false, expect.stringContaining('not valid JSON')],
      [false, expect.stringContaining('must be a JSON object')],
      [false, expect.stringContaining('levels deep')],
      [true, 'ran'],
    ]);
    expect(run).toHaveBeenCalledExactlyOnceWith({}, expect.anything());
  });

  test.for(['truncated', 'refused'] as const)('no call of a %s reply runs', async (stop) => {
    const run = vi.fn();
    const calls = extractToolCalls(responseOf(provider, [{ name: 'a' }], stop), provider);
    expect(await toolbox([{ name: 'a', function: run }]).runTools(calls)).toMatchObject([
      { isSuccess: false, result: `This call did not run, because the reply was ${stop}.` },
    ]);
    expect(run).not.toHaveBeenCalled();
  });

  test('a response in another format is refused, with the provider to use', () => {
    const isChat = (name) => 'choices' in responseOf(name, []);
    for (const other of PROVIDERS.filter((name) => name !== provider && !(isChat(name) && isChat(provider)))) {
      expect(() => extractToolCalls(responseOf(other, [{ name: 'a' }]), provider)).toThrow(
        new RegExp(`cannot be read as "${provider}".*Use .*"${other}"`),
      );
    }
  });

  test('a conversation with every kind of bad call is still one that each provider accepts', async () => {
    const box = toolbox([echo('docs.find', object({ 'ids[]': STRING }))]);
    const [{ name }] = declared(provider, box.getTools(provider));
    box.addUserMessage('Hello');
    for (const value of ['first', 'second']) {
      const calls = [
        { id: 'call_0', name, input: { 'ids[]': value } },
        { id: 'call_0', name, rawArguments: '{broken' },
        { id: '', name: 'no such tool' },
      ];
      const results = await box.runTools(box.addReply(responseOf(provider, calls), provider));
      box.addToolCallResults(results.toReversed());
    }
    box.addToolCallResults([{ toolCallId: 'by hand', functionName: 'docs.find', isSuccess: false, result: ' \ud800' }]);
    box.addUserMessage('');

    for (const reader of PROVIDERS) {
      const messages = box.getMessages(reader);
      demandAccepted(reader, box.getTools(reader), messages);
      expect(JSON.stringify(messages)).toMatch(/first.*not valid JSON.*no tool named.*second.*not valid JSON.*\ufffd/);
      expect(JSON.stringify(messages)).not.toContain('{broken"');
    }
  });
});

test('a provider is given no more tools than it takes', () => {
  const most = (provider) =>
    [513, 512, 129, 128].find((count) => {
      try {
        return formatTools(hundreds.slice(0, count), provider);
      } catch (error) {
        expect(error.message).toMatch(new RegExp(`There are ${count} tools, and "${provider}" takes`));
        return false;
      }
    });
  expect(PROVIDERS.map(most)).toEqual([128, 128, 513, 128, 513, 512, 128, 128]);
});

test('changing what was formatted changes nothing else', () => {
  const tools = [echo('a', object({ q: STRING }))];
  formatTools(tools, 'anthropic')[0].input_schema.properties.q = 'spoilt';
  expect(formatTools(tools, 'anthropic')[0].input_schema.properties).toEqual({ q: STRING });
});

test.for([
  [() => formatTools([], 'gpt' as Wire), /no provider "gpt". Use one of: openai, openai-responses, /],
  [() => formatTools([], 'constructor' as Wire), /no provider "constructor"/],
  [() => extractToolCalls({}, undefined), /Name the provider/],
  [() => formatTools([{ name: 'a' }, echo('a')], 'openai'), /Two tools are named "a"/],
  [() => formatTools({ name: 'a' } as Wire, 'openai'), /as a list/],
  [() => formatTools([{ name: 'a', input_schema: {} } as Wire], 'openai'), /Tool "a": "input_schema" is not one of/],
  [() => extractToolCalls(Promise.resolve({}), 'openai'), /Pass the whole response, awaited/],
  [() => extractToolCalls({ choices: [{ delta: {} }] }, 'openai'), /list of all the events/],
  [() => extractToolCalls([{ choices: [{ delta: {} }] }], 'openai'), /stream ended before/],
  [() => extractToolCalls({ error: { message: 'Slow down.' } }, 'openai'), /reports an error: Slow down/],
  [() => extractToolCalls({ output: [], status: 'queued' }, 'openai-responses'), /ended as "queued"/],
  [() => extractToolCalls({ content: [], stop_reason: 'schema_enforcement_failed' }, 'anthropic'), /request again/],
  [
    () => extractToolCalls({ output: { message: {} }, stopReason: 'malformed_tool_use' }, 'bedrock-claude'),
    /request again/,
  ],
  [() => extractToolCalls({ candidates: [{ finishReason: 'MALFORMED_FUNCTION_CALL' }] }, 'vertex-ai'), /request again/],
] as const)('misuse %# is refused with its cause', ([misuse, message]) => {
  expect(misuse).toThrow(message);
});

test('a prompt that Gemini blocked has no calls', () => {
  expect(extractToolCalls({ promptFeedback: { blockReason: 'SAFETY' } }, 'vertex-ai')).toEqual([]);
});

test('what OpenAI’s SDK adds to a parsed response does not go back', () => {
  const part = { type: 'output_text', text: 'Hi.' };
  const call = { type: 'function_call', call_id: 'c', name: 'a', arguments: '{}' };
  const output = [
    { type: 'message', content: [{ ...part, parsed: null }] },
    { ...call, parsed_arguments: null },
  ];
  const box = toolbox();
  box.addReply({ output }, 'openai-responses');
  box.addToolCallResults([{ toolCallId: 'c', functionName: 'a', isSuccess: true, result: 'Done.' }]);
  expect(box.getMessages('openai-responses').slice(0, 2)).toEqual([{ type: 'message', content: [part] }, call]);
});

test('Anthropic’s thinking goes back until the tools change, and a history may end with a reply', () => {
  const thinking = { type: 'thinking', thinking: 'Hm.', signature: 'signed' };
  const text = { type: 'text', text: 'Hi.' };
  const box = toolbox();
  box.addUserMessage('Hello');
  box.addReply({ content: [thinking, text], stop_reason: 'end_turn' }, 'anthropic');
  expect(box.getMessages('anthropic').slice(1)).toEqual([{ role: 'assistant', content: [thinking, text] }]);
  box.addLocalTools([echo('a')]);
  expect(box.getMessages('anthropic').slice(1)).toEqual([{ role: 'assistant', content: [text] }]);
});

describe.for(PROVIDERS)('for %s, at random', (provider) => {
  const RUNS = { seed: 1, numRuns: 12 };
  const toolName = fc
    .tuple(fc.constantFrom('', 'x'.repeat(60), 'x'.repeat(120)), fc.stringMatching(/^[a1_.:/-]{1,4}$/))
    .map((parts) => parts.join(''));
  const key = fc.constantFrom('a', 'a_b', 'a-b', 'a b', 'año', '1st', '$filter', 'ids[]', 'type', 'y'.repeat(70));

  /** A schema, with a function that writes a value that fits it, given the names that the model was told. */
  const { fields } = fc.letrec<Record<string, { schema: Wire; write(told?: Wire): Wire }>>((tie) => ({
    leaf: fc
      .constantFrom<[Wire, Wire]>(
        [STRING, 'x'],
        [{ type: 'float', exclusiveMinimum: 0 }, 1.5],
        [{ type: ['integer', 'null'], enum: [1, null] }, null],
        [{ const: 'c' }, 'c'],
        [{ oneOf: [STRING, { type: 'bool' }] }, true],
        [{ type: 'any' }, { 'free key': 1 }],
        [{ type: 'tuple' }, [1, 'x']],
        [{ $ref: '#/$defs/Word' }, 'word'],
      )
      .map(([schema, value]) => ({ schema, write: () => value })),
    list: tie('value').map(({ schema, write }) => ({
      schema: { type: 'array', items: schema },
      write: (told) => [write(told?.items)],
    })),
    fields: fc
      .uniqueArray(fc.tuple(key, tie('value')), { selector: ([name]) => name, maxLength: 4 })
      .map((entries) => ({
        schema: {
          ...object(
            Object.fromEntries(entries.map(([name, { schema }]) => [name, schema])),
            ...entries.map(([name]) => name),
          ),
          additionalProperties: false,
        },
        write: (told) =>
          Object.fromEntries(
            entries.map(([name, { write }], at) => {
              const toldName = told?.required[at] ?? name;
              return [toldName, write(told?.properties[toldName])];
            }),
          ),
      })),
    value: fc.oneof({ maxDepth: 2 }, tie('leaf'), tie('list'), tie('fields')),
  }));

  test('any schema is accepted, and arguments written to it reach the tool under its own names', async () => {
    const property = fc.asyncProperty(toolName, fields, async (name, { schema, write }) => {
      const box = toolbox([echo(name, { ...schema, $defs: { Word: STRING } })]);
      const formatted = box.getTools(provider);
      demandAccepted(provider, formatted);
      const [told] = declared(provider, formatted);
      const response = responseOf(provider, [{ name: told.name, input: write(told.schema) }]);
      expect(box.extractToolCalls(response, provider).map((call) => [call.name, call.payload])).toEqual([
        [name, write()],
      ]);
      expect(await box.runTools(extractToolCalls(response, provider))).toMatchObject([
        { functionName: name, isSuccess: true, result: JSON.stringify(write()) },
      ]);
    });
    await fc.assert(property, RUNS);
  });

  test('any set of names is accepted, and each maps back', () => {
    const property = fc.property(fc.uniqueArray(toolName, { minLength: 1, maxLength: 30 }), (names) => {
      const tools = names.map((name) => ({ ...hundreds[0], name }));
      const formatted = formatTools(tools, provider);
      demandAccepted(provider, formatted);
      const calls = extractToolCalls(responseOf(provider, declared(provider, formatted)), provider, tools);
      expect(calls.map(({ name }) => name)).toEqual(names);
    });
    fc.assert(property, RUNS);
  });

  test('a damaged response gives sound calls or a PawlError', () => {
    const sound = JSON.stringify(responseOf(provider, [{ name: 'a', input: { q: 1 } }, { name: 'b' }]));
    const property = fc.property(fc.nat(25), fc.jsonValue({ maxDepth: 2 }), (place, junk) => {
      let seen = 0;
      const damaged = JSON.parse(sound, (_, value) => (seen++ === place ? junk : value));
      let calls: Wire[];
      try {
        calls = extractToolCalls(damaged, provider);
      } catch (error) {
        return error instanceof PawlError;
      }
      return calls.every(
        ({ id, name, payload }) => id.length > 0 && typeof name === 'string' && payload.constructor === Object,
      );
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  });
});

const legacy = { function_call: { name: 'a', arguments: '{}' } };

test.for([
  ['openai', { choices: [{ message: legacy, finish_reason: 'function_call' }] }, /legacy "function_call"/],
  ['openai', [{ choices: [{ delta: legacy, finish_reason: 'function_call' }] }], /legacy "function_call"/],
  ['generic', { choices: [{ message: { toolCalls: [{ function: { name: 'a' } }] } }] }, /"toolCalls"/],
  ['vertex-ai', { candidates: [{ content: { parts: [{ function_call: { name: 'a' } }] } }] }, /snake case/],
  ['vertex-ai', [{ candidates: [{ finish_reason: 'MALFORMED_FUNCTION_CALL' }] }], /snake case/],
] as const)('calls that %s would not see are an error, not an empty list: %#', ([provider, response, cause]) => {
  expect(() => extractToolCalls(response, provider)).toThrow(cause);
});

test.for(PROVIDERS)('a declaration in OpenAI’s wrapper is formatted for %s as a bare one is', (provider) => {
  const bare = { name: 'find', description: 'Find.', parameters: object({ q: STRING }, 'q') };
  const wrapped = { type: 'function', function: { ...bare, strict: false } } as const;
  expect(formatTools([wrapped], provider)).toEqual(formatTools([bare], provider));
});
