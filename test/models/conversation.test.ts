import { describe, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import type { WindowMessage } from '../../src/core/messages.js';
import type { JsonObject } from '../../src/json/values.js';
import { FORMATS, type MockAnswer, type MockReply, startProvider } from '../support/providers/index.js';
import { ask, Conversation, callsIn, lastBody, serve, toolNamesIn, WEATHER } from './harness.js';

const OSLO = { name: 'weather', input: { city: 'Oslo' } };
const LIMA = { name: 'weather', input: { city: 'Lima' } };

describe.each(FORMATS)('%s', (format) => {
  /** Runs two steps, and gives the first reply with the request that carried it back. */
  async function roundTrip(...replies: MockReply[]) {
    const provider = await serve(replies);
    const conversation = new Conversation();
    const reply = await conversation.step(provider.model(format));
    await conversation.step(provider.model(format));
    return { reply, body: lastBody(provider), provider, conversation };
  }

  test('reads text, parallel calls and usage, and sends each result back to its call', async () => {
    const { reply, body } = await roundTrip({
      text: 'Voilà 🌦',
      calls: [OSLO, LIMA],
      usage: { input: 120, output: 30 },
    });
    expect(reply).toMatchObject({ text: 'Voilà 🌦', calls: [OSLO, LIMA], stop: 'done' });
    expect(reply.usage).toEqual({ inputTokens: 120, outputTokens: 30, cacheReadTokens: 0, cacheWriteTokens: 0 });
    expect(callsIn(body)).toMatchObject([
      { ...OSLO, result: 'result for {"city":"Oslo"}' },
      { ...LIMA, result: 'result for {"city":"Lima"}' },
    ]);
    expect(JSON.stringify(body)).toContain('Voilà 🌦');
  });

  test('keeps no second copy of the text or the arguments in the native reply', async () => {
    const { reply } = await roundTrip({ thinking: 'Hmm.', text: 'Looking.', calls: [OSLO] });
    expect(JSON.stringify(reply.native)).toContain('Hmm.');
    expect(JSON.stringify(reply.native)).not.toMatch(/Looking|Oslo/);
  });

  test.each(['', '  '])('takes the arguments %j as an empty object', async (rawArguments) => {
    const { reply, body } = await roundTrip({ calls: [{ name: 'weather', rawArguments }] });
    expect(reply.calls).toEqual([{ name: 'weather', input: {} }]);
    expect(callsIn(body)[0]?.input).toEqual({});
  });

  test.each([
    ['unquoted', '{city: Oslo}'],
    ['cut off', '{"city":"Os'],
    ['an array', '["Oslo"]'],
    ['null', 'null'],
    ['nested without end', `${'{"a":'.repeat(5000)}1${'}'.repeat(5000)}`],
  ])('faults arguments that are %s, and replays the call with valid ones', async (_, rawArguments) => {
    const { reply, body } = await roundTrip({ thinking: 'Hmm.', calls: [{ name: 'weather', rawArguments }, LIMA] });
    expect(reply.calls).toEqual([{ name: 'weather', input: {}, fault: expect.stringContaining('arguments') }, LIMA]);
    expect(callsIn(body).map((call) => call.input)).toEqual([{}, LIMA.input]);
  });

  test("keeps a provider's call id once, and uses Pawl's where it is repeated, empty or unusable", async () => {
    const second = ['call_0', '', '', 'has a space'].map((id, n) => ({ name: 'weather', input: { n }, id }));
    const { provider, conversation } = await roundTrip({ calls: [{ ...OSLO, id: 'call_0' }] }, { calls: second });
    await conversation.step(provider.model(format));
    const calls = callsIn(lastBody(provider));
    expect(calls.map((call) => call.id)).toEqual(['call_0', 'own_3_0', 'own_3_1', 'own_3_2', 'own_3_3']);
    for (const { input, result } of calls) expect(result).toBe(`result for ${JSON.stringify(input)}`);
  });

  test("tells calls apart even if Pawl's own ids repeat", async () => {
    const provider = await serve();
    const exchange = (content: string): WindowMessage[] => [
      { role: 'assistant', content: '', calls: [{ id: 'same', ...OSLO }] },
      { role: 'tool', callId: 'same', name: 'weather', content, isError: false },
    ];
    await ask(provider.model(format), {
      messages: [{ role: 'user', content: 'Hi' }, ...exchange('a'), ...exchange('b')],
    });
    expect(callsIn(lastBody(provider)).map((call) => call.result)).toEqual(['a', 'b']);
  });

  test('maps awkward tool names to the wire and back', async () => {
    const names = ['docs.find', 'docs_find', 'docs/find', '3d:render', 'x'.repeat(90)];
    const provider = await startProvider(({ body }) => ({ calls: toolNamesIn(body).map((name) => ({ name })) }));
    onTestFinished(provider.close);
    const conversation = new Conversation();
    const tools = names.map((name) => ({ ...WEATHER, name }));
    const reply = await conversation.step(provider.model(format), { tools });
    await conversation.step(provider.model(format), { tools });
    expect(reply.calls.map((call) => call.name)).toEqual(names);
    expect(callsIn(lastBody(provider)).map((call) => call.name)).toEqual(toolNamesIn(lastBody(provider)));
  });

  test.each(['multi_tool_use.parallel', ''])('reports the invented name %j, and survives it', async (name) => {
    const { reply, body } = await roundTrip({ calls: [{ name }] });
    expect(reply.calls[0]?.name).toBe(name);
    expect(callsIn(body)).toHaveLength(1);
  });

  test('offers tools whose schemas a provider would refuse as written', async () => {
    const provider = await serve();
    const union = z.discriminatedUnion('by', [
      z.object({ by: z.literal('id'), id: z.int() }),
      z.object({ by: z.literal('tag') }),
    ]);
    const schemas = [
      z.toJSONSchema(union) as JsonObject,
      { $ref: '#/definitions/A', definitions: { A: { properties: { next: { $ref: '#' } } } } },
      { properties: { $filter: { type: 'array' }, far: { $ref: 'other.json' } } },
      {},
    ] as JsonObject[];
    await ask(provider.model(format), {
      tools: schemas.map((schema, n) => ({ name: `t${n}`, description: '', schema })),
    });
    expect(toolNamesIn(lastBody(provider))).toEqual(['t0', 't1', 't2', 't3']);
  });

  test('keeps the tools in a request that forbids their use', async () => {
    const provider = await serve();
    await ask(provider.model(format));
    await ask(provider.model(format), { toolChoice: 'none' });
    expect(provider.requests.map((request) => request.toolChoice)).toEqual(['auto', 'none']);
    expect(lastBody(provider).tools).toEqual(provider.requests[0]?.body.tools);
  });

  test('sends no tool fields when there are no tools', async () => {
    const provider = await serve();
    await ask(provider.model(format), { tools: [], toolChoice: 'none' });
    expect(Object.keys(lastBody(provider)).filter((key) => key.startsWith('tool'))).toEqual([]);
  });

  test.each<MockAnswer>([
    { text: 'Once upon', stop: 'truncated' },
    { calls: [{ name: 'weather', rawArguments: '{"ci' }], stop: 'truncated' },
    { thinking: 'Still thinking', stop: 'truncated' },
    { text: 'I cannot.', stop: 'refused' },
    { stop: 'refused' },
    { thinking: 'Nothing to add.' },
    { text: ' \n' },
    { text: '\n\n', calls: [OSLO] },
    {},
  ])('goes on after the reply %j', async (answer) => {
    const { reply, provider } = await roundTrip(answer);
    expect(reply.stop).toBe(answer.stop ?? 'done');
    expect(reply.text).toBe(answer.text ?? '');
    expect(reply.calls).toHaveLength(answer.calls?.length ?? 0);
    expect(provider.requests.map((request) => request.step)).toEqual([0, 1]);
  });

  test('accepts blank text everywhere, and a conversation that opens and closes with a reply', async () => {
    const provider = await serve();
    const messages: WindowMessage[] = [
      { role: 'assistant', content: '', calls: [] },
      { role: 'user', content: ' ' },
      {
        role: 'assistant',
        content: '\n',
        calls: [
          { id: 'a', ...OSLO },
          { id: 'b', ...LIMA },
        ],
      },
      { role: 'tool', callId: 'a', name: 'weather', content: '', isError: true },
      { role: 'tool', callId: 'b', name: 'weather', content: '\t', isError: false },
      { role: 'assistant', content: 'So.', calls: [] },
    ];
    await ask(provider.model(format), { instructions: ' \n', messages });
    expect(provider.requests[0]?.results).toEqual([format === 'messages' ? '(empty)' : 'Error: (empty)', '(empty)']);
  });

  test('replaces lone surrogates wherever they are', async () => {
    const half = '🌦'.slice(0, 1);
    const provider = await serve([
      { text: half, calls: [{ name: 'weather', rawArguments: '{ "\\ud83c": "\\ud83c" }' }] },
    ]);
    const request = { instructions: half, tools: [{ name: 'weather', description: half, schema: { title: half } }] };
    const conversation = new Conversation();
    await conversation.step(provider.model(format), request);
    conversation.messages.push({ role: 'user', content: `cut ${half}` });
    await conversation.step(provider.model(format), request);
    expect(callsIn(lastBody(provider))[0]?.input).toEqual({ '\ufffd': '\ufffd' });
    expect(provider.requests[1]?.raw).toContain('cut \ufffd');
  });

  test('only appends to its request as the conversation grows, and builds it the same way twice', async () => {
    const provider = await serve(
      [OSLO, LIMA, OSLO].map((call) => ({ thinking: 'Hmm.', calls: [{ ...call, id: 'x' }] })),
    );
    const model = provider.model(format);
    const conversation = new Conversation();
    for (let step = 0; step < 4; step++) await conversation.step(model);
    const sent = provider.requests.map(({ body }) =>
      JSON.stringify(body.input ?? body.messages, (key, value) => (key === 'cache_control' ? undefined : value)).slice(
        0,
        -1,
      ),
    );
    for (const earlier of sent) expect(sent.at(-1)?.startsWith(earlier)).toBe(true);

    await ask(model, { messages: conversation.messages });
    await ask(provider.model(format), { messages: conversation.messages });
    expect(provider.requests.at(-1)?.raw).toBe(provider.requests.at(-2)?.raw);
  });

  test.each(FORMATS)('hands a conversation to another model on %s without its reasoning', async (other) => {
    const provider = await serve([{ thinking: 'Private.', text: 'Looking.', calls: [OSLO] }]);
    const conversation = new Conversation();
    await conversation.step(provider.model(format));
    await conversation.step(provider.model(other, { model: 'another' }));
    expect(provider.requests[1]?.raw).toContain('Looking.');
    expect(provider.requests[1]?.raw).not.toMatch(/Private|signature|"encrypted_content"/);
    expect(callsIn(lastBody(provider))).toMatchObject([{ id: 'own_1_0', ...OSLO }]);

    await conversation.step(provider.model(format));
    expect(provider.requests[2]?.raw).toContain('Private.');
  });

  test('sets aside a native reply whose calls no longer match its message', async () => {
    const provider = await serve([{ calls: [OSLO, LIMA] }]);
    const { native } = await ask(provider.model(format));
    const messages: WindowMessage[] = [
      { role: 'user', content: 'Hello' },
      { role: 'assistant', content: '', calls: [{ id: 'a', ...OSLO }], native },
      { role: 'tool', callId: 'a', name: 'weather', content: 'Rain', isError: false },
    ];
    await ask(provider.model(format), { messages });
    expect(callsIn(lastBody(provider))).toMatchObject([{ ...OSLO, result: 'Rain' }]);
  });
});
