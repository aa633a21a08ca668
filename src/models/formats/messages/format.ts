import type { Attachment } from '../../../core/attachments.js';
import { isObject, type JsonObject } from '../../../json/values.js';
import { cacheControl, fingerprint } from '../../caching.js';
import type { ModelMessage, ModelRequest } from '../../model.js';
import { type CallIdRules, EMPTY_TEXT, inOrder, isBlank, toWire, type WireReply } from '../conversation.js';
import { declare, type FormatContext, type RequestContext, type RequestFormat } from '../format.js';
import { type Block, isThinking, type MessagesNative, MessagesReader } from './reader.js';

/** The body fields that a user's `params` may not set. */
export const MESSAGES_PARAMS = [
  'model',
  'system',
  'messages',
  'tools',
  'tool_choice',
  'stream',
  'max_tokens',
  'cache_control',
];

/** Anthropic's Messages API. */
export function messagesFormat(cacheTtl?: string): RequestFormat {
  return {
    writeBody: (request, context) => withThinkingAllowed(writeBody(request, context, cacheTtl)),
    writeTools,
    writeMessages(messages, context) {
      const turns = writeTurns(messages, context);
      // A request must end with the user's turn, but a history that ends with a reply has none yet.
      return messages.at(-1)?.role === 'assistant' && turns.at(-1)?.role === 'user' ? turns.slice(0, -1) : turns;
    },
    reader: (context) => new MessagesReader(context, signedPreamble(context)),
    callIdsIn: (native) => CALL_IDS.idsIn(native as MessagesNative),
    // The message inside a chat completion can hold a list too, and its calls would be missed.
    isWhole: (response) => Array.isArray(response.content) && !('tool_calls' in response),
    isEvent: ({ type }) => type === 'message_start',
    toEvents: ({ content, stop_reason, stop_details }) => [
      ...(content as unknown[]).map((content_block, index) => ({ type: 'content_block_start', index, content_block })),
      { type: 'message_delta', delta: { stop_reason, stop_details } },
      { type: 'message_stop' },
    ],
  };
}

type Turn = { role: 'user' | 'assistant'; content: JsonObject[] };

/** The API requires a limit. Every current model allows this one. */
const DEFAULT_MAX_TOKENS = 32_000;

const CALL_IDS: CallIdRules<MessagesNative> = {
  idsIn: ({ content }) => content.filter((block) => block.type === 'tool_use').map((block) => block.id),
  usable: /^[A-Za-z0-9_-]+$/,
};

function writeBody(request: ModelRequest, context: RequestContext, cacheTtl: string | undefined): JsonObject {
  const [system, tools, turns] = [writeSystem(context), writeTools(context), writeTurns(request.messages, context)];

  // Four breakpoints are allowed. The last writes this request to the cache. The one before it reads the previous
  // request, which a reply with many calls would push beyond the 20 blocks that the cache looks back.
  const lastUserTurns = turns.filter((turn) => turn.role === 'user').slice(-2);
  for (const blocks of [tools, system, ...lastUserTurns.map((turn) => turn.content)]) {
    const last = blocks.at(-1);
    if (last) last.cache_control = cacheControl(cacheTtl);
  }

  return {
    model: context.model,
    max_tokens: context.maxOutputTokens ?? DEFAULT_MAX_TOKENS,
    stream: true,
    ...(tools.length > 0 && { tools }),
    ...(tools.length > 0 && request.toolChoice === 'none' && { tool_choice: { type: 'none' } }),
    ...(system.length > 0 && { system }),
    messages: turns,
    ...context.params,
  };
}

/**
 * With a thinking budget, the reply that opened the tool loop under way must start with thinking. One that another
 * model wrote does not, so the rest of that loop goes without. Adaptive thinking has no such rule.
 */
function withThinkingAllowed(body: JsonObject): JsonObject {
  const { thinking, ...withoutThinking } = body;
  if (!isObject(thinking) || thinking.type !== 'enabled') return body;
  const turns = body.messages as Turn[];
  const asked = turns.findLastIndex(({ role, content }) => role === 'user' && content[0]?.type !== 'tool_result');
  const opening = turns[asked + 1]?.content[0];
  return opening === undefined || isThinking(opening as Block) ? body : withoutThinking;
}

function writeSystem({ instructions }: FormatContext): JsonObject[] {
  return isBlank(instructions) ? [] : [{ type: 'text', text: instructions }];
}

function writeTools({ tools, names }: FormatContext): JsonObject[] {
  return tools.map((tool) => {
    const { heading, schema } = declare(tool, names, 'anthropic');
    return { ...heading, input_schema: schema };
  });
}

/** A hash of the instructions and tools, which thinking is signed together with. Native data records it. */
function signedPreamble(context: FormatContext): string {
  return fingerprint([writeSystem(context), writeTools(context)]);
}

/** Groups messages into turns that alternate, as all the results of one reply must share a user turn. */
function writeTurns(conversation: readonly ModelMessage[], context: FormatContext): Turn[] {
  const preamble = signedPreamble(context);
  const turns: Turn[] = [];
  let replyIsDue = false;

  function append(role: Turn['role'], content: JsonObject[]): void {
    const last = turns.at(-1);
    if (last?.role === role) last.content.push(...content);
    else turns.push({ role, content });
  }

  // A model answers only a user, or resumes a reply that it paused. Anything else would be a prefill, and refused.
  function prompt(): void {
    if (!replyIsDue) append('user', [{ type: 'text', text: EMPTY_TEXT }]);
  }

  for (const message of toWire(conversation, context, CALL_IDS)) {
    if (message.role === 'assistant') {
      prompt();
      append('assistant', renderReply(message, preamble));
    } else if (message.role === 'user') {
      append('user', [...message.attachments.map(toBlock), { type: 'text', text: message.text }]);
    } else {
      const { callId, text, isError } = message;
      append('user', [{ type: 'tool_result', tool_use_id: callId, content: text, ...(isError && { is_error: true }) }]);
    }
    replyIsDue = message.role !== 'assistant' || message.native?.paused === true;
  }
  prompt();
  return turns;
}

function toBlock({ mediaType, data, name }: Attachment): JsonObject {
  const source = { type: 'base64', media_type: mediaType, data };
  return mediaType === 'application/pdf'
    ? { type: 'document', source, ...(name && { title: name }) }
    : { type: 'image', source };
}

function renderReply({ text, calls, native, isMoved }: WireReply<MessagesNative>, preamble: string): JsonObject[] {
  const nextCall = inOrder(calls);
  const outline: Block[] = native?.content ?? [{ type: 'text' }, ...calls.map(() => ({ type: 'tool_use' }))];
  const blocks = outline.flatMap((block): Block[] => {
    // Thinking is signed together with all that came before it, and is refused once any of that has changed.
    if (isThinking(block)) return native?.preamble === preamble && !isMoved ? [block] : [];
    if (block.type === 'text') return isBlank(block.text ?? text) ? [] : [{ text, ...block }];
    return [block.type === 'tool_use' ? { ...block, ...nextCall() } : block];
  });
  // A turn may neither end in thinking nor be empty.
  const end = blocks.findLastIndex((block) => !isThinking(block)) + 1;
  return end > 0 ? blocks.slice(0, end) : [{ type: 'text', text: EMPTY_TEXT }];
}
