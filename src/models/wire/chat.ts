import type { Attachment } from '../../core/attachments.js';
import type { ToolSpec } from '../../core/messages.js';
import type { JsonObject } from '../../json/values.js';
import { cacheControl, cacheFields, preambleOf } from '../caching.js';
import type { Quirks } from '../dialects.js';
import { Failure } from '../http/failure.js';
import type { ModelRequest } from '../model.js';
import type { ToolNames } from '../tool-names.js';
import { writeArguments } from './arguments.js';
import { type ChatNative, ChatReader } from './chat-reader.js';
import {
  type CallIdRules,
  EMPTY_TEXT,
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
import { withOwnParameters, withWireParameters } from './parameters.js';
import { declare } from './tools.js';

/** The body fields that a user's `params` may not set. */
export const CHAT_PARAMS = [
  ...['model', 'messages', 'tools', 'tool_choice', 'functions', 'function_call'],
  ...['stream', 'stream_options', 'n', 'max_tokens', 'max_completion_tokens'],
];

/** OpenAI's Chat Completions, which is also what most compatible servers speak. */
export function chat(tailoring: Tailoring): Format {
  const { quirks } = tailoring;
  return {
    name: 'chat',
    begin(request: ModelRequest, addressed: Target): ReturnType<Format['begin']> {
      // With other instructions or tools the model counts as another author, and so is not sent its bound reasoning.
      const author = quirks.reasoning === 'bound' ? `${addressed.author}~${preambleOf(request)}` : addressed.author;
      const target = { ...addressed, author };
      return { body: buildBody(request, target, tailoring), reader: chatReader(target, request.tools, quirks) };
    },
    reconcile: (body) => withToolsAllowed(body, quirks),
  };
}

export const CALL_IDS: CallIdRules<ChatNative> = {
  idsIn: (native) => native.tool_calls?.map((call) => call.id) ?? [],
  usable: /^[!-~]{1,40}$/,
};

/** Gemini 3 refuses a call that it did not sign, unless it carries this value. */
export const NO_SIGNATURE = 'skip_thought_signature_validator';

function buildBody(request: ModelRequest, target: Target, { quirks, cacheTtl }: Tailoring): JsonObject {
  const { instructions: text, tools } = request;
  const messages = chatMessages({ messages: prompted(request.messages, quirks), tools }, target, quirks);
  if (!isBlank(text)) {
    // A mark here lets the agent's other runs read its tools and instructions from the cache.
    const content =
      quirks.caching === 'marked' ? [{ type: 'text', text, cache_control: cacheControl(cacheTtl) }] : text;
    messages.unshift({ role: 'system', content });
  }
  const body: JsonObject = {
    model: target.model,
    messages,
    stream: true,
    ...(quirks.takesStreamOptions && { stream_options: { include_usage: true } }),
    ...cacheFields(request, quirks.caching, cacheTtl),
  };
  if (target.maxOutputTokens !== undefined) body[quirks.outputLimitField] = target.maxOutputTokens;
  if (tools.length === 0) return body;

  body.tools = tools.map((tool) => chatTool(tool, target.names, quirks));
  if (request.toolChoice === 'none') body.tool_choice = 'none';
  return body;
}

/** An effort that the user has set stands, as some proxies pass such a request on to Responses. */
function withToolsAllowed(body: JsonObject, { toolsOnChat }: Quirks): JsonObject {
  if (!body.tools || toolsOnChat === 'always' || body.reasoning_effort !== undefined) return body;
  if (toolsOnChat === 'without-reasoning') return { ...body, reasoning_effort: 'none' };
  throw new Failure(
    'model_rejected',
    'it takes tools only on the Responses API, so set "api" to "responses", or LLM_API=responses',
  );
}

export function chatTool(tool: ToolSpec, names: ToolNames, { schemas, maxDescriptionLength }: Quirks): JsonObject {
  const { heading, schema } = declare(tool, names, schemas);
  const declared = { ...heading, parameters: schema, strict: false };
  if (tool.description.length <= (maxDescriptionLength ?? Infinity)) return { type: 'function', function: declared };
  const start = tool.description.slice(0, maxDescriptionLength).replace(/\s\S{0,40}$/, '');
  const rest = `${tool.description.slice(start.length)} ${schema.description ?? ''}`.trim();
  return {
    type: 'function',
    function: { ...declared, description: start, parameters: { ...schema, description: rest } },
  };
}

export function chatReader(target: Addressee, tools: readonly ToolSpec[], { schemas }: Quirks): ChatReader {
  return new ChatReader(target, (call) => (schemas === 'gemini' ? withOwnParameters(call, tools) : call));
}

export function chatMessages(
  { messages, tools }: { messages: ModelRequest['messages']; tools: readonly ToolSpec[] },
  target: Addressee,
  quirks: Quirks,
): JsonObject[] {
  const fitted = quirks.schemas === 'gemini' ? withWireParameters(messages, tools, target.author) : messages;
  return toWire(fitted, target, CALL_IDS, quirks).map((message) => render(message, quirks));
}

function render(message: WireMessage<ChatNative>, quirks: Quirks): JsonObject {
  switch (message.role) {
    case 'user': {
      const { text, attachments } = message;
      return {
        role: 'user',
        content:
          attachments.length > 0 ? [...attachments.map((file) => toPart(file, quirks)), { type: 'text', text }] : text,
      };
    }
    case 'tool':
      return { role: 'tool', tool_call_id: message.callId, content: labelled(message) };
    case 'assistant':
      return renderReply(message, quirks);
  }
}

function toPart(file: Attachment, { pdfPart }: Quirks): JsonObject {
  if (file.mediaType !== 'application/pdf') return { type: 'image_url', image_url: { url: toDataUrl(file) } };
  return pdfPart === 'file'
    ? { type: 'file', file: { filename: toPdfName(file), file_data: toDataUrl(file) } }
    : { type: 'document_url', document_name: toPdfName(file), document_url: toDataUrl(file) };
}

/** The fields of reasoning that go back with a reply. */
function reasoningOf({ native = {}, isMoved }: WireReply<ChatNative>, quirks: Quirks): JsonObject {
  const { reasoning, reasoningFiller } = quirks;
  if (reasoning === 'refused' || (reasoning === 'bound' && isMoved)) return {};
  const { tool_calls: _calls, ...own } = native;
  if (reasoningFiller === undefined) return own;
  return { ...own, reasoning_content: own.reasoning_content || own.reasoning || reasoningFiller };
}

function renderReply(reply: WireReply<ChatNative>, quirks: Quirks): JsonObject {
  const { text, calls, native } = reply;
  const reasoning = reasoningOf(reply, quirks);
  if (calls.length === 0) return { role: 'assistant', content: isBlank(text) ? EMPTY_TEXT : text, ...reasoning };
  return {
    role: 'assistant',
    content: isBlank(text) ? null : text,
    ...reasoning,
    tool_calls: calls.map(({ id, name, input }, index) => {
      const { arguments: kept, ...extras } = native?.tool_calls?.[index] ?? {};
      return {
        ...(quirks.signsCalls &&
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
