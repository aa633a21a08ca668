import { createHash } from 'node:crypto';

export interface ToolNames {
  /** A name that every provider accepts. It serves for tools that are not on offer, too, as old calls may name them. */
  toWire(name: string): string;
  /** The offered tool that has this wire name. Any other name is returned as it is. */
  fromWire(wireName: string): string;
}

/** The names that are accepted, and the characters that no such name holds. */
interface Alphabet {
  accepted: RegExp;
  foreign: RegExp;
}

const TOOLS: Alphabet = { accepted: /^[A-Za-z_][\w-]{0,63}$/, foreign: /[^\w-]/g };
const PARAMETERS: Alphabet = { accepted: /^[A-Za-z_]\w{0,63}$/, foreign: /\W/g };
const HASH_LENGTH = 8;
const STEM_LENGTH = 64 - HASH_LENGTH - 1;

/**
 * Maps tool names to distinct portable ones. A portable name is kept. Any other gets a hash of itself as a suffix,
 * not a counter, so that adding or removing one tool does not rename another in the middle of a conversation.
 */
export function mapToolNames(offered: readonly string[]): ToolNames {
  return mapNames(offered, TOOLS);
}

/** Does the same for the names of parameters, by Gemini's rule for them. */
export function mapParameterNames(declared: readonly string[]): ToolNames {
  return mapNames(declared, PARAMETERS);
}

function mapNames(offered: readonly string[], { accepted, foreign }: Alphabet): ToolNames {
  const byWireName = new Map(offered.filter((name) => accepted.test(name)).map((name) => [name, name]));

  function toWire(name: string): string {
    // Each offered tool can block one candidate at most, so this ends.
    for (let salt = 0; ; salt++) {
      const candidate = salt === 0 && accepted.test(name) ? name : disguise(name, salt, foreign);
      if ((byWireName.get(candidate) ?? name) === name) return candidate;
    }
  }

  for (const name of offered.toSorted()) byWireName.set(toWire(name), name);
  return { toWire, fromWire: (wireName) => byWireName.get(wireName) ?? wireName };
}

function disguise(name: string, salt: number, foreign: RegExp): string {
  const stem = name.replace(foreign, '_').replace(/^(?![A-Za-z_])/, '_');
  const hash = createHash('sha256').update(`${salt}:${name}`).digest('hex');
  return `${stem.slice(0, STEM_LENGTH)}_${hash.slice(0, HASH_LENGTH)}`;
}
