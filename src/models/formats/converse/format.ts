import { asList, asNode } from '../../../json/schema.js';
import { isObject, type JsonObject } from '../../../json/values.js';
import { type CallIdRules, EMPTY_TEXT, inOrder, isBlank, toWire, type WireMessage } from '../conversation.js';
import { declare, type Format } from '../format.js';
import { type Block, ConverseReader } from './reader.js';

const CALL_IDS: CallIdRules<Block[]> = {
  idsIn: (blocks) => blocks.filter((block) => block.toolUse).map((block) => block.toolUse?.toolUseId),
  usable: /^[\w.:-]{1,64}$/,
};

/** Amazon Bedrock's Converse API, with the schemas that Claude takes. */
export const converseFormat: Format = {
  writeTools: ({ tools, names }) =>
    tools.map((tool) => {
      const { heading, schema } = declare(tool, names, 'anthropic');
      return { toolSpec: { ...heading, inputSchema: { json: schema } } };
    }),
  isWhole: ({ output }) => isObject(output) && isObject(output.message),
  isEvent: (event) => 'messageStart' in event,
  toEvents: ({ output, stopReason }) => [
    ...asList(asNode(asNode(output as JsonObject).message).content).map((start, contentBlockIndex) => ({
      contentBlockStart: { contentBlockIndex, start },
    })),
    { messageStop: { stopReason } },
  ],
  reader: (context) => new ConverseReader(context),
  callIdsIn: (native) => CALL_IDS.idsIn(native as Block[]),
  writeMessages: (messages, context) => toTurns(toWire(messages, context, CALL_IDS)),
};

/** Roles must alternate, and the user must begin. */
function toTurns(conversation: WireMessage<Block[]>[]): JsonObject[] {
  const turns: { role: string; content: JsonObject[] }[] = [];
  if (conversation[0]?.role === 'assistant') turns.push({ role: 'user', content: [{ text: EMPTY_TEXT }] });
  for (const message of conversation) {
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    const last = turns.at(-1);
    if (last?.role === role) last.content.push(...render(message));
    else turns.push({ role, content: render(message) });
  }
  return turns;
}

function render(message: WireMessage<Block[]>): JsonObject[] {
  if (message.role === 'user') return [{ text: message.text }];
  if (message.role === 'tool') {
    const { callId, text, isError } = message;
    return [{ toolResult: { toolUseId: callId, content: [{ text }], ...(isError && { status: 'error' }) } }];
  }
  const nextCall = inOrder(message.calls);
  const outline: Block[] = message.native ?? [{ text: message.text }, ...message.calls.map(() => ({ toolUse: {} }))];
  const blocks = outline.flatMap((block): JsonObject[] => {
    if (!block.toolUse) return block.text !== undefined && isBlank(block.text) ? [] : [block as JsonObject];
    const { id, name, input } = nextCall();
    return [{ toolUse: { toolUseId: id, name, input } }];
  });
  return blocks.length > 0 ? blocks : [{ text: EMPTY_TEXT }];
}
