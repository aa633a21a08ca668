import type { NativeReply, Preamble, StopReason, WindowMessage } from '../core/messages.js';
import type { Prices, Usage } from '../core/usage.js';
import type { JsonObject } from '../json/values.js';

/** A language model behind one wire format. Make one with `openai`, `anthropic` or `scriptedModel`. */
export interface Model {
  /** The provider's name for the model. It labels the model's activities in Temporal's UI. */
  readonly name: string;
  /** Who serves it, as `gen_ai.provider.name` in traces. A compatible server goes by the API that it speaks. */
  readonly provider?: string;
  /** How many times one request may be tried. Absent, it is tried for up to 30 minutes. */
  readonly attempts?: number;
  /** The size of its context window. A run compacts its conversation as it comes near. */
  readonly contextTokens?: number;
  /** With these, a run's usage has `costUsd`. */
  readonly prices?: Prices;
  /** Throws a `PawlError` if no request could succeed, as when the key is missing. A worker calls it at start-up. */
  check?(): void;
  /**
   * Makes exactly one request and resolves only once the reply has properly ended. Rejects with the signal's reason
   * if it is aborted, and otherwise with a `ModelError`. Temporal does all retrying.
   */
  reply(request: ModelRequest, options: ReplyOptions): Promise<ModelReply>;
}

/** Is given all of a reply's text so far, whenever that grows. */
export type OnText = (text: string) => void;

export interface ReplyOptions {
  signal: AbortSignal;
  onText?: OnText;
}

/** The same request always gives the same bytes on the wire. Adapters must not change it: it is cached. */
export interface ModelRequest extends Omit<Preamble, 'roster'> {
  messages: readonly WindowMessage[];
  /** `none` keeps the tools in the request, so that caches and thinking blocks stay valid, but forbids their use. */
  toolChoice: 'auto' | 'none';
  /** The run's step, from 1. It is not sent. A request for a summary has none. */
  step?: number;
  /** How many of the agent's models before this one have its name. Each may be another account. It is not sent. */
  namesakes?: number;
}

export interface ModelReply {
  text: string;
  calls: RequestedCall[];
  stop: StopReason;
  /** The reply is truncated because the conversation filled the context, not because of the output limit. */
  isOutOfContext?: boolean;
  usage: Usage;
  native?: NativeReply;
}

export interface RequestedCall {
  /** The tool's own name, mapped back from the wire. A name that was never offered stays as the model wrote it. */
  name: string;
  /** `{}` when `fault` is set. */
  input: JsonObject;
  /** Why the arguments cannot be used, in words for the model. */
  fault?: string;
}

export type ModelErrorCode =
  'model_auth' | 'model_quota' | 'model_not_found' | 'context_overflow' | 'model_rejected' | 'model_unavailable';

/**
 * A request to a model failed. The message is short and free of secrets, as it is written to Temporal's history.
 * For the same reason there is no `cause`: Temporal would record the provider's own words, which can quote the key.
 */
export class ModelError extends Error {
  override readonly name = 'ModelError';
  /** Whether the same request may succeed later, with nobody having to act. */
  readonly retryable: boolean;
  /** How long the provider asked us to wait before trying again. */
  readonly retryAfterMs?: number;
  /** Whether the provider said nothing for as long as it may. */
  readonly isSilence?: boolean;
  /** An estimate of what the attempt used, if the model had begun to write. */
  readonly usage?: Usage;

  constructor(
    readonly code: ModelErrorCode,
    message: string,
    { retryAfterMs, isSilence, usage }: Pick<ModelError, 'retryAfterMs' | 'isSilence' | 'usage'> = {},
  ) {
    super(message);
    this.retryable = code === 'model_unavailable';
    this.retryAfterMs = retryAfterMs;
    this.isSilence = isSilence;
    this.usage = usage;
  }
}
