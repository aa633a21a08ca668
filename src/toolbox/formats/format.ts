import type { ToolSpec, WindowMessage } from '../../core/messages.js';
import type { Json, JsonObject } from '../../json/values.js';
import type { EventSink } from '../../models/http/stream.js';
import type { ModelReply } from '../../models/model.js';
import type { Reception } from '../../models/wire/repeats.js';

/** The provider that is spoken to, and the tools that it is offered. */
export interface Audience extends Reception {
  tools: readonly ToolSpec[];
}

export type Reading = Pick<ModelReply, 'text' | 'calls' | 'stop' | 'native'>;

export interface Reader extends EventSink {
  /** Throws a `Failure` if the reply must be discarded. */
  finish(): Reading;
}

/** One wire format, in the pieces that a loop of the user's own needs. */
export interface Format {
  declare(audience: Audience): JsonObject[];
  /** Whether this is a response that was not streamed. */
  isWhole(response: Record<string, unknown>): boolean;
  /** Whether this is an event that only this format's streams hold. */
  isEvent(event: Record<string, unknown>): boolean;
  /** Why a response or an event that has this format's shape would be misread, and what to do. */
  findFault?(part: Record<string, unknown>): string | undefined;
  /** The events that would have carried a whole response, so that one reader serves for both. */
  toEvents(response: Record<string, unknown>): object[];
  reader(audience: Audience): Reader;
  /** The provider's id for each call of a native reply. */
  idsIn(native: Json): unknown[];
  render(messages: readonly WindowMessage[], audience: Audience): JsonObject[];
}
