/** Each provider's side of an exchange, written from its documents and not from Pawl's adapters. */
import { Ajv2020 } from 'ajv/dist/2020.js';
import type { Provider } from '../../src/toolbox/index.js';
import { type MockCall, PROTOCOLS, type Wire } from '../support/providers/index.js';
import {
  argumentsOf,
  demand,
  demandKnownFields,
  demandToolList,
  sign,
  subschemas,
} from '../support/providers/rules.js';

export const PROVIDERS: Provider[] = [
  'openai',
  'openai-responses',
  'anthropic',
  'generic',
  'bedrock-claude',
  'vertex-ai',
  'friendli-ai',
  'gemini-openai',
];

const GEMINI_KEYWORDS = [
  ...['type', 'format', 'title', 'description', 'nullable', 'default', 'enum', 'anyOf', 'pattern'],
  ...['items', 'minItems', 'maxItems', 'properties', 'required', 'minProperties', 'maxProperties'],
  ...['minimum', 'maximum', 'minLength', 'maxLength'],
];
const HELLO = { role: 'user', content: 'Hello' };
const ajv = new Ajv2020({ strict: false });

/** The name and schema of each tool in a formatted list. */
export function declared(provider: Provider, tools: Wire[]): { name: string; description?: string; schema: Wire }[] {
  return tools
    .flatMap((tool) =>
      provider === 'vertex-ai' ? tool.functionDeclarations : (tool.function ?? tool.toolSpec ?? tool),
    )
    .map(({ name, description, ...rest }) => ({
      name,
      description,
      schema: rest.parameters ?? rest.input_schema ?? rest.inputSchema.json,
    }));
}

/** Throws if the provider would refuse a request with these tools and messages. */
export function demandAccepted(provider: Provider, tools: Wire[], messages?: Wire[]): void {
  for (const { schema } of declared(provider, tools)) {
    demand(ajv.validateSchema(schema), `Not a JSON Schema: ${ajv.errorsText()}`);
    if (provider === 'vertex-ai' || provider === 'gemini-openai') demandGeminiSchema(schema);
  }
  if (provider === 'vertex-ai') demandGemini(tools, messages ?? [{ role: 'user', parts: [{ text: 'Hello' }] }]);
  else if (provider === 'bedrock-claude')
    demandConverse(tools, messages ?? [{ role: 'user', content: [{ text: 'Hello' }] }]);
  else if (provider === 'openai-responses')
    PROTOCOLS.responses.check({ model: 'gpt', tools, input: messages ?? [HELLO] });
  else if (provider === 'anthropic')
    PROTOCOLS.messages.check({ model: 'claude', max_tokens: 1, tools, messages: messages ?? [HELLO] });
  else
    PROTOCOLS.chat.check({
      model: provider === 'gemini-openai' ? 'gemini-3' : 'gpt',
      tools,
      messages: messages ?? [HELLO],
    });
}

function demandGeminiSchema(schema: Wire): void {
  demand(schema.type === 'object', 'The parameters must be an object.');
  for (const node of subschemas(schema)) {
    demandKnownFields(node, GEMINI_KEYWORDS, 'parameters');
    const names = Object.keys(node.properties ?? {});
    for (const name of names) demand(/^[A-Za-z_][A-Za-z0-9_]{0,63}$/.test(name), `Invalid parameter name: ${name}`);
    for (const name of node.required ?? []) demand(names.includes(name), `${name} is required but not defined.`);
    demand(!Array.isArray(node.type), 'A type may not be a list.');
    demand(
      !node.enum || (node.type === 'string' && node.enum.every((value) => typeof value === 'string')),
      'Bad enum.',
    );
    demand(!node.properties || node.type === 'object', 'Only an object has properties.');
    demand((node.type === 'array') === 'items' in node, 'An array, and nothing else, has items.');
  }
}

function demandGemini(tools: Wire[], contents: Wire[]): void {
  const functions = tools.flatMap((tool) => tool.functionDeclarations);
  demand(functions.length <= 512, 'At most 512 functions.');
  demand(new Set(functions.map(({ name }) => name)).size === functions.length, 'Duplicate function declaration.');
  for (const declaration of functions) {
    demandKnownFields(declaration, ['name', 'description', 'parameters'], 'functionDeclarations');
    demand(/^[A-Za-z_][\w.:-]{0,127}$/.test(declaration.name), 'Invalid function name.');
  }
  demand(contents[0].role === 'user', 'The user must begin.');
  const named = (content: Wire, kind: string) =>
    JSON.stringify((content?.parts ?? []).flatMap((part) => (part[kind] ? [[part[kind].name, part[kind].id]] : [])));
  for (let at = 0; at <= contents.length; at++) {
    demand(
      named(contents[at - 1], 'functionCall') === named(contents[at], 'functionResponse'),
      'Responses differ from calls.',
    );
  }
  for (const { parts } of contents) {
    demand(parts.length > 0, 'A content must have parts.');
    const first = parts.find((part) => part.functionCall);
    demand(!first || first.thoughtSignature, 'The first call of a step must be signed.');
  }
}

