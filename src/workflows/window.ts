import type { Preamble, WindowMessage } from '../core/messages.js';
import type { WindowDelta } from '../core/protocol.js';

/** The conversation that the model sees, kept as what it has not been sent yet. */
export class Window {
  private unsent: WindowDelta = { messages: [] };

  get delta(): WindowDelta {
    return this.unsent;
  }

  setPreamble(preamble: Preamble): void {
    this.unsent.preamble = preamble;
  }

  add(...messages: WindowMessage[]): void {
    this.unsent.messages.push(...messages);
  }

  /** Notes that the model has had the delta, and that the window it saw has this hash. */
  markSent(hash: string): void {
    this.unsent = { prefix: hash, messages: [] };
  }
}
