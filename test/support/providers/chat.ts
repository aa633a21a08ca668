import { checkChatParts, userPartsOf } from './files.js';
import { demandFunctions, openaiErrorBody, openaiWrongKey } from './openai-rules.js';
import {
  argumentsOf,
  DEFAULT_USAGE,
  demand,
  demandKnownFields,
  demandName,
  demandObjectArguments,
  fragments,
  frame,
  sign,
  subschemas,
  textOf,
} from './rules.js';
import type { MockAnswer, MockRequest, Protocol, Wire } from './types.js';

/** Chat Completions. A model named `gemini-…` or `deepseek-…` gets that server's rules and habits too. */
export const chat: Protocol = {
  path: '/v1/chat/completions',
  check,
  read: ({ messages, tool_choice }) => ({
    step: withRole(messages, 'assistant').length,
    input: textOf(withRole(messages, 'user')[0]?.content),
    results: withRole(messages, 'tool').map((message) => textOf(message.content)),
    toolChoice: tool_choice === 'none' ? 'none' : 'auto',
  }),
  stream,
  errorBody: (error, body) => (isGemini(body) ? [openaiErrorBody(error)] : openaiErrorBody(error)),
  wrongKey: openaiWrongKey,
};

const REASONING_FIELDS = ['reasoning', 'reasoning_content', 'reasoning_details', 'extra_content', 'thought_signature'];
const NOT_IN_GEMINI = ['$schema', '$ref', '$defs', 'const', 'oneOf', 'allOf', 'additionalProperties', 'prefixItems'];

const withRole = (messages: Wire[], role: string) => messages.filter((message) => message.role === role);
const isGemini = (body: Wire) => /^gemini-/.test(body?.model);
const isDeepSeek = (body: Wire) => /^deepseek-/.test(body.model);

function check(body: Wire): void {
  demand(body.messages?.length > 0, "Invalid 'messages': empty array.");
  demand(body.tools?.length !== 0, "Invalid 'tools': empty array.");
  const functions = (body.tools ?? []).map((tool: Wire) => tool.function);
  demandFunctions(functions, body.tool_choice);
  demand(!/^(o\d|gpt-5)/.test(body.model) || !body.max_tokens, "Use 'max_completion_tokens' instead of 'max_tokens'.");
  if (/^gpt-5\.[4-9]/.test(body.model) && body.tools) {
    demand(body.reasoning_effort === 'none', 'Function tools with reasoning_effort are not supported for this model.');
  }
  if (isGemini(body)) for (const { parameters } of functions) checkGeminiSchema(parameters);
  checkChatParts(userPartsOf(body.messages));

  const seen = new Set<string>();
  const open = new Set<string>();
  const unanswered =
    "An assistant message with 'tool_calls' must be followed by tool messages responding to each call.";
  for (const message of body.messages) {
    if (message.role === 'tool') {
      demand(open.delete(message.tool_call_id), "A message with role 'tool' must answer a preceding call.");
      demand(typeof message.content === 'string', "The content of a 'tool' message must be text.");
    } else {
      demand(open.size === 0, unanswered);
    }
    if (message.role === 'assistant') checkReply(message, body);
    for (const { id } of message.tool_calls ?? []) {
      demand(id && id.length <= 40, "Invalid 'tool_calls.id': expected 1 to 40 characters.");
      demand(!seen.has(id), `Duplicate value for 'tool_call_id' of '${id}'.`);
      seen.add(id);
      open.add(id);
    }
  }
  demand(open.size === 0, unanswered);
}

function checkReply(message: Wire, body: Wire): void {
  demandKnownFields(message, ['role', 'content', 'refusal', 'tool_calls', ...REASONING_FIELDS], 'messages');
  const calls = message.tool_calls;
  demand(calls?.length !== 0, "Invalid 'tool_calls': empty array.");
  demand(calls || message.content, "An assistant message must have 'content' or 'tool_calls'.");
  if (!calls) return;
  for (const call of calls) {
    demandName(call.function.name, 64);
    demandObjectArguments(call.function.arguments);
  }
  if (isDeepSeek(body)) {
    demand(typeof message.reasoning_content === 'string', 'The `reasoning_content` must be passed back to the API.');
  }
  if (isGemini(body)) {
    const signature = calls[0].extra_content?.google?.thought_signature;
    demand(signature, 'Function call is missing a thought_signature.');
    demand([sign(body.model), 'skip_thought_signature_validator'].includes(signature), 'Corrupted thought signature.');
  }
}

function checkGeminiSchema(schema: Wire): void {
  for (const node of subschemas(schema)) {
    const keyword = NOT_IN_GEMINI.find((candidate) => candidate in node);
    demand(!keyword, `Invalid JSON payload received. Unknown name "${keyword}".`);
    demand(!Array.isArray(node.type), 'Invalid JSON payload received. "type" is not a list.');
    demand(
      (node.enum ?? []).every((value: Wire) => typeof value === 'string'),
      'Only strings may be enumerated.',
    );
  }
}

function stream(answer: MockAnswer, { body, step }: MockRequest): string[] {
  const { text = '', thinking = '', calls = [], stop, usage = DEFAULT_USAGE } = answer;
  const chunk = (fields: object) =>
    frame({ id: `chatcmpl-${step}`, object: 'chat.completion.chunk', model: body.model, ...fields });
  const choice = (delta: object, finish_reason: string | null = null) =>
    chunk({ choices: [{ index: 0, delta, finish_reason }] });

  const callDeltas = calls.flatMap((call, index): object[] => {
    const head = { id: call.id ?? `call_${step}_${index}`, type: 'function' };
    if (isGemini(body)) {
      const signed = index === 0 && { extra_content: { google: { thought_signature: sign(body.model) } } };
      return [{ ...head, ...signed, function: { name: call.name, arguments: argumentsOf(call) } }];
    }
    const pieces = fragments(argumentsOf(call)).map((piece) => ({ index, function: { arguments: piece } }));
    return [{ index, ...head, function: { name: call.name, arguments: '' } }, ...pieces];
  });
  const normalEnding = calls.length > 0 && !isGemini(body) ? 'tool_calls' : 'stop';
  const refusal = stop === 'refused' && text !== '';
  const ending = stop === 'truncated' ? 'length' : stop === 'refused' && !refusal ? 'content_filter' : normalEnding;
  const counts = {
    prompt_tokens: usage.input,
    completion_tokens: usage.output,
    total_tokens: usage.input + usage.output,
  };
  return [
    choice({ role: 'assistant', content: '' }),
    ...fragments(thinking).map((piece) => choice({ reasoning_content: piece })),
    ...fragments(text).map((piece) => choice(refusal ? { refusal: piece } : { content: piece })),
    ...callDeltas.map((delta) => choice({ tool_calls: [delta] })),
    choice({}, ending),
    ...(body.stream_options?.include_usage ? [chunk({ choices: [], usage: counts })] : []),
    'data: [DONE]\n\n',
  ];
}
