/** Converts OpenAI's chat messages into Pawl's. */
import type { Attachment, JsonObject, Message } from '../../client/index.js';
import { findAttachmentFault } from '../../core/attachments.js';
import type { UserMessage } from '../../core/messages.js';
import { isObject } from '../../json/values.js';
import { preview } from '../../text/fit.js';
import { refuseChangedNumber } from '../body.js';
import { invalid } from '../errors.js';
import { toInputId } from './ids.js';
import type { ChatMessage } from './schema.js';

type MessageOf<Role> = Extract<ChatMessage, { role: Role }>;

export function instructionsOf(messages: ChatMessage[]): string | undefined {
  const given = messages.filter(({ role }) => role === 'system' || role === 'developer');
  return given.map(textOf).join('\n\n') || undefined;
}

/** Results may come in any order. Here each follows its call, in the order of the calls. */
export function toMessages(messages: ChatMessage[]): Message[] {
  const answers = new Set<ChatMessage>();
  return messages.flatMap((message, index): Message[] => {
    if (message.role === 'user') return [toUserMessage(message, index)];
    if (message.role === 'tool' && !answers.has(message))
      throw invalid(`messages[${index}] answers no call of the assistant message before it. Remove it.`);
    if (message.role !== 'assistant') return [];

    const following = resultsAfter(messages, index);
    const pairs = (message.tool_calls ?? []).map(({ id, function: { name, arguments: text } }) => {
      const answer = following.find((each) => each.tool_call_id === id && !answers.has(each));
      if (!answer)
        throw invalid(`Call "${preview(id, 64)}" of messages[${index}] has no result. Add a "tool" message.`);
      answers.add(answer);
      return { call: { id: toInputId(id), name, input: toArguments(text, index) }, content: textOf(answer) };
    });
    return [
      { role: 'assistant', content: textOf(message), calls: pairs.map(({ call }) => call) },
      ...pairs.map(
        ({ call, content }): Message => ({ role: 'tool', callId: call.id, name: call.name, content, isError: false }),
      ),
    ];
  });
}

function resultsAfter(messages: ChatMessage[], index: number): MessageOf<'tool'>[] {
  let end = index + 1;
  while (messages[end]?.role === 'tool') end++;
  return messages.slice(index + 1, end).filter((message) => message.role === 'tool');
}

function textOf(message: ChatMessage): string {
  const content = message.content ?? (message.role === 'assistant' ? message.refusal : undefined);
  if (typeof content === 'string') return content;
  const parts = [...(content ?? [])];
  return parts
    .flatMap((part) => (part.type === 'text' ? part.text : part.type === 'refusal' ? part.refusal : []))
    .join('\n');
}

function toUserMessage(message: MessageOf<'user'>, index: number): UserMessage {
  const attachments = (typeof message.content === 'string' ? [] : message.content).flatMap((part) => {
    if (part.type === 'text') return [];
    if (part.type === 'image_url')
      return toAttachment(index, typeof part.image_url === 'string' ? part.image_url : part.image_url.url);
    return toAttachment(index, part.file.file_data, part.file.filename);
  });
  return { role: 'user', content: textOf(message), ...(attachments.length > 0 && { attachments }) };
}

function toAttachment(index: number, url?: string | null, name?: string | null): Attachment {
  const [head, type = ''] = /^data:([\w/.+-]+)[^,]{0,500};base64,/i.exec(url ?? '') ?? [];
  if (!url || !head) {
    throw invalid(
      `In messages[${index}], an image or file must be a URL of the form "data:image/png;base64,…". ` +
        'The server fetches no links, and has no uploads.',
    );
  }
  // Clients make the type from a file's extension.
  const mediaType = type.toLowerCase().replace('/jpg', '/jpeg');
  const attachment = { mediaType, data: url.slice(head.length), ...(name && { name }) } as Attachment;
  const fault = findAttachmentFault(attachment);
  if (fault === undefined) return attachment;
  throw invalid(`In messages[${index}], ${fault}.`);
}

/** As in a run's own transcript, arguments that a model wrote badly become `{}`. */
function toArguments(given: string | JsonObject | null | undefined, index: number): JsonObject {
  if (typeof given !== 'string') return given ?? {};
  let input: JsonObject;
  try {
    input = JSON.parse(given);
  } catch {
    return {};
  }
  refuseChangedNumber(given, `a call of messages[${index}]`);
  return isObject(input) ? input : {};
}
