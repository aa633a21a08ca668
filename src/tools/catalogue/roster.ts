/** A turn's record of which tools it has. It holds no schemas, so it stays small however many there are. */
import { createHash } from 'node:crypto';
import type { Origin } from '../../core/calls.js';
import type { RosterEntry } from '../../core/messages.js';
import type { Tool } from '../tool.js';

const FINGERPRINT_LENGTH = 8;

/** The same roster is read at every step. */
const parsed = new WeakMap<RosterEntry, { fingerprints: Set<string>; renamed: Map<string, string> }>();

export function toRoster(tools: readonly Tool[]): RosterEntry[] {
  const entries = new Map<string | undefined, RosterEntry>();
  for (const { name, internals } of tools) {
    const { connector, name: bare = name } = internals.policy.origin ?? {};
    const entry = entries.get(connector) ?? { connector, fingerprints: '' };
    entries.set(connector, entry);
    entry.fingerprints += fingerprint(bare);
    if (bare === name) continue;
    entry.renamed ??= [];
    entry.renamed.push([bare, name]);
  }
  return [...entries.values()];
}

/** What the turn calls the entry's tool of this bare name, if the turn has it. */
export function nameOn(entry: RosterEntry, bare: string): string | undefined {
  const { fingerprints, renamed } = parse(entry);
  return fingerprints.has(fingerprint(bare)) ? (renamed.get(bare) ?? bare) : undefined;
}

/** Says whether the turn has a tool of this name and, if it is a connector's, where that is. */
export function locate(roster: readonly RosterEntry[], name: string): { origin?: Origin } | undefined {
  for (const entry of roster) {
    const bare = entry.renamed?.find(([, given]) => given === name)?.[0] ?? name;
    if (nameOn(entry, bare) !== name) continue;
    return entry.connector === undefined ? {} : { origin: { connector: entry.connector, name: bare } };
  }
  return undefined;
}

function parse(entry: RosterEntry): NonNullable<ReturnType<typeof parsed.get>> {
  const known = parsed.get(entry) ?? {
    fingerprints: new Set(entry.fingerprints.match(new RegExp(`.{${FINGERPRINT_LENGTH}}`, 'g'))),
    renamed: new Map(entry.renamed),
  };
  parsed.set(entry, known);
  return known;
}

function fingerprint(name: string): string {
  return createHash('sha256').update(name).digest('base64url').slice(0, FINGERPRINT_LENGTH);
}
