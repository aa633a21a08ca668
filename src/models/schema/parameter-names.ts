import { asList, asNode, mapSubschemas, schemasIn } from '../../json/schema.js';
import type { JsonObject } from '../../json/values.js';
import { mapParameterNames, type ToolNames } from '../tool-names.js';

/** The names that Gemini is given for a schema's properties, at any depth. It is absent if all can stay as they are. */
export function renamingFor(schema: JsonObject): ToolNames | undefined {
  const declared = new Set(schemasIn(schema).flatMap(({ properties }) => Object.keys(asNode(properties))));
  const { toWire, fromWire } = mapParameterNames([...declared]);
  if ([...declared].every((name) => toWire(name) === name)) return undefined;
  // Any other key is data, as in a map of headers.
  return { toWire: (key) => (declared.has(key) ? toWire(key) : key), fromWire };
}

/** Renames the properties of a schema that has no references. */
export function renameProperties(schema: JsonObject, rename: (name: string) => string): JsonObject {
  const node = mapSubschemas(schema, (child) => renameProperties(child, rename));
  if (node.properties) {
    node.properties = Object.fromEntries(
      Object.entries(asNode(node.properties)).map(([name, child]) => [rename(name), child]),
    );
  }
  if (node.required) node.required = asList(node.required).map((name) => rename(String(name)));
  return node;
}
