import { MAX_DEPTH } from '../core/bounds.js';
import { CALL_TOOL } from '../core/messages.js';
import { messageOf } from '../errors/errors.js';
import { findNumberFault } from '../json/numbers.js';
import { isObject, type JsonObject, nestsDeeperThan } from '../json/values.js';
import type { RequestedCall } from './model.js';
import { isWellFormed, wellFormed } from './well-formed.js';

export const TOO_DEEP = `The arguments nest more than ${MAX_DEPTH} levels deep.`;

/** A call's arguments as text. Some compatible servers send the parsed object instead. */
export function argumentText(sent: unknown): string {
  if (sent === undefined || sent === null) return '';
  return typeof sent === 'string' ? sent : JSON.stringify(sent);
}

/**
 * Reads a call from the JSON text of its arguments. No text means no arguments. It never throws: the call has a `fault`
 * if the text is not a JSON object, nests too deeply, or holds a number that parsing would change.
 */
export function parseToolCall(name: string, text: string): RequestedCall {
  const faulty = (fault: string): RequestedCall => ({ name, input: {}, fault });
  let input: unknown;
  try {
    input = JSON.parse(text.trim() || '{}');
  } catch (error) {
    return faulty(`The arguments are not valid JSON (${messageOf(error)}). Send them again as one JSON object.`);
  }
  if (!isObject(input)) return faulty('The arguments must be a JSON object, with one key for each parameter.');
  if (nestsDeeperThan(input, MAX_DEPTH)) return faulty(TOO_DEEP);
  // A call through the catalogue may have its real arguments as JSON in a string.
  const inner = name === CALL_TOOL && typeof input.input === 'string' ? input.input : '';
  const numberFault = findNumberFault(text) ?? findNumberFault(inner);
  if (numberFault !== undefined) return faulty(`This call did not run, because ${numberFault}.`);
  return { name, input: input as JsonObject };
}

export function writeArguments(input: JsonObject): string {
  return JSON.stringify(wellFormed(input));
}

/**
 * What a native reply must keep of a call's arguments. That is nothing if `writeArguments` gives the same text, and
 * nothing if the text is unusable, as servers parse the calls in a conversation and refuse a request over a bad one.
 */
export function argumentsToKeep(call: RequestedCall, text: string): { arguments?: string } {
  const usable = call.fault === undefined && text.trim() !== '' && isWellFormed(call.input);
  return usable && text !== writeArguments(call.input) ? { arguments: text } : {};
}
