import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { extractToolCalls, type Provider, toolbox } from '../../src/toolbox/index.js';
import { wholeReply } from '../models/recordings.js';
import { lacks } from '../support/needs.js';
import type { Wire } from '../support/providers/index.js';

const data = process.env.PAWL_TEST_DATA;
const missing = lacks(data, 'Set PAWL_TEST_DATA to a folder that holds recorded provider replies in recorded/.');

const FOLDERS: Record<string, Provider> = {
  'openai-chat': 'openai',
  'openai-responses': 'openai-responses',
  anthropic: 'anthropic',
  compatible: 'generic',
  bedrock: 'bedrock-claude',
  gemini: 'vertex-ai',
};

const recordings = Object.entries(data ? FOLDERS : {}).flatMap(([folder, provider]) =>
  readdirSync(join(data, 'recorded', folder)).flatMap((file) =>
    JSON.parse(readFileSync(join(data, 'recorded', folder, file), 'utf8')).exchanges.map(({ response }, at) => {
      const lines = response.sse?.split(/\r?\n/).filter((line) => line.startsWith('data: {'));
      const events = response.events ?? lines?.map((line) => JSON.parse(line.slice('data: '.length)));
      const isError = response.status !== 200 || Boolean(events?.some((event) => event.error));
      return { name: `${folder}/${file}#${at}`, provider, response, events, isError, given: events ?? response.body };
    }),
  ),
);

const ofType = (parts: Wire[], type: string) => parts.filter((part) => part.type === type);

/** Each call as `[id, name, arguments]`. Where there is an SDK, it is what assembles a stream. */
async function expectedCalls({ provider, response, events }: Wire): Promise<Wire[]> {
  if (provider === 'vertex-ai') {
    const parts = (events ?? [response.body]).flatMap(({ candidates }) => candidates[0].content.parts ?? []);
    return parts.flatMap(({ functionCall: call }) => (call ? [[call.id, call.name, call.args]] : []));
  }
  if (provider === 'bedrock-claude') {
    const uses = events
      ? streamedUses(events)
      : response.body.output.message.content.flatMap((block) => block.toolUse ?? []);
    return uses.map(({ toolUseId, name, input }) => [toolUseId, name, input]);
  }
  const format = { anthropic: 'messages', 'openai-responses': 'responses' }[provider] ?? 'chat';
  const { content, output, choices } = await wholeReply({ format, response } as Wire);
  if (content) return ofType(content, 'tool_use').map(({ id, name, input }) => [id, name, input]);
  if (output)
    return ofType(output, 'function_call').map((call) => [call.call_id, call.name, JSON.parse(call.arguments)]);
  return (choices[0].message.tool_calls ?? []).map(({ id, function: call }) => [
    id,
    call.name,
    JSON.parse(call.arguments),
  ]);
}

function streamedUses(events: Wire[]): Wire[] {
  const deltas = events.flatMap((event) => event.contentBlockDelta ?? []);
  return events.flatMap(({ contentBlockStart: opened }) => {
    if (!opened) return [];
    const pieces = deltas.filter(({ contentBlockIndex }) => contentBlockIndex === opened.contentBlockIndex);
    return { ...opened.start.toolUse, input: JSON.parse(pieces.map(({ delta }) => delta.toolUse.input).join('')) };
  });
}

describe.skipIf(missing)('real responses', () => {
  const replies = recordings.filter(({ isError }) => !isError);

  test.for(replies)('$name gives its calls', async (recording) => {
    const before = JSON.stringify(recording.given);
    const calls = extractToolCalls(recording.given, recording.provider);
    expect(calls).toEqual(
      (await expectedCalls(recording)).map(([id, name, payload]) => ({
        id: id || expect.stringMatching(/^call_\w+$/),
        name,
        type: 'local',
        payload,
        graphApproved: true,
      })),
    );
    expect(new Set(calls.map(({ id }) => id)).size).toBe(calls.length);
    expect(JSON.stringify(recording.given)).toBe(before);
  });

  test('calls were found in every format, whole and streamed', () => {
    const calling = replies.filter(({ given, provider }) => extractToolCalls(given, provider).length > 0);
    const providersOf = (list: Wire[]) => new Set(list.map(({ provider }) => provider));
    expect(providersOf(calling.filter(({ events }) => !events))).toEqual(new Set(Object.values(FOLDERS)));
    expect(providersOf(calling.filter(({ events }) => events))).toEqual(new Set(Object.values(FOLDERS)));
  });

  test.for(recordings.filter(({ isError }) => isError))(
    '$name is refused, as it is an error',
    ({ given, provider }) => {
      expect(() => extractToolCalls(given, provider)).toThrow(expect.objectContaining({ code: 'invalid_argument' }));
    },
  );

  test('no stream passes for complete without its last events', () => {
    const streams = replies.filter(({ events }) => events?.length > 1);
    expect(streams.length).toBeGreaterThan(20);
    for (const { events, provider } of streams) {
      expect(() => extractToolCalls(events.slice(0, 1), provider)).toThrow(/ended before|list of all the events/);
    }
  });

  test('Bedrock’s and Gemini’s whole replies go back as they came, with reasoning and signatures', async () => {
    const whole = replies.filter(
      ({ events, provider }) => !events && ['bedrock-claude', 'vertex-ai'].includes(provider),
    );
    for (const { given, provider } of whole) {
      const box = toolbox();
      box.addUserMessage('Hello');
      box.addToolCallResults(await box.runTools(box.addReply(given, provider)));
      const sent = given.output?.message ?? given.candidates[0].content;
      if (sent.content ?? sent.parts) expect(box.getMessages(provider)[1]).toEqual(sent);
    }
    expect(whole.length).toBeGreaterThan(15);
  });

  test('Bedrock’s streamed reasoning is joined to its signature', () => {
    const { events } = replies.find(({ name }) => name === 'bedrock/bedrock-model-thinking-part-stream.json#0');
    const joined = (field: string) =>
      events.map((event) => event.contentBlockDelta?.delta.reasoningContent?.[field]).join('');
    const box = toolbox();
    box.addReply(events, 'bedrock-claude');
    expect(box.getMessages('bedrock-claude')[1].content).toEqual([
      { reasoningContent: { reasoningText: { text: joined('text'), signature: joined('signature') } } },
      { text: expect.stringMatching(/^Hello/) },
    ]);
  });
});
