import type { Attachment } from '../../core/attachments.js';
import type { ToolSpec, WindowMessage } from '../../core/messages.js';
import { isObject, type JsonObject } from '../../json/values.js';
import { cacheControl, fingerprint } from '../caching.js';
import type { ModelRequest } from '../model.js';
import type { ToolNames } from '../tool-names.js';
import { type CallIdRules, EMPTY_TEXT, inOrder, isBlank, toWire, type WireReply } from './conversation.js';
import type { Addressee, Format, Target } from './format.js';
import { type Block, isThinking, type MessagesNative, MessagesReader } from './messages-reader.js';
import { declare } from './tools.js';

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
export function messages(cacheTtl: string | undefined): Format {
  return { name: 'messages', begin: (request, target) => begin(request, target, cacheTtl), reconcile };
}

type Turn = { role: 'user' | 'assistant'; content: JsonObject[] };

/** The API requires a limit. Every current model allows this one. */
const DEFAULT_MAX_TOKENS = 32_000;

export const CALL_IDS: CallIdRules<MessagesNative> = {
  idsIn: ({ content }) => content.filter((block) => block.type === 'tool_use').map((block) => block.id),
  usable: /^[A-Za-z0-9_-]+$/,
};

function begin(request: ModelRequest, target: Target, cacheTtl: string | undefined): ReturnType<Format['begin']> {
  const system: JsonObject[] = isBlank(request.instructions) ? [] : [{ type: 'text', text: request.instructions }];
  const tools = request.tools.map((tool) => messagesTool(tool, target.names));
  const preamble = fingerprint([system, tools]);
  const turns = messagesTurns(request.messages, target, preamble);

  // Four breakpoints are allowed. The last writes this request to the cache. The one before it reads the previous
  // request, which a reply with many calls would push beyond the 20 blocks that the cache looks back.
  const lastUserTurns = turns.filter((turn) => turn.role === 'user').slice(-2);
  for (const blocks of [tools, system, ...lastUserTurns.map((turn) => turn.content)]) {
    const last = blocks.at(-1);
    if (last) last.cache_control = cacheControl(cacheTtl);
  }

  const body: JsonObject = {
    model: target.model,
    max_tokens: target.maxOutputTokens ?? DEFAULT_MAX_TOKENS,
    stream: true,
    ...(tools.length > 0 && { tools }),
    ...(tools.length > 0 && request.toolChoice === 'none' && { tool_choice: { type: 'none' } }),
    ...(system.length > 0 && { system }),
    messages: turns,
  };
  return { body, reader: new MessagesReader(target, preamble) };
}

/**
 * With a thinking budget, the reply that opened the tool loop under way must start with thinking. One that another
 * model wrote does not, so the rest of that loop goes without. Adaptive thinking has no such rule.
 */
function reconcile(body: JsonObject): JsonObject {
  const { thinking, ...withoutThinking } = body;
  if (!isObject(thinking) || thinking.type !== 'enabled') return body;
  const turns = body.messages as Turn[];
  const asked = turns.findLastIndex(({ role, content }) => role === 'user' && content[0]?.type !== 'tool_result');
  const opening = turns[asked + 1]?.content[0];
  return opening === undefined || isThinking(opening as Block) ? body : withoutThinking;
}

export function messagesTool(tool: ToolSpec, names: ToolNames): JsonObject {
  const { heading, schema } = declare(tool, names, 'anthropic');
  return { ...heading, input_schema: schema };
}

/** Groups messages into turns that alternate, as all the results of one reply must share a user turn. */
export function messagesTurns(conversation: readonly WindowMessage[], target: Addressee, preamble: string): Turn[] {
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

  for (const message of toWire(conversation, target, CALL_IDS)) {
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
