import { MAX_DEPTH, MAX_STATE_BYTES } from '../core/bounds.js';
import { findJsonFault, type Json, toPlainJson } from '../core/json.js';

/** A copy of a tool's state that can be recorded. It throws if there can be none. */
export function toState(value: unknown): Json {
  const fault = findJsonFault('it', value ?? null, MAX_STATE_BYTES, MAX_DEPTH);
  if (fault !== undefined) throw new TypeError(fault);
  return toPlainJson(value);
}
