import { type Model, ModelError, type ModelErrorCode, type ModelMessage, type RequestedCall } from 'pawl';

type OllamaCall = { function: { name: string; arguments: RequestedCall['input'] } };
interface OllamaReply {
  message: { content: string; thinking?: string; tool_calls?: OllamaCall[] };
  done_reason?: string;
  prompt_eval_count: number;
  eval_count: number;
}

const CODES: Record<number, ModelErrorCode> = { 400: 'model_rejected', 401: 'model_auth', 404: 'model_not_found' };

/** A model on Ollama's own chat API. */
export function ollama(name: string, baseURL = 'http://localhost:11434'): Model {
  return {
    name,
    provider: 'ollama',
    async reply({ instructions, messages, tools, toolChoice }, { signal }) {
      const offered = toolChoice === 'none' ? [] : tools;
      const body = JSON.stringify({
        model: name,
        stream: false,
        messages: [{ role: 'system', content: instructions }, ...messages.map(toOllama)],
        tools: offered.map(({ name, description, schema }) => ({
          type: 'function',
          function: { name, description, parameters: schema },
        })),
      });
      // If fetch throws, Pawl takes the model for unavailable, and tries again or falls back.
      const response = await fetch(`${baseURL}/api/chat`, { method: 'POST', body, signal });
      if (!response.ok) {
        const problem = `Ollama answered ${response.status} for "${name}": ${await response.text()}`;
        throw new ModelError(CODES[response.status] ?? 'model_unavailable', problem);
      }
      const { message, done_reason, prompt_eval_count, eval_count } = (await response.json()) as OllamaReply;
      return {
        text: message.content,
        calls: (message.tool_calls ?? []).map((call) => ({ name: call.function.name, input: call.function.arguments })),
        stop: done_reason === 'length' ? 'truncated' : 'done',
        usage: { inputTokens: prompt_eval_count, outputTokens: eval_count, cacheReadTokens: 0, cacheWriteTokens: 0 },
        // Pawl records this with the reply, and gives it back to this model alone.
        native: message.thinking,
      };
    },
  };
}

function toOllama(message: ModelMessage): object {
  const { role, content } = message;
  if (role === 'user') return { role, content, images: message.attachments?.map(({ data }) => data) };
  if (role === 'tool')
    return { role, tool_name: message.name, content: message.isError ? `Error: ${content}` : content };
  const tool_calls = message.calls.map(({ name, input }) => ({ function: { name, arguments: input } }));
  return { role, content, tool_calls, thinking: message.native };
}
