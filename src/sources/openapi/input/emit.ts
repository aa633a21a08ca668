import { mark } from '../../../json/number-marks.js';
import { asList, asNode, mapSubschemas } from '../../../json/schema.js';
import { isObject, type JsonObject } from '../../../json/values.js';
import { numbered } from '../../../text/numbered.js';

/** With YAML's aliases, a few lines can stand for an `enum` or a `default` of any size. */
const MAX_VALUES = 500_000;
/** A schema this short is cheaper to repeat than to refer to. */
const MAX_REPEATED_LENGTH = 120;

const ANNOTATIONS = ['description', 'default', 'deprecated'];

/**
 * Writes linked schemas as one finite JSON Schema. A schema that is used once stands where it is used, which models read
 * best. The others, and so at least one in every cycle, go under `$defs`.
 */
export function toFiniteSchema(root: JsonObject, suggestedNames: ReadonlyMap<JsonObject, string>): JsonObject {
  cutLoops(countUses(root).keys());
  const uses = countUses(root);
  const names = new Map<JsonObject, string>();
  const taken = new Set<string>();

  function nameOf(node: JsonObject): string {
    const suggested = suggestedNames.get(node) ?? '';
    const stem = /^[A-Za-z][\w.-]*$/.test(suggested) ? suggested : 'Schema';
    const name = numbered(stem, taken);
    taken.add(name);
    names.set(node, name);
    return name;
  }

  function place(node: JsonObject): JsonObject {
    if (uses.get(node) === 1 || isShort(node)) return write(node);
    return { $ref: `#/$defs/${names.get(node) ?? nameOf(node)}` };
  }

  function write(node: JsonObject): JsonObject {
    const written = mapSubschemas(node, place);
    const { allOf, ...rest } = written;
    const isWrapper = asList(allOf).length === 1 && Object.keys(rest).every((key) => ANNOTATIONS.includes(key));
    return isWrapper ? { ...asNode(asList(allOf)[0]), ...rest } : written;
  }

  const top = write(root);
  const definitions: [string, JsonObject][] = [];
  // Writing a definition may name more of them, which this loop then reaches.
  for (const [node, name] of names) definitions.push([name, write(node)]);
  return JSON.parse(stringify(definitions.length > 0 ? { ...top, $defs: Object.fromEntries(definitions) } : top));
}

/** A schema that is its own branch, with no field or item between, would send a validator round without end. */
function cutLoops(nodes: Iterable<JsonObject>): void {
  const seen = new Set<JsonObject>();
  const open = new Set<JsonObject>();
  function visit(node: JsonObject): JsonObject {
    if (open.has(node)) return {};
    if (seen.has(node)) return node;
    seen.add(node);
    open.add(node);
    for (const keyword of ['allOf', 'anyOf'].filter((each) => each in node)) {
      node[keyword] = asList(node[keyword]).map((branch) => (isObject(branch) ? visit(branch) : branch));
    }
    open.delete(node);
    return node;
  }
  for (const node of nodes) visit(node);
}

function countUses(root: JsonObject): Map<JsonObject, number> {
  const uses = new Map([[root, 1]]);
  for (const node of uses.keys()) for (const child of childrenOf(node)) uses.set(child, (uses.get(child) ?? 0) + 1);
  return uses;
}

function childrenOf(node: JsonObject): JsonObject[] {
  const children: JsonObject[] = [];
  mapSubschemas(node, (child) => {
    children.push(child);
    return child;
  });
  return children;
}

function isShort(node: JsonObject): boolean {
  return childrenOf(node).length === 0 && stringify(node).length <= MAX_REPEATED_LENGTH;
}

function stringify(schema: JsonObject): string {
  let values = 0;
  return JSON.stringify(schema, (_key, value: unknown) => {
    if (++values > MAX_VALUES) throw new Error(`Its schema holds more than ${MAX_VALUES} values. Leave the tool out.`);
    return typeof value === 'bigint' ? mark(String(value)) : value;
  });
}
