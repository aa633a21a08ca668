import type { Preamble, WindowMessage } from '../core/messages.js';
import type { Carried, Compacted, Gauge } from '../core/protocol.js';
import { estimateTokens, type WindowDelta } from '../core/window.js';

/** The rest of the context is left for the reply. */
const FULL = 0.8;
/** If the instructions and the request alone nearly fill the context, this keeps every step from compacting. */
const MIN_GROWTH = 0.1;

/** The workflow's view of the model's window: the changes that no activity has had yet, and how full it is. */
export class Window {
  delta: WindowDelta;
  readonly gauge: Gauge;

  constructor(carried?: Carried) {
    this.delta = { prefix: carried?.window.hash, messages: [] };
    this.gauge = carried?.gauge ?? { estimated: 0, surplus: 0, floor: 0, fixed: 0 };
  }

  get tokens(): number {
    return this.gauge.estimated + this.gauge.surplus;
  }

  isNear(contextTokens: number): boolean {
    return this.tokens >= contextTokens * FULL;
  }

  hasGrown(contextTokens: number): boolean {
    return this.tokens - this.gauge.floor >= contextTokens * MIN_GROWTH;
  }

  /** The context that is left for steps. If that is little, the request will be compacted to make room. */
  spareTokens(contextTokens: number): number {
    return Math.max(contextTokens - this.gauge.fixed, contextTokens / 4);
  }

  /** The turn's request must have been added. */
  setPreamble(preamble: Preamble): void {
    this.delta.preamble = preamble;
    this.gauge.estimated += estimateTokens({ preamble });
    this.gauge.fixed = estimateTokens({ preamble, messages: this.delta.messages.slice(-1) });
  }

  add(messages: WindowMessage[]): void {
    this.delta.messages = this.delta.messages.concat(messages);
    this.gauge.estimated += estimateTokens({ messages });
  }

  /** Notes that an activity has had the delta, and that the window it gave has this hash. */
  markSent(hash: string): void {
    this.delta = { prefix: hash, messages: [] };
  }

  /** Notes the provider's own count for the window. One that is too low, or absent, is not believed. */
  calibrate(inputTokens: number): void {
    this.gauge.surplus = Math.max(0, inputTokens - this.gauge.estimated);
  }

  applyCompaction({ hash, outcome }: Compacted): void {
    this.markSent(hash);
    if (outcome) {
      this.delta.compaction = outcome.compaction;
      this.gauge.surplus = Math.floor((this.gauge.surplus * outcome.estimatedTokens) / this.gauge.estimated);
      this.gauge.estimated = outcome.estimatedTokens;
    }
    this.gauge.floor = this.tokens;
  }
}
