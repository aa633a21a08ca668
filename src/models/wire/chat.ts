import type { Attachment } from '../../core/attachments.js';
import type { JsonObject } from '../../core/json.js';
import type { ToolSpec } from '../../core/messages.js';
import type { ModelRequest } from '../model.js';
import type { ToolNames } from '../tool-names.js';
import { writeArguments } from './arguments.js';
import { type ChatNative, ChatReader } from './chat-reader.js';
import {
  type CallIdRules,
  EMPTY_TEXT,
  isBlank,
  labelled,
  toDataUrl,
  toPdfName,
  toWire,
  type WireMessage,
  type WireReply,
} from './conversation.js';
import type { Addressee, Format, Target } from './format.js';
import { withOwnParameters, withWireParameters } from './parameters.js';
import { declare } from './tools.js';

/** OpenAI's Chat Completions, which is also what most compatible servers speak. */
export const chat: Format = {
  name: 'chat',
  ownedParams: [
    ...['model', 'messages', 'tools', 'tool_choice', 'functions', 'function_call'],
    ...['stream', 'stream_options', 'n', 'max_tokens', 'max_completion_tokens'],
  ],
  begin: (request, target) => ({
    body: buildBody(request, target),
    reader: chatReader(target, request.tools, vendorOf(target)),
  }),
};

export const CALL_IDS: CallIdRules<ChatNative> = {
  idsIn: (native) => native.tool_calls?.map((call) => call.id) ?? [],
  usable: /^[!-~]{1,40}$/,
};

/** Gemini 3 refuses a call that it did not sign, unless it carries this value. */
export const NO_SIGNATURE = 'skip_thought_signature_validator';

export type Vendor = 'openai' | 'gemini' | 'deepseek' | 'other';

/** The model's name counts as well as the host, because a proxy passes on its upstream's rules. */
function vendorOf({ model, host }: Target): Vendor {
  if (/^(models\/|google\/)?gemini-/.test(model)) return 'gemini';
  if (model.startsWith('deepseek-') || host.endsWith('.deepseek.com')) return 'deepseek';
  return /^(o|gpt-)\d/.test(model) || /\.(openai|azure)\.com$/.test(host) ? 'openai' : 'other';
}

/** From GPT-5.4 on, this API refuses tools unless reasoning is off, even reasoning that nobody asked for. */
function refusesToolsWhileReasoning(model: string): boolean {
  const [, major = 0, minor = 0] = /^gpt-(\d)(?:\.(\d+))?(?!\d)/.exec(model) ?? [];
  return Number(major) > 5 || (Number(major) === 5 && Number(minor) >= 4);
}

function buildBody(request: ModelRequest, target: Target): JsonObject {
  const vendor = vendorOf(target);
  const messages = chatMessages(request, target, vendor);
  if (!isBlank(request.instructions)) messages.unshift({ role: 'system', content: request.instructions });
  const body: JsonObject = { model: target.model, messages, stream: true, stream_options: { include_usage: true } };
  if (target.maxOutputTokens !== undefined) {
    // OpenAI's reasoning models refuse the older name, and Ollama knows no other.
    body[vendor === 'openai' ? 'max_completion_tokens' : 'max_tokens'] = target.maxOutputTokens;
  }
  if (request.tools.length === 0) return body;

  body.tools = request.tools.map((tool) => chatTool(tool, target.names, vendor));
  if (request.toolChoice === 'none') body.tool_choice = 'none';
  if (refusesToolsWhileReasoning(target.model)) body.reasoning_effort = 'none';
  return body;
}

export function chatTool(tool: ToolSpec, names: ToolNames, vendor: Vendor): JsonObject {
  const { heading, schema } = declare(tool, names, vendor === 'gemini' ? 'gemini' : 'openai');
  return { type: 'function', function: { ...heading, parameters: schema, strict: false } };
}

export function chatReader(target: Addressee, tools: readonly ToolSpec[], vendor: Vendor): ChatReader {
  return new ChatReader(target, (call) => (vendor === 'gemini' ? withOwnParameters(call, tools) : call));
}

export function chatMessages(
  { messages, tools }: { messages: ModelRequest['messages']; tools: readonly ToolSpec[] },
  target: Addressee,
  vendor: Vendor,
): JsonObject[] {
  const fitted = vendor === 'gemini' ? withWireParameters(messages, tools, target.author) : messages;
  return toWire(fitted, target, CALL_IDS).map((message) => render(message, vendor));
}

function render(message: WireMessage<ChatNative>, vendor: Vendor): JsonObject {
  switch (message.role) {
    case 'user': {
      const { text, attachments } = message;
      return {
        role: 'user',
        content: attachments.length > 0 ? [...attachments.map(toPart), { type: 'text', text }] : text,
      };
    }
    case 'tool':
      return { role: 'tool', tool_call_id: message.callId, content: labelled(message) };
    case 'assistant':
      return renderReply(message, vendor);
  }
}

function toPart(file: Attachment): JsonObject {
  return file.mediaType === 'application/pdf'
    ? { type: 'file', file: { filename: toPdfName(file), file_data: toDataUrl(file) } }
    : { type: 'image_url', image_url: { url: toDataUrl(file) } };
}

function renderReply({ text, calls, native }: WireReply<ChatNative>, vendor: Vendor): JsonObject {
  if (calls.length === 0) return { role: 'assistant', content: isBlank(text) ? EMPTY_TEXT : text, ...native };
  return {
    role: 'assistant',
    content: isBlank(text) ? null : text,
    // DeepSeek wants this field beside every call, even one that it did not write.
    ...(vendor === 'deepseek' && { reasoning_content: '' }),
    ...native,
    tool_calls: calls.map(({ id, name, input }, index) => {
      const { arguments: kept, ...extras } = native?.tool_calls?.[index] ?? {};
      return {
        ...(vendor === 'gemini' &&
          index === 0 &&
          !native && { extra_content: { google: { thought_signature: NO_SIGNATURE } } }),
        ...extras,
        id,
        type: 'function',
        function: { name, arguments: kept ?? writeArguments(input) },
      };
    }),
  };
}
