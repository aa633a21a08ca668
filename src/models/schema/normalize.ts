import { mapSubschemas, resolveRef } from '../../json/schema.js';
import type { JsonObject } from '../../json/values.js';

/** Keywords that say where a schema lives, and mean nothing once it has been rearranged. */
const BOOKKEEPING = [
  ...['$schema', '$id', 'id', '$comment', '$vocabulary', '$defs', 'definitions'],
  ...['$anchor', '$dynamicAnchor', '$dynamicRef', '$recursiveAnchor', '$recursiveRef'],
];

/**
 * Rewrites a schema of any draft as self-contained draft 2020-12. Whatever it refers to in `document` is gathered
 * under `$defs`, and a reference to anything else is dropped.
 */
export function normalize(schema: JsonObject, document: JsonObject): JsonObject {
  const names = new Map<JsonObject, string>();
  const taken = new Set<string>();

  function nameOf(target: JsonObject, ref: string): string {
    const known = names.get(target);
    if (known) return known;
    const stem = /\/([A-Za-z][\w.-]*)$/.exec(ref)?.[1] ?? 'Schema';
    let name = stem;
    for (let n = taken.size; taken.has(name); n++) name = `${stem}_${n}`;
    names.set(target, name);
    taken.add(name);
    return name;
  }

  function visit({ $ref, ...rest }: JsonObject): JsonObject {
    const node = mapSubschemas(modernize(rest), visit);
    const target = resolveRef($ref, document);
    return target ? { $ref: `#/$defs/${nameOf(target, String($ref))}`, ...node } : node;
  }

  const root = visit(schema);
  const $defs: JsonObject = {};
  // Visiting a definition may name more of them, which this loop then reaches.
  for (const [target, name] of names) $defs[name] = visit(target);
  return names.size > 0 ? { ...root, $defs } : root;
}

function modernize(original: JsonObject): JsonObject {
  const node = Object.fromEntries(Object.entries(original).filter(([keyword]) => !BOOKKEEPING.includes(keyword)));
  if (Array.isArray(node.items)) {
    node.prefixItems = node.items;
    node.items = node.additionalItems ?? {};
  }
  delete node.additionalItems;
  // OpenAI refuses an array whose `items` is not a schema object, so a closed tuple is closed by its length instead.
  if (node.items === false) node.maxItems ??= Array.isArray(node.prefixItems) ? node.prefixItems.length : 0;
  if (typeof node.items === 'boolean' || [node.type].flat().includes('array')) {
    node.items = typeof node.items === 'object' ? node.items : {};
  }
  for (const [bound, exclusive] of [
    ['minimum', 'exclusiveMinimum'],
    ['maximum', 'exclusiveMaximum'],
  ] as const) {
    const limit = node[bound];
    // Draft 4 marks a bound as exclusive with a flag.
    if (node[exclusive] === true && limit !== undefined) {
      node[exclusive] = limit;
      delete node[bound];
    }
    if (typeof node[exclusive] === 'boolean') delete node[exclusive];
    // zod bounds every integer like this, which costs tokens and tells the model nothing.
    if (Math.abs(Number(limit)) === Number.MAX_SAFE_INTEGER) delete node[bound];
  }
  return node;
}