function demandConverse(tools: Wire[], messages: Wire[]): void {
  const specs = tools.map(({ toolSpec }) => toolSpec);
  demandToolList(
    specs.map(({ name }) => name),
    64,
  );
  for (const spec of specs) {
    demandKnownFields(spec, ['name', 'description', 'inputSchema'], 'toolSpec');
    demand(spec.description === undefined || spec.description.trim(), 'A description may not be empty.');
  }
  // Bedrock hands the tools on to Claude.
  const forClaude = specs.map(({ name, inputSchema }) => ({ name, input_schema: inputSchema.json }));
  PROTOCOLS.messages.check({ model: 'claude', max_tokens: 1, tools: forClaude, messages: [HELLO] });

  const ids = (message: Wire, kind: string) =>
    (message?.content ?? []).flatMap((block) => block[kind]?.toolUseId ?? []);
  for (let at = 0; at <= messages.length; at++) {
    demand(
      String(ids(messages[at - 1], 'toolUse')) === String(ids(messages[at], 'toolResult')),
      'Results differ from calls.',
    );
  }
  const all = messages.flatMap((message) => ids(message, 'toolUse'));
  demand(new Set(all).size === all.length && all.every((id) => /^[\w.:-]{1,64}$/.test(id)), 'Invalid toolUseId.');
  for (const [at, { role, content }] of messages.entries()) {
    demand(role === (at % 2 ? 'assistant' : 'user') && content.length > 0, 'Roles must alternate.');
    for (const block of content.flatMap((outer) => outer.toolResult?.content ?? outer)) {
      demand(block.text === undefined || block.text.trim(), 'Text may not be blank.');
    }
  }
}

/** A whole response that makes these calls. */
export function responseOf(provider: Provider, calls: MockCall[], stop?: 'truncated' | 'refused'): Wire {
  const ending = (done: string, truncated: string, refused: string) => ({ done, truncated, refused })[stop ?? 'done'];
  const given = calls.map((call, at) => ({
    id: call.id ?? `id_${at}`,
    name: call.name,
    text: argumentsOf(call),
    input: call.rawArguments ?? call.input ?? {},
  }));
  switch (provider) {
    case 'openai-responses':
      return {
        status: stop ? 'incomplete' : 'completed',
        incomplete_details: stop ? { reason: ending('', 'max_output_tokens', 'content_filter') } : null,
        output: given.map(({ id, name, text }) => ({ type: 'function_call', call_id: id, name, arguments: text })),
      };
    case 'anthropic':
      return {
        type: 'message',
        content: given.map(({ id, name, input }) => ({ type: 'tool_use', id, name, input })),
        stop_reason: ending('tool_use', 'max_tokens', 'refusal'),
      };
    case 'bedrock-claude': {
      const content = given.map(({ id, name, input }) => ({ toolUse: { toolUseId: id, name, input } }));
      return { output: { message: { content } }, stopReason: ending('tool_use', 'max_tokens', 'guardrail_intervened') };
    }
    case 'vertex-ai': {
      const parts = given.map(({ id, name, input }, at) => ({
        functionCall: { ...(id && { id }), name, args: input },
        ...(at === 0 && { thoughtSignature: 'c2lnbmVk' }),
      }));
      return {
        candidates: [{ content: { role: 'model', parts }, finishReason: ending('STOP', 'MAX_TOKENS', 'SAFETY') }],
      };
    }
    default: {
      const signed = { extra_content: { google: { thought_signature: sign('gemini-3') } } };
      const tool_calls = given.map(({ id, name, text }, at) => ({
        id,
        type: 'function',
        function: { name, arguments: text },
        ...(provider === 'gemini-openai' && at === 0 && signed),
      }));
      const message = { role: 'assistant', content: null, tool_calls };
      return { choices: [{ message, finish_reason: ending('tool_calls', 'length', 'content_filter') }] };
    }
  }
}
