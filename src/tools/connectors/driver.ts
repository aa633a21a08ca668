/** What a kind of connector must supply. Names, policies, pins and validation are the same for all kinds. */

import type { Effects } from '../../core/retries.js';
import type { Json, JsonObject } from '../../json/values.js';
import type { RunContext, ToolContext } from '../context.js';

export type ListContext = RunContext & Pick<ToolContext, 'token'>;

export interface Driver {
  readonly kind: 'mcp' | 'openapi';
  readonly name: string;
  /** Whether the listing depends on who asks, so that there is none without a run's context. */
  readonly isPersonal?: boolean;
  /**
   * It is asked before every call, so it must answer from memory while nothing has changed, with the very same
   * object. A `PawlError` says that the definition is wrong, and stops a worker from starting. Any other error says
   * that the server is out of reach for now. Messages must hold no secret, as they enter history.
   */
  list(ctx?: ListContext): Promise<Listing>;
  /** Ends every connection and process. A later `list` or call may open new ones. */
  close(): Promise<void>;
}

export interface Listing {
  /** What the server or document says of itself. */
  description: string;
  operations: readonly Operation[];
  /** What had to be left out. */
  faults?: readonly { operation: string; reason: string }[];
  /** The tools that settings of the driver's own name, and that the server or document lacks. */
  missing?: readonly { name: string; reason: string }[];
}

export interface Operation {
  /** As the server or document has it. It is unique in its listing. */
  name: string;
  /** Its first line counts for the most in a search. */
  description: string;
  /** If they are `unknown`, and the user does not say that it is safe to repeat, its tool is `atMostOnce`. */
  effects: Effects;
  /**
   * The arguments, as a JSON Schema that refers to nothing outside itself. It is asked for on first use, and may throw.
   * It may hold marked numbers, and so may the input of `call`: see number-marks.ts.
   */
  schema(): JsonObject;
  /** Whether a call would leave out the field at this path, if it had this value. */
  omits?(path: readonly string[], value: Json): boolean;
  /**
   * Makes one attempt. A `ToolError` goes to the model, a `NoEffectError` says that nothing was sent, and
   * any other error leaves the outcome unknown.
   */
  call(input: JsonObject, ctx: ToolContext, policy: { atMostOnce: boolean }): Promise<unknown>;
}
