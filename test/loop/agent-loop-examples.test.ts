import { afterEach, describe, expect, vi } from 'vitest';
import { agent, define, jsonSchema, tool } from '../../src/index.js';
import { test } from '../support/harness.js';
import { FORMATS } from '../support/providers/index.js';

afterEach(() => vi.unstubAllEnvs());

function useEnv(env) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
}

describe.for(FORMATS)('with the model taken from the environment, on %s', (format) => {
  test('a tool with a handwritten schema is called, counted and in the transcript', async ({ bench }) => {
    const provider = await bench.provider(({ results: [sum] }) =>
      sum ? { text: `The sum is ${sum}.` } : { calls: [{ name: 'add', input: { left: 27, right: 15 } }] },
    );
    useEnv(provider.env(format));
    const integer = { type: 'integer' };
    const add = tool({
      name: 'add',
      description: 'Give the sum of two whole numbers.',
      input: jsonSchema<{ left: number; right: number }>({
        type: 'object',
        properties: { left: integer, right: integer },
        required: ['left', 'right'],
        additionalProperties: false,
      }),
      execute: ({ left, right }) => String(left + right),
    });
    await bench.host(agent({ name: 'sums', instructions: 'Do sums with the tool.', tools: [add] }));

    const run = await bench.pawl.start('sums', { input: 'Add 27 and 15.' });

    const { status, text, summary } = await run.result();
    expect([status, text, summary.toolCalls, summary.steps]).toEqual(['completed', 'The sum is 42.', { add: 1 }, 2]);
    const transcript = await run.transcript();
    const id = transcript[1].calls[0].id;
    expect(transcript).toEqual([
      { role: 'user', content: 'Add 27 and 15.' },
      { role: 'assistant', content: '', calls: [{ id, name: 'add', input: { left: 27, right: 15 } }] },
      { role: 'tool', callId: id, name: 'add', content: '42', isError: false },
      { role: 'assistant', content: 'The sum is 42.', calls: [] },
    ]);
    expect(provider.requests[0].raw).toContain('Do sums with the tool.');
    expect(provider.rejections).toEqual([]);
  });

  test('deps stay hidden, and a denied call counts as a call and as an error', async ({ bench }) => {
    const provider = await bench.provider(({ input, results: [note] }) =>
      note ? { text: note } : { calls: [{ name: 'read_note', input: { name: input } }] },
    );
    useEnv(provider.env(format));
    const { agent, tool } = define<{ deps: { notes: Map<string, string> } }>();
    const readNote = tool({
      name: 'read_note',
      description: 'Give the text of a note.',
      input: jsonSchema<{ name: string }>({
        type: 'object',
        properties: { name: { type: 'string' } },
        required: ['name'],
      }),
      execute: ({ name }, { deps }) => deps.notes.get(name) ?? 'No such note.',
    });
    const notes = agent({
      name: 'notes',
      tools: [readNote],
      beforeTool: ({ input }) => (input.name === 'private' ? 'that note is off limits' : undefined),
    });
    await bench.host(notes, {
      deps: {
        notes: new Map([
          ['public', 'The sky is blue.'],
          ['private', 'A secret.'],
        ]),
      },
    });

    const allowed = await (await bench.pawl.start(notes, { input: 'public' })).result();
    const denied = await (await bench.pawl.start(notes, { input: 'private' })).result();

    expect([allowed.text, allowed.summary.toolCalls, allowed.summary.toolErrors]).toEqual([
      'The sky is blue.',
      { read_note: 1 },
      {},
    ]);
    expect(denied.text).toContain('that note is off limits');
    expect([denied.summary.toolCalls, denied.summary.toolErrors]).toEqual([{ read_note: 1 }, { read_note: 1 }]);
    expect(provider.requests.map(({ raw }) => raw).join()).not.toContain('A secret.');
  });
});
