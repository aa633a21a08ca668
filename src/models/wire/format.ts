import type { JsonObject } from '../../json/values.js';
import type { Quirks } from '../dialects.js';
import type { EventSink } from '../http/stream.js';
import type { ModelReply, ModelRequest } from '../model.js';
import type { ToolNames } from '../tool-names.js';

/** One wire format: pure translation, with no I/O. */
export interface Format {
  /** Part of each native reply's `author`, and so of recorded histories. Never rename one. */
  name: string;
  /** Builds a request's body, and the reader for its reply. The body shares structure with the request. */
  begin(request: ModelRequest, target: Target): { body: JsonObject; reader: ReplyReader };
  /** Fits a finished body, which has the user's `params`, to its conversation. Throws a `Failure` if it cannot. */
  reconcile?(body: JsonObject): JsonObject;
}

/** What suits a format to one model on one server. */
export interface Tailoring {
  quirks: Quirks;
  cacheTtl?: string;
}

/** What it takes to write a conversation for a model, and to read its reply. */
export interface Addressee {
  author: string;
  names: ToolNames;
  maxOutputTokens?: number;
}

/** The model that a request is for. */
export interface Target extends Addressee {
  model: string;
}

/** Assembles one reply. Every fragment of text passes through `take` as it arrives. */
export interface ReplyReader extends EventSink {
  /** The text so far. It is for showing, and the finished reply's may differ. */
  readonly said: string;
  /** Judges the reply once its stream has properly ended. Throws a `Failure` if it must be discarded. */
  finish(): ModelReply;
}

/** A token count from a provider. Some omit theirs, and a `NaN` would disable every limit that it is added to. */
export function tokens(count: unknown): number {
  return typeof count === 'number' && count > 0 && Number.isFinite(count) ? count : 0;
}
