import { isObject, type Json, type JsonObject } from '../../core/json.js';
import type { StopReason } from '../../core/messages.js';
import { NO_USAGE, type Usage } from '../../core/usage.js';
import { Failure } from '../http/failure.js';
import type { ModelReply, RequestedCall } from '../model.js';
import { argumentsToKeep, argumentText, parseCall } from './arguments.js';
import { type Addressee, type ReplyReader, tokens } from './format.js';

/**
 * An assistant message, less its text and each call's name and input, which the portable message holds. Its other
 * fields are the reasoning state that compatible servers want back.
 */
export type ChatNative = {
  reasoning_content?: string;
  reasoning?: string;
  reasoning_details?: JsonObject[];
  extra_content?: Json;
  thought_signature?: string;
  tool_calls?: { id?: string; arguments?: string; extra_content?: Json }[];
};

interface Chunk {
  choices?: { delta?: Delta; finish_reason?: string | null }[];
  usage?: ChatUsage | null;
  x_groq?: { usage?: ChatUsage };
}

interface Delta extends Omit<ChatNative, 'tool_calls'> {
  content?: string | { type: string; text?: string }[] | null;
  refusal?: string | null;
  tool_calls?: CallDelta[] | null;
}

interface CallDelta {
  index?: number;
  id?: string | null;
  function?: { name?: string | null; arguments?: Json };
  extra_content?: Json;
}

interface ChatUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
}

interface Draft {
  id: string;
  name: string;
  text: string;
  extra_content?: Json;
}

/** The endings with which compatible servers admit that generation went wrong. */
const BROKEN_ENDING = /^(error|abort|insufficient_system_resource)$|malformed/i;

export class ChatReader implements ReplyReader {
  readonly hasTrailer = true;
  said = '';
  private refusal = '';
  private ending = '';
  private usage = NO_USAGE;
  private readonly state: ChatNative = {};
  private readonly drafts: Draft[] = [];
  private readonly draftsByIndex = new Map<number | undefined, Draft>();

  /** `restore` undoes whatever was done to a tool's parameters to suit this server. */
  constructor(
    private readonly target: Addressee,
    private readonly restore: (call: RequestedCall) => RequestedCall,
  ) {}

  get ended(): boolean {
    return this.ending !== '';
  }

  take(chunk: Chunk): void {
    const usage = chunk.usage ?? chunk.x_groq?.usage;
    if (usage) this.usage = readUsage(usage);
    const { delta, finish_reason } = chunk.choices?.[0] ?? {};
    if (finish_reason) this.ending = finish_reason;
    if (!delta) return;
    this.said += textOf(delta.content);
    this.refusal += delta.refusal ?? '';
    this.takeReasoning(delta);
    for (const call of delta.tool_calls ?? []) this.takeCall(call);
  }

  finish(): ModelReply {
    if (BROKEN_ENDING.test(this.ending))
      throw new Failure('model_unavailable', `its reply ended with "${this.ending}"`);
    const parsed = this.drafts.map(({ name, text, ...rest }) => {
      const call = this.restore(parseCall(this.target.names.fromWire(name), text));
      return { call, kept: { ...rest, ...argumentsToKeep(call, text) } };
    });
    const data = { ...this.state, ...(parsed.length > 0 && { tool_calls: parsed.map(({ kept }) => kept) }) };
    return {
      text: this.said + this.refusal,
      calls: parsed.map(({ call }) => call),
      stop: this.stopReason(),
      usage: this.usage,
      ...(Object.keys(data).length > 0 && { native: { author: this.target.author, data } }),
    };
  }

  /** Groq validates calls itself, and reports a bad one as an error that quotes it. */
  salvage({ details: { reported } }: Failure): ModelReply | undefined {
    if (reported?.code !== 'tool_use_failed') return undefined;
    const { name } = parseCall('', argumentText(reported.failed_generation)).input;
    if (typeof name !== 'string') return undefined;
    const fault = String(reported.message).slice(0, 1000);
    const calls = [{ name: this.target.names.fromWire(name), input: {}, fault }];
    return { text: this.said, calls, stop: 'done', usage: this.usage };
  }

  private stopReason(): StopReason {
    if (this.refusal || this.ending.startsWith('content_filter')) return 'refused';
    return this.ending === 'length' ? 'truncated' : 'done';
  }

  /** Only known fields are kept, as some servers stream fields that they refuse in a request. */
  private takeReasoning(delta: Delta): void {
    const { state } = this;
    for (const field of ['reasoning_content', 'reasoning'] as const) {
      if (typeof delta[field] === 'string') state[field] = (state[field] ?? '') + delta[field];
    }
    if (delta.extra_content) state.extra_content = delta.extra_content;
    if (delta.thought_signature) state.thought_signature = delta.thought_signature;
    for (const detail of delta.reasoning_details ?? []) {
      state.reasoning_details ??= [];
      appendDetail(state.reasoning_details, detail);
    }
  }

  private takeCall(delta: CallDelta): void {
    let draft = delta.index === undefined ? this.drafts.at(-1) : this.draftsByIndex.get(delta.index);
    if (draft === undefined || startsAnotherCall(delta, draft)) {
      draft = { id: '', name: '', text: '' };
      this.drafts.push(draft);
      this.draftsByIndex.set(delta.index, draft);
    }
    draft.id ||= delta.id ?? '';
    draft.name ||= delta.function?.name ?? '';
    draft.text += argumentText(delta.function?.arguments);
    if (delta.extra_content) draft.extra_content = delta.extra_content;
  }
}

/**
 * Gemini may omit `index` and Ollama may give every call the same one, while other servers repeat the id and name on
 * each fragment. So a named fragment opens a new call if it disagrees with the draft, or if the draft is complete.
 */
function startsAnotherCall({ id, function: sent }: CallDelta, draft: Draft): boolean {
  if (!sent?.name || !draft.name) return false;
  if (sent.name !== draft.name || (id && draft.id && id !== draft.id)) return true;
  const opensObject = argumentText(sent.arguments).trimStart().startsWith('{');
  return opensObject && draft.text.trimEnd().endsWith('}') && parseCall('', draft.text).fault === undefined;
}

/** OpenRouter streams each reasoning block in fragments, and its signature holds only for the whole. */
function appendDetail(details: JsonObject[], fragment: JsonObject): void {
  const last = details.at(-1);
  const continues = last && last.type === fragment.type && last.index === fragment.index;
  if (!continues || fragment.type === 'reasoning.encrypted') {
    details.push(fragment);
    return;
  }
  for (const [key, value] of Object.entries(fragment)) {
    if (value) last[key] = key === 'text' || key === 'summary' ? `${last[key] ?? ''}${value}` : value;
  }
}

function textOf(content: Delta['content']): string {
  if (!Array.isArray(content)) return content ?? '';
  return content.map((part) => (isObject(part) && part.type === 'text' ? part.text : '')).join('');
}

function readUsage(usage: ChatUsage): Usage {
  const inputTokens = tokens(usage.prompt_tokens);
  return {
    inputTokens,
    // Gemini counts its thinking only in the total.
    outputTokens: Math.max(tokens(usage.completion_tokens), tokens(usage.total_tokens) - inputTokens),
    cacheReadTokens: tokens(usage.prompt_tokens_details?.cached_tokens),
    cacheWriteTokens: tokens(usage.prompt_tokens_details?.cache_write_tokens),
  };
}
