import { expect, onTestFinished } from 'vitest';
import type { ToolSpec, WindowMessage } from '../../src/core/messages.js';
import { askModel, type WindowRequest } from '../../src/models/ask.js';
import type { Model, ModelReply } from '../../src/models/model.js';
import { ModelError } from '../../src/models/model.js';
import {
  type MockReply,
  type Provider,
  type ProviderOptions,
  startProvider,
  type Wire,
} from '../support/providers/index.js';
import { frame } from '../support/providers/rules.js';

export const WEATHER: ToolSpec = {
  name: 'weather',
  description: 'Look up the weather.',
  schema: { type: 'object', properties: { city: { type: 'string' }, unit: { type: 'string' } }, required: ['city'] },
};

/** A mock that gives these replies in order and then says "Done.". It closes when the test ends. */
export async function serve(replies: MockReply[] = [], options?: ProviderOptions): Promise<Provider> {
  const queue = [...replies];
  const provider = await startProvider(() => queue.shift() ?? { text: 'Done.' }, options);
  onTestFinished(provider.close);
  return provider;
}

export function lastBody(provider: Provider): Wire {
  return provider.requests.at(-1)?.body;
}

/** A reply made of exactly these events. */
export function events(...list: object[]): MockReply {
  return { raw: list.map(frame).join('') };
}

type Request = Partial<WindowRequest> & { duplicateIndex?: number };

/** Asks once, as a run does. The request is frozen, so any adapter that changes it fails. */
export function ask(
  model: Model,
  { duplicateIndex = 0, ...request }: Request = {},
  signal: AbortSignal = new AbortController().signal,
) {
  const whole: WindowRequest = {
    instructions: 'Be brief.',
    tools: [WEATHER],
    messages: [{ role: 'user', content: 'Hello' }],
    toolChoice: 'auto',
    ...request,
  };
  return askModel(
    { model, duplicateIndex },
    JSON.parse(JSON.stringify(whole), (_, value) => Object.freeze(value)),
    { signal },
  );
}

export async function failureOf(reply: Promise<ModelReply>): Promise<ModelError> {
  const error = await reply.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ModelError);
  return error;
}

/** Plays the agent loop's part: it keeps each reply, and answers each call. */
export class Conversation {
  readonly messages: WindowMessage[] = [{ role: 'user', content: 'Hello' }];

  async step(model: Model, request: Request = {}) {
    const reply = await ask(model, { ...request, messages: this.messages });
    const calls = reply.calls.map(({ name, input }, index) => ({
      id: `own_${this.messages.length}_${index}`,
      name,
      input,
    }));
    this.messages.push({ role: 'assistant', content: reply.text, calls, native: reply.native });
    for (const { id, name, input } of calls) {
      this.messages.push({
        role: 'tool',
        callId: id,
        name,
        content: `result for ${JSON.stringify(input)}`,
        isError: false,
      });
    }
    if (calls.length === 0 && reply.stop !== 'unfinished') this.messages.push({ role: 'user', content: 'Go on' });
    return reply;
  }
}

/** The calls in a request's conversation, whatever its format, each with the result that bears its id. */
export function callsIn(body: Wire): { id: string; name: string; input: Wire; result: string }[] {
  const parts: Wire[] =
    body.input ??
    body.messages.flatMap(
      (message: Wire) => message.tool_calls ?? (Array.isArray(message.content) ? message.content : message),
    );
  const answers = parts.filter(
    (part) => part.role === 'tool' || ['tool_result', 'function_call_output'].includes(part.type),
  );
  const results = new Map(
    answers.map((part) => [part.tool_call_id ?? part.tool_use_id ?? part.call_id, part.output ?? part.content]),
  );
  return parts
    .filter((part) => ['function', 'function_call', 'tool_use'].includes(part.type))
    .map((part) => {
      const id = part.call_id ?? part.id;
      const { name, arguments: text } = part.function ?? part;
      return { id, name, input: part.input ?? JSON.parse(text), result: results.get(id) };
    });
}

export function toolNamesIn(body: Wire): string[] {
  return body.tools.map((tool: Wire) => (tool.function ?? tool).name);
}
