/** What each provider takes. These are written out, not imported, so that they fit any version of its SDK. */
import type { JsonObject } from '../json/values.js';

export type Provider = keyof Shapes;

/** One item of a request's list of tools. */
export type ToolFor<P extends Provider> = Shapes[P]['tool'];

/** One item of a request's conversation. A reply may also hold its provider's own parts, such as reasoning. */
export type MessageFor<P extends Provider> = Shapes[P]['message'];

interface Shapes {
  openai: Chat;
  'openai-responses': Responses;
  anthropic: Messages;
  generic: Chat;
  'bedrock-claude': Converse;
  'vertex-ai': Gemini;
  'friendli-ai': Chat;
  'gemini-openai': Chat;
}

type Heading = { name: string; description?: string };
type ObjectSchema = { type: 'object'; properties: JsonObject; required?: string[]; [keyword: string]: unknown };

interface Chat {
  tool: { type: 'function'; function: Heading & { parameters: ObjectSchema; strict: false } };
  message:
    | { role: 'user'; content: string }
    | { role: 'assistant'; content: string | null; tool_calls?: ChatCall[] }
    | { role: 'tool'; tool_call_id: string; content: string };
}

type ChatCall = { id: string; type: 'function'; function: { name: string; arguments: string } };

interface Responses {
  tool: Heading & { type: 'function'; parameters: ObjectSchema; strict: false };
  message:
    | { type: 'message'; role: 'user'; content: string }
    | { type: 'message'; role: 'assistant'; id: string; status: 'completed'; content: OutputText[] }
    | { type: 'function_call'; call_id: string; name: string; arguments: string }
    | { type: 'function_call_output'; call_id: string; output: string };
}

/** The SDK's type demands an `id` and a `status` of its message, but the API does not, so either may be absent. */
type OutputText = { type: 'output_text'; text: string; annotations: never[] };

interface Messages {
  tool: Heading & { input_schema: ObjectSchema };
  message: { role: 'user' | 'assistant'; content: Block[] };
}

type Block =
  | { type: 'text'; text: string }
  | { type: 'tool_use'; id: string; name: string; input: JsonObject }
  | { type: 'tool_result'; tool_use_id: string; content: string; is_error?: true };

interface Converse {
  tool: { toolSpec: Heading & { inputSchema: { json: JsonObject } } };
  message: { role: 'user' | 'assistant'; content: ConverseBlock[] };
}

type ConverseBlock =
  | { text: string }
  | { toolUse: { toolUseId: string; name: string; input: JsonObject } }
  | { toolResult: { toolUseId: string; content: { text: string }[]; status?: 'error' } };

interface Gemini {
  tool: { functionDeclarations: (Heading & { parameters: JsonObject })[] };
  message: { role: 'user' | 'model'; parts: GeminiPart[] };
}

type GeminiPart =
  | { text: string }
  | { functionCall: { id?: string; name: string; args: JsonObject }; thoughtSignature?: string }
  | { functionResponse: { id?: string; name: string; response: { output: string } | { error: string } } };
