/** A turn's record of which tools it has. It holds no schemas, so it stays small however many there are. */
import { createHash } from 'node:crypto';
import type { Origin } from '../../core/calls.js';
import type { RosterEntry } from '../../core/messages.js';
import type { Tool } from '../tool.js';

const FINGERPRINT_LENGTH = 8;

/** The same roster is read at every step. */
const parsed = new WeakMap<RosterEntry, { fingerprints: Set<string>; renamed: Map<string, string> }>();

export function toRoster(tools: readonly Tool[]): RosterEntry[] {
  const shelves = new Map<string | undefined, RosterEntry>();
  for (const { name, internals } of tools) {
    const { connector, name: bare = name } = internals.policy.origin ?? {};
    const shelf = shelves.get(connector) ?? { connector, fingerprints: '' };
    shelves.set(connector, shelf);
    shelf.fingerprints += fingerprint(bare);
    if (bare === name) continue;
    shelf.renamed ??= [];
    shelf.renamed.push([bare, name]);
  }
  return [...shelves.values()];
}

/** What the turn calls the shelf's tool of this bare name, if the turn has it. */
export function nameOn(shelf: RosterEntry, bare: string): string | undefined {
  const { fingerprints, renamed } = parse(shelf);
  return fingerprints.has(fingerprint(bare)) ? (renamed.get(bare) ?? bare) : undefined;
}

/** Says whether the turn has a tool of this name and, if it is a connector's, where that is. */
export function locate(roster: readonly RosterEntry[], name: string): { origin?: Origin } | undefined {
  for (const shelf of roster) {
    const bare = shelf.renamed?.find(([, given]) => given === name)?.[0] ?? name;
    if (nameOn(shelf, bare) !== name) continue;
    return shelf.connector === undefined ? {} : { origin: { connector: shelf.connector, name: bare } };
  }
  return undefined;
}

function parse(shelf: RosterEntry): NonNullable<ReturnType<typeof parsed.get>> {
  const known = parsed.get(shelf) ?? {
    fingerprints: new Set(shelf.fingerprints.match(new RegExp(`.{${FINGERPRINT_LENGTH}}`, 'g'))),
    renamed: new Map(shelf.renamed),
  };
  parsed.set(shelf, known);
  return known;
}

function fingerprint(name: string): string {
  return createHash('sha256').update(name).digest('base64url').slice(0, FINGERPRINT_LENGTH);
}
