import type { Json } from '../../core/json.js';
import type { StopReason } from '../../core/messages.js';
import type { Usage } from '../../core/usage.js';
import { Failure, reportedFailure } from '../http/failure.js';
import type { ModelReply, RequestedCall } from '../model.js';
import { argumentsToKeep, argumentText, parseCall } from './arguments.js';
import { type Addressee, type ReplyReader, tokens } from './format.js';

/**
 * An output item, with any other fields that it came with. A native reply is a list of these, less the text and each
 * call's name and input where the portable message holds them.
 */
export type Item = {
  type: string;
  id?: string;
  role?: string;
  content?: Part[];
  encrypted_content?: string | null;
  call_id?: string;
  name?: string;
  arguments?: string;
};

type Part = { type: string; text?: string; refusal?: string; annotations?: Json[] };

interface Event {
  type?: string;
  output_index?: number;
  delta?: unknown;
  item?: Item;
  response?: Outcome;
}

interface Outcome {
  status?: string;
  error?: unknown;
  incomplete_details?: { reason?: string } | null;
  output?: Item[] | null;
  usage?: {
    input_tokens?: number;
    output_tokens?: number;
    input_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
  } | null;
}

export class ResponsesReader implements ReplyReader {
  ended = false;
  said = '';
  /** What goes before the next text: a blank line, once a message has ended. */
  private gap = '';
  private outcome: Outcome = {};
  private readonly done: { index: number; item: Item }[] = [];

  constructor(private readonly target: Addressee) {}

  take({ type, item, output_index, delta, response }: Event): void {
    if (type === 'response.output_text.delta' && typeof delta === 'string') {
      this.said += this.gap + delta;
      this.gap = '';
    } else if (type === 'response.output_item.done' && item) {
      if (this.said) this.gap = '\n\n';
      this.done.push({ index: output_index ?? this.done.length, item });
    } else if (type === 'response.failed') {
      throw reportedFailure(response?.error);
    } else if (type === 'response.completed' || type === 'response.incomplete') {
      this.outcome = { status: type.replace('response.', ''), ...response };
      this.ended = true;
    }
  }

  finish(): ModelReply {
    // Finished items carry the reasoning state. One that was cut off may appear only in the final response.
    const finished = this.done.sort((a, b) => a.index - b.index).map(({ item }) => item);
    const items = [...finished, ...(this.outcome.output ?? []).slice(finished.length)];
    const messages = items.filter((item) => item.type === 'message');
    const text = messages.map(textOf).filter(Boolean).join('\n\n');
    const calls: RequestedCall[] = [];
    const data = replayable(items).map((item): Item => {
      if (item.type === 'message') return withoutText(item, text);
      if (item.type !== 'function_call') return item;
      const { name = '', arguments: sent, ...rest } = item;
      const call = parseCall(this.target.names.fromWire(name), argumentText(sent));
      calls.push(call);
      return { ...rest, ...argumentsToKeep(call, argumentText(sent)) };
    });
    const usage = readUsage(this.outcome);
    return { text, calls, stop: this.stopReason(messages, usage), usage, native: { author: this.target.author, data } };
  }

  private stopReason(messages: Item[], usage: Usage): StopReason {
    const { status, incomplete_details } = this.outcome;
    if (status !== 'completed' && status !== 'incomplete') {
      throw new Failure('model_unavailable', `its reply ended as "${status}"`);
    }
    const refuses = messages.some(({ content }) => content?.some((part) => part.type === 'refusal'));
    if (refuses || incomplete_details?.reason === 'content_filter') return 'refused';
    // llama.cpp calls a reply complete even when the limit cut it off.
    const reachedLimit = usage.outputTokens >= (this.target.maxOutputTokens ?? Number.POSITIVE_INFINITY);
    return status === 'incomplete' || reachedLimit ? 'truncated' : 'done';
  }
}

/**
 * Leaves out reasoning that would be refused: any that nothing follows, and any that is only an id, since nothing is
 * stored. Other items' ids refer to the reasoning before them, so they go along with it.
 */
function replayable(items: Item[]): Item[] {
  const followed = items.slice(0, items.findLastIndex((item) => item.type !== 'reasoning') + 1);
  const isBare = (item: Item): boolean => item.type === 'reasoning' && !item.encrypted_content && !item.content?.length;
  if (!followed.some(isBare)) return followed;
  return followed.filter(({ type }) => type === 'message' || type === 'function_call').map(({ id, ...item }) => item);
}

function textOf({ content }: Item): string {
  return content?.map((part) => part.text ?? part.refusal ?? '').join('') ?? '';
}

function withoutText(message: Item, replyText: string): Item {
  const content = message.content?.map((part): Part => {
    const { text, ...rest } = part;
    return part.type === 'output_text' && text === replyText ? rest : part;
  });
  return content ? { ...message, content } : message;
}

function readUsage({ usage }: Outcome): Usage {
  return {
    inputTokens: tokens(usage?.input_tokens),
    outputTokens: tokens(usage?.output_tokens),
    cacheReadTokens: tokens(usage?.input_tokens_details?.cached_tokens),
    cacheWriteTokens: tokens(usage?.input_tokens_details?.cache_write_tokens),
  };
}
