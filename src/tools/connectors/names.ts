import { createHash } from 'node:crypto';
import { aName, MAX_NAME_LENGTH } from '../../options/rules.js';

const HASH_LENGTH = 8;

/** A name that Pawl takes. One that must change gets a hash of itself, so that it stays distinct and stable. */
export function toToolName(name: string): string {
  return aName.accepts(name) ? name : withHash(name);
}

/** The name of a connector's tool when another tool has its bare one. */
export function qualify(connector: string, name: string): string {
  return toToolName(`${connector.replace(/[^\w-]+/g, '_')}_${name}`);
}

/** Gives each of the connectors' tools a name that no other has, in their order. Names in `taken` are not to be had. */
export function nameApart(tools: readonly { connector: string; name: string }[], taken: Iterable<string>): string[] {
  const used = new Set(taken);
  const contested = new Set<string>();
  for (const { name } of tools) (used.has(name) ? contested : used).add(name);
  return tools.map(({ connector, name }) => {
    if (!contested.has(name)) return name;
    let candidate = qualify(connector, name);
    while (used.has(candidate)) candidate = withHash(candidate);
    used.add(candidate);
    return candidate;
  });
}

function withHash(name: string): string {
  const stem = name.replace(/[^\w.:/-]+/g, '_').slice(0, MAX_NAME_LENGTH - HASH_LENGTH - 1);
  return `${stem}_${createHash('sha256').update(name).digest('hex').slice(0, HASH_LENGTH)}`;
}
