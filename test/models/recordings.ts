import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BetaMessageStream } from '@anthropic-ai/sdk/lib/BetaMessageStream';
import { ChatCompletionStream } from 'openai/lib/ChatCompletionStream';
import type { Format, MockReply, Wire } from '../support/providers/index.js';
import { fragments, frame } from '../support/providers/rules.js';

export interface Recording {
  /** The file, and the exchange's position in it. */
  name: string;
  format: Format;
  path: string;
  response: { status: number; body?: Wire; sse?: string };
}

const FOLDERS: Record<string, Format> = {
  'openai-responses': 'responses',
  'openai-chat': 'chat',
  compatible: 'chat',
  anthropic: 'messages',
};

export function loadRecordings(root: string): Recording[] {
  return Object.entries(FOLDERS).flatMap(([folder, format]) =>
    readdirSync(join(root, folder)).flatMap((file) => {
      const { exchanges } = JSON.parse(readFileSync(join(root, folder, file), 'utf8'));
      return exchanges.map(({ request, response }: Wire, index: number) => {
        return { name: `${folder}/${file}#${index}`, format, path: request.path, response };
      });
    }),
  );
}

/** A recorded response as a mock's reply. One that was not streamed is cut into the events that would have carried it. */
export function asReply({ format, response: { status, body, sse } }: Recording): MockReply {
  if (status !== 200) return { status, raw: JSON.stringify(body), headers: { 'content-type': 'application/json' } };
  return { raw: sse ?? STREAMS[format](body).map(frame).join('') + (format === 'chat' ? 'data: [DONE]\n\n' : '') };
}

const STREAMS: Record<Format, (body: Wire) => object[]> = {
  responses: (response) => [
    ...response.output.map((item: Wire, output_index: number) => ({
      type: 'response.output_item.done',
      output_index,
      item,
    })),
    { type: `response.${response.status}`, response },
  ],
  chat({ choices: [{ message, finish_reason }], usage }) {
    const { content, tool_calls, ...rest } = message;
    const calls = (tool_calls ?? []).flatMap((call: Wire, index: number) => [
      { ...call, index, function: { name: call.function.name } },
      ...fragments(call.function.arguments).map((piece) => ({ index, function: { arguments: piece } })),
    ]);
    const deltas = [
      rest,
      ...fragments(content ?? '').map((piece) => ({ content: piece })),
      ...calls.map((call: Wire) => ({ tool_calls: [call] })),
    ];
    return [
      ...deltas.map((delta) => ({ choices: [{ delta }] })),
      { choices: [{ finish_reason }] },
      { choices: [], usage },
    ];
  },
  messages: ({ content, stop_reason, usage }) => [
    { type: 'message_start', message: { usage: { ...usage, output_tokens: 1 } } },
    ...content.flatMap(blockEvents),
    { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: usage.output_tokens } },
    { type: 'message_stop' },
  ],
};

function blockEvents(block: Wire, index: number): object[] {
  const streamed = ['text', 'thinking', 'signature'].filter((field) => field in block);
  const deltas: object[] = streamed.map((field) => ({ type: `${field}_delta`, [field]: block[field] }));
  const content_block = { ...block, ...Object.fromEntries(streamed.map((field) => [field, ''])) };
  if (block.input) {
    content_block.input = {};
    deltas.push(
      ...fragments(JSON.stringify(block.input)).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
    );
  }
  return [
    { type: 'content_block_start', index, content_block },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ];
}

/** The whole reply in a recording. The SDKs' own helpers assemble a stream, so no code of Pawl's has a say. */
export async function wholeReply({ format, response: { body, sse } }: Recording): Promise<Wire> {
  if (sse === undefined) return body;
  const lines = sse
    .split('\n')
    .filter((line) => line.startsWith('data: {'))
    .map((line) => line.slice('data: '.length));
  const events = lines.map((line) => JSON.parse(line));
  const stream = new Blob([lines.join('\n')]).stream();
  if (format === 'responses') {
    // The final response encrypts its reasoning afresh, and it is the finished items that must go back.
    const output = events.filter(({ type }) => type === 'response.output_item.done').map(({ item }) => item);
    return { ...events.at(-1).response, output };
  }
  if (format === 'messages') return BetaMessageStream.fromReadableStream(stream).finalMessage();

  const completion = await ChatCompletionStream.fromReadableStream(stream).finalChatCompletion();
  // The helper keeps only the last fragment of a field that it does not know, and the last chunk's usage.
  const joined = (field: string) => events.map(({ choices }) => choices[0]?.delta[field] ?? '').join('') || undefined;
  Object.assign(completion.choices[0]?.message ?? {}, {
    reasoning: joined('reasoning'),
    reasoning_content: joined('reasoning_content'),
  });
  return { ...completion, usage: events.findLast(({ usage }) => usage)?.usage };
}
