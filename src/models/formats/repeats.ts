/** Makes one call of what a stream splits, restates or repeats, so that a payment runs once. */
import { isDeepStrictEqual } from 'node:util';
import { createScanner } from 'jsonc-parser';
import { isObject } from '../../json/values.js';
import type { FormatContext } from './format.js';

/** A call as its server sent it. */
export interface SentCall {
  id?: string | null;
  /** The place that a Chat Completions stream gave it. */
  index?: number;
  name: string;
  /** The arguments. */
  text: string;
}

type Arguments = Record<string, unknown>;

/** The arguments in this text, if it is one whole JSON object. */
function objectIn(text: string): Arguments | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The text of a call's arguments, from its fragments. Servers also send all the text so far in each fragment, the whole
 * again after the fragments, or `{}` before them. Objects that disagree are left joined, so that the call does not run.
 */
export function joinArguments(fragments: readonly string[]): string {
  const joined = fragments.join('');
  if (objectIn(joined)) return joined;
  const pieces = fragments.filter((piece) => piece !== '');
  const last = pieces.pop() ?? '';
  const restates = last.startsWith(pieces.join('')) || pieces.every((piece) => last.startsWith(piece));
  if (restates && objectIn(last)) return last;
  const versions = splitObjects(joined).map((text) => ({ text, input: objectIn(text) }));
  const fullest = versions.reduce((best, next) => (covers(best.input, next.input) ? best : next), {
    text: joined,
    input: undefined,
  });
  return versions.every(({ input }) => covers(fullest.input, input)) ? fullest.text : joined;
}

/** Cuts a text after each object that closes at its top level. */
function splitObjects(text: string): string[] {
  const scanner = createScanner(text, true);
  const parts: string[] = [];
  let [start, depth] = [0, 0];
  while (scanner.getPosition() < text.length) {
    scanner.scan();
    const character = text[scanner.getTokenOffset()];
    if (character === '{') depth++;
    if (character !== '}' || --depth > 0) continue;
    parts.push(text.slice(start, scanner.getPosition()));
    start = scanner.getPosition();
  }
  return [...parts, text.slice(start)].filter((part) => part.trim() !== '');
}

/** Whether `whole` has all that `part` has. */
function covers(whole: Arguments | undefined, part: Arguments | undefined): boolean {
  if (!whole || !part) return false;
  return Object.entries(part).every(([key, value]) => isDeepStrictEqual(whole[key], value));
}

/**
 * Leaves out the calls that a stream has sent before; of two versions, the fuller stays. Equal arguments do not make a
 * repeat: it must have the same id or, lacking one, the same index. `callIn` gives nothing for a part that is no call.
 */
export function withoutRepeats<Part>(
  parts: readonly Part[],
  { isWhole }: FormatContext,
  callIn: (part: Part) => SentCall | undefined,
): Part[] {
  if (isWhole) return [...parts];
  const kept: Part[] = [];
  const firsts = new Map<string, Original>();
  for (const part of parts) {
    const call = callIn(part);
    if (!call) {
      kept.push(part);
      continue;
    }
    const version = { ...call, input: objectIn(call.text.trim() || '{}') };
    const keys = [call.id && `id ${call.id}`, call.index !== undefined && `index ${call.index}`]
      .filter(Boolean)
      .flatMap((key) => [JSON.stringify([call.name, key, call.text]), JSON.stringify([call.name, key])]);
    const first = keys.map((key) => firsts.get(key)).find((earlier) => earlier && isRepeat(version, earlier));
    const at = first?.at ?? kept.length;
    if (first && (!version.input || covers(first.input, version.input))) continue;
    kept[at] = part;
    for (const key of keys) firsts.set(key, { ...version, at });
  }
  return kept;
}

type Version = SentCall & { input?: Arguments };
type Original = Version & { at: number };

function isRepeat(later: Version, earlier: Version): boolean {
  if (later.id && earlier.id && later.id !== earlier.id) return false;
  if (later.text === earlier.text) return true;
  const [adds, drops] = [covers(later.input, earlier.input), covers(earlier.input, later.input)];
  // Some servers give one id, or one index, to all of a reply's calls. So a call that has only one of these in common
  // with another is not taken for a fuller version of it, unless that other is an empty placeholder.
  if (later.index !== undefined && earlier.index !== undefined && later.index !== earlier.index) return adds && drops;
  const isEmpty = ({ input }: Version): boolean => covers({}, input);
  return later.id || earlier.id || isEmpty(later) || isEmpty(earlier) ? adds || drops : adds && drops;
}
