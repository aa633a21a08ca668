import type { Attachment } from '../../core/attachments.js';
import type { ToolSpec, WindowMessage } from '../../core/messages.js';
import type { JsonObject } from '../../json/values.js';
import { cacheFields } from '../caching.js';
import { NO_QUIRKS, type Quirks } from '../dialects.js';
import type { ModelRequest } from '../model.js';
import type { ToolNames } from '../tool-names.js';
import { writeArguments } from './arguments.js';
import {
  type CallIdRules,
  EMPTY_TEXT,
  inOrder,
  isBlank,
  labelled,
  prompted,
  toDataUrl,
  toPdfName,
  toWire,
  type WireMessage,
  type WireReply,
} from './conversation.js';
import type { Addressee, Format, Tailoring, Target } from './format.js';
import { type Item, ResponsesReader } from './responses-reader.js';
import { declare } from './tools.js';

/** The body fields that a user's `params` may not set. */
export const RESPONSES_PARAMS = [
  ...['model', 'instructions', 'input', 'tools', 'tool_choice', 'stream', 'max_output_tokens'],
  ...['store', 'include', 'previous_response_id', 'conversation', 'background'],
];

/** OpenAI's Responses API, used statelessly: Temporal holds the conversation, so OpenAI is asked to store nothing. */
export function responses(tailoring: Tailoring): Format {
  return {
    name: 'responses',
    begin(request: ModelRequest, target: Target): ReturnType<Format['begin']> {
      const maxOutputTokens = target.maxOutputTokens && Math.max(target.maxOutputTokens, MIN_OUTPUT_TOKENS);
      const fitted = { ...target, maxOutputTokens };
      return { body: buildBody(request, fitted, tailoring), reader: new ResponsesReader(fitted) };
    },
  };
}

const MIN_OUTPUT_TOKENS = 16;

export const CALL_IDS: CallIdRules<Item[]> = {
  idsIn: (items) => items.filter((item) => item.type === 'function_call').map((item) => item.call_id),
  usable: /^[!-~]{1,64}$/,
};

function buildBody(request: ModelRequest, target: Target, { quirks, cacheTtl }: Tailoring): JsonObject {
  const body: JsonObject = {
    model: target.model,
    input: responsesInput(prompted(request.messages, quirks), target, quirks),
    stream: true,
    store: false,
    include: ['reasoning.encrypted_content'],
    ...cacheFields(request, quirks.caching, cacheTtl),
  };
  if (!isBlank(request.instructions)) body.instructions = request.instructions;
  if (target.maxOutputTokens !== undefined) body.max_output_tokens = target.maxOutputTokens;
  if (request.tools.length === 0) return body;

  body.tools = request.tools.map((tool) => responsesTool(tool, target.names, quirks));
  if (request.toolChoice === 'none') body.tool_choice = 'none';
  return body;
}

export function responsesTool(tool: ToolSpec, names: ToolNames, { schemas }: Quirks = NO_QUIRKS): JsonObject {
  // Google does not serve this format, so a gateway is translating it, and Gemini's names for parameters are its job.
  const { heading, schema } = declare(tool, names, schemas === 'gemini' ? 'openai' : schemas);
  // Left unsaid, strict mode is attempted, and it makes the model fill in every optional argument.
  return { type: 'function', ...heading, parameters: schema, strict: false };
}

export function responsesInput(messages: readonly WindowMessage[], target: Addressee, quirks?: Quirks): JsonObject[] {
  return toWire(messages, target, CALL_IDS, quirks).flatMap(render);
}

function render(message: WireMessage<Item[]>): JsonObject[] {
  switch (message.role) {
    case 'user': {
      const { text, attachments } = message;
      const content = attachments.length > 0 ? [...attachments.map(toPart), { type: 'input_text', text }] : text;
      return [{ type: 'message', role: 'user', content }];
    }
    case 'tool':
      return [{ type: 'function_call_output', call_id: message.callId, output: labelled(message) }];
    case 'assistant':
      return renderReply(message);
  }
}

function toPart(file: Attachment): JsonObject {
  return file.mediaType === 'application/pdf'
    ? { type: 'input_file', filename: toPdfName(file), file_data: toDataUrl(file) }
    : { type: 'input_image', image_url: toDataUrl(file), detail: 'auto' };
}

function renderReply(reply: WireReply<Item[]>): JsonObject[] {
  const nextCall = inOrder(reply.calls);
  const text = reply.native?.length || !isBlank(reply.text) ? reply.text : EMPTY_TEXT;
  return (reply.native?.length ? reply.native : outline(reply)).map((item): JsonObject => {
    if (item.type === 'function_call') {
      const { id, name, input } = nextCall();
      return { ...item, call_id: id, name, arguments: item.arguments ?? writeArguments(input) };
    }
    if (item.type !== 'message' || !item.content) return item;
    return { ...item, content: item.content.map((part) => (part.type === 'output_text' ? { text, ...part } : part)) };
  });
}

/** The items that a reply would have had, for one that the target did not write. */
function outline({ text, calls }: WireReply<Item[]>): Item[] {
  const items = calls.map((): Item => ({ type: 'function_call' }));
  if (isBlank(text) && calls.length > 0) return items;
  return [{ type: 'message', role: 'assistant', content: [{ type: 'output_text', annotations: [] }] }, ...items];
}
