import type { Message } from '../core/messages.js';
import { NO_USAGE, type Usage } from '../core/usage.js';
import { CHARACTERS_PER_TOKEN, estimateTokens } from '../core/window.js';
import type { Fragment } from './formats/format.js';
import type { ModelReply, ModelRequest } from './model.js';

type Prompt = Pick<ModelRequest, 'instructions' | 'tools'> & { messages: readonly Message[] };

/** Estimates what a server does not report of one request's usage. Otherwise no limit on tokens or cost is reached. */
export class UsageMeter {
  private reasoningBytes = 0;
  /** The bytes of the reply's text and its calls' arguments. */
  private replyBytes = 0;

  constructor(private readonly request: ModelRequest) {}

  add({ text = '', reasoning = '', arguments: sent = '' }: Fragment): void {
    this.reasoningBytes += Buffer.byteLength(reasoning);
    this.replyBytes += Buffer.byteLength(text + sent);
  }

  /** The reply's usage, with an estimate for each count that is missing or zero. */
  ofReply({ text, calls, usage }: ModelReply): Usage {
    if (usage.inputTokens > 0 && usage.outputTokens > 0) return usage;
    // A server may send a part whole, with no fragments before it.
    const written = text + calls.map(({ name, input }) => name + JSON.stringify(input)).join('');
    return this.complete(usage, Math.max(this.replyBytes, Buffer.byteLength(written)));
  }

  /** What an attempt that failed has used. A provider is taken to charge for one only if the model began to write. */
  ofFailure(): Usage | undefined {
    return this.reasoningBytes + this.replyBytes > 0 ? this.complete(NO_USAGE, this.replyBytes) : undefined;
  }

  private complete(usage: Usage, replyBytes: number): Usage {
    const outputTokens = usage.outputTokens || toTokens(replyBytes + this.reasoningBytes);
    if (usage.inputTokens > 0 && outputTokens === 0) return usage;
    return { ...usage, inputTokens: usage.inputTokens || estimateInput(this.request), outputTokens, isEstimated: true };
  }
}

/** A rough count of a request's tokens, by the measure that decides when a run compacts. */
export function estimateRequest({ instructions, tools, messages }: Prompt): number {
  return estimateTokens({ preamble: { instructions, tools: [...tools] }, messages });
}

function estimateInput({ instructions, tools, messages }: ModelRequest): number {
  // A character outside ASCII takes more of a token than one inside it, roughly as it takes more bytes.
  const texts = [instructions, ...messages.map(({ content }) => content)];
  const extraBytes = texts.reduce((sum, text) => sum + Buffer.byteLength(text) - text.length, 0);
  return estimateRequest({ instructions, tools, messages }) + toTokens(extraBytes);
}

function toTokens(bytes: number): number {
  return Math.ceil(bytes / CHARACTERS_PER_TOKEN);
}
