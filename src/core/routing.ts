/** A large catalogue is reached through two fixed tools. Only the model's window shows the second: all else sees through it. */
import { MAX_DEPTH } from './bounds.js';
import { isObject, type Json, type JsonObject, nestsDeeperThan } from './json.js';
import { aName } from './options.js';

export const SEARCH_TOOLS = 'search_tools';
export const CALL_TOOL = 'call_tool';

/** The call that a sound call to `call_tool` stands for. Any other is given back as it is. */
export function toRealCall<Call extends { name: string; input: JsonObject }>(call: Call): Call {
  if (call.name !== CALL_TOOL) return call;
  const { name, input: given, ...stray } = call.input;
  const input = typeof given === 'string' ? decode(given) : (given ?? {});
  // Arguments that were put beside the name must not be lost, or the tool would run without them.
  const isSound = aName.accepts(name) && name !== CALL_TOOL && isObject(input) && Object.keys(stray).length === 0;
  return isSound ? { ...call, name, input } : call;
}

/** Some models cannot write an object whose fields are not declared, and give its JSON instead. */
function decode(text: string): Json | undefined {
  try {
    const value: Json = JSON.parse(text);
    return nestsDeeperThan(value, MAX_DEPTH) ? undefined : value;
  } catch {
    return undefined;
  }
}
