/** What the HTTP server sets on a turn, and no caller can. It is recorded with the turn's other options. */
import type { Json, JsonObject } from '../json/values.js';
import type { Limits, TurnLimits } from './limits.js';

export interface Confinement {
  /** No other tool is offered, here or to a sub-agent. One list serves many agents, so an unknown name is no fault. */
  permittedTools?: readonly string[];
  /** An end user chose the run's id, perhaps one that a backend means to use. */
  isByEndUser?: true;
  /** The turn's `limits` and `toolConcurrency` can only lower the agent's. */
  isCapped?: true;
  /** A JSON Schema that the answer must fit. The server has told the model of it. */
  answerSchema?: JsonObject;
}

/** What a turn may reach, for the server to compare with an identity that would steer or resume it. */
export interface Reach extends Pick<Confinement, 'permittedTools' | 'isCapped'> {
  context?: Json;
  /** The highest limits that an end user may ask for. They are unknown until the turn has been prepared. */
  ceiling?: TurnLimits;
}

/** The limits that were asked for, each no higher than the ceiling's. */
export function capLimits(asked: Limits, ceiling: Limits): Limits {
  const given = Object.entries(asked).filter(([, limit]) => limit !== undefined) as [keyof Limits, number][];
  return Object.fromEntries(given.map(([name, limit]) => [name, Math.min(limit, ceiling[name] ?? limit)]));
}
