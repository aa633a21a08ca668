import type { Json } from '../../core/json.js';
import type { StopReason } from '../../core/messages.js';
import type { Usage } from '../../core/usage.js';
import { Failure } from '../http/failure.js';
import type { ModelReply, RequestedCall } from '../model.js';
import { argumentText, parseCall } from './arguments.js';
import { type Addressee, type ReplyReader, tokens } from './format.js';

export type MessagesNative = {
  /** The reply's blocks, less the text and each call's name and input where the portable message holds them. */
  content: Block[];
  /** A fingerprint of the instructions and tools under which any thinking was signed. */
  preamble?: string;
  /** Set if the model expects to be sent this reply, with nothing after it, and to go on. */
  paused?: true;
};

/** A content block, with any other fields that it came with. */
export type Block = {
  type: string;
  text?: string;
  citations?: Json[] | null;
  thinking?: string;
  signature?: string;
  id?: string;
  name?: string;
  input?: Json;
};

type Event =
  | { type: 'message_start'; message?: { usage?: Counts } }
  | { type: 'content_block_start'; index: number; content_block: Block }
  | { type: 'content_block_delta'; index: number; delta: Delta }
  | { type: 'message_delta'; delta?: Ending; usage?: Counts }
  | { type: 'message_stop' };

type Delta =
  | { type: 'text_delta'; text: string }
  | { type: 'thinking_delta'; thinking: string }
  | { type: 'signature_delta'; signature: string }
  | { type: 'citations_delta'; citation: Json }
  | { type: 'input_json_delta'; partial_json: string };

type Counts = Record<string, unknown>;

interface Ending {
  stop_reason?: string | null;
  stop_details?: { explanation?: string | null } | null;
}

interface Draft {
  block: Block;
  json: string;
}

const STOP_REASONS = new Map<unknown, StopReason>([
  ['max_tokens', 'truncated'],
  ['model_context_window_exceeded', 'truncated'],
  ['pause_turn', 'unfinished'],
  ['refusal', 'refused'],
]);

export function isThinking({ type }: Block): boolean {
  return type === 'thinking' || type === 'redacted_thinking';
}

export class MessagesReader implements ReplyReader {
  ended = false;
  said = '';
  private ending: Ending = {};
  private readonly counts: Counts = {};
  /** Blocks are found by index, as llama.cpp opens one before it closes the last. */
  private readonly drafts = new Map<number, Draft>();

  constructor(
    private readonly target: Addressee,
    private readonly preamble: string,
  ) {}

  take(event: Event): void {
    switch (event.type) {
      case 'message_start':
        this.count(event.message?.usage);
        break;
      case 'content_block_start':
        this.drafts.set(event.index, { block: event.content_block, json: '' });
        if (event.content_block.type === 'text') this.said += event.content_block.text ?? '';
        break;
      case 'content_block_delta':
        extend(this.drafts.get(event.index), event.delta);
        if (event.delta.type === 'text_delta') this.said += event.delta.text;
        break;
      case 'message_delta':
        this.ending = { ...this.ending, ...event.delta };
        this.count(event.usage);
        break;
      case 'message_stop':
        this.ended = true;
    }
  }

  finish(): ModelReply {
    const { stop_reason, stop_details } = this.ending;
    if (stop_reason === 'schema_enforcement_failed') {
      throw new Failure('model_unavailable', `its reply ended with "${stop_reason}"`);
    }
    const stop = STOP_REASONS.get(stop_reason) ?? 'done';
    // Thinking that was cut off has no signature, and would be refused.
    const drafts = [...this.drafts.values()].filter(
      ({ block }) => stop === 'done' || block.type !== 'thinking' || block.signature,
    );
    const said = drafts.map(({ block }) => (block.type === 'text' ? block.text : '')).join('');
    const text = said || (stop_details?.explanation ?? '');
    const calls: RequestedCall[] = [];
    const content = drafts.map(({ block, json }): Block => {
      if (block.type === 'text') return withoutText(block, text);
      if (block.type !== 'tool_use') return json ? { ...block, input: parseCall('', json).input } : block;
      const { name = '', input, ...rest } = block;
      calls.push(parseCall(this.target.names.fromWire(name), json || argumentText(input)));
      return rest;
    });
    const data: MessagesNative = {
      content,
      ...(content.some(isThinking) && { preamble: this.preamble }),
      ...(stop === 'unfinished' && { paused: true }),
    };
    return {
      text,
      calls,
      stop,
      ...(stop_reason === 'model_context_window_exceeded' && { isOutOfContext: true }),
      usage: readUsage(this.counts),
      native: { author: this.target.author, data },
    };
  }

  /** Counts are running totals, and a null leaves the earlier one standing. */
  private count(usage: Counts | undefined): void {
    for (const [name, value] of Object.entries(usage ?? {})) this.counts[name] = value ?? this.counts[name];
  }
}

function extend(draft: Draft | undefined, delta: Delta): void {
  if (draft === undefined) throw new Failure('model_unavailable', 'its stream added to a block that it never opened');
  const { block } = draft;
  switch (delta.type) {
    case 'text_delta':
      block.text = (block.text ?? '') + delta.text;
      break;
    case 'thinking_delta':
      block.thinking = (block.thinking ?? '') + delta.thinking;
      break;
    case 'signature_delta':
      block.signature = (block.signature ?? '') + delta.signature;
      break;
    case 'citations_delta':
      block.citations ??= [];
      block.citations.push(delta.citation);
      break;
    case 'input_json_delta':
      draft.json += delta.partial_json;
  }
}

function withoutText({ text = '', ...rest }: Block, replyText: string): Block {
  return text === replyText ? rest : { ...rest, text };
}

function readUsage(counts: Counts): Usage {
  const cacheReadTokens = tokens(counts.cache_read_input_tokens);
  const cacheWriteTokens = tokens(counts.cache_creation_input_tokens);
  return {
    // Anthropic's own count leaves out what its cache read or wrote.
    inputTokens: tokens(counts.input_tokens) + cacheReadTokens + cacheWriteTokens,
    outputTokens: tokens(counts.output_tokens),
    cacheReadTokens,
    cacheWriteTokens,
  };
}
