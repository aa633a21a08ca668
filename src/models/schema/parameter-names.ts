/** Gemini refuses some names of parameters. This renames them in schemas, and translates arguments both ways. */
import type { ToolSpec } from '../../core/messages.js';
import { asList, asNode, mapSubschemas, schemasIn } from '../../json/schema.js';
import { isObject, type Json, type JsonObject } from '../../json/values.js';
import type { ModelMessage } from '../model.js';
import { mapParameterNames, type ToolNames } from '../tool-names.js';

/** The names that Gemini is given for a schema's properties, at any depth, or `undefined` if all can stay as they are. */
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

type Call = { name: string; input: JsonObject };

const renamings = new WeakMap<JsonObject, ToolNames | undefined>();

/** A changed name ends in a hash, so no other key is taken for one, and arguments that have none stay as they are. */
export function withOwnParameters<Given extends Call>(call: Given, tools: readonly ToolSpec[]): Given {
  return translate(call, tools, 'fromWire');
}

/** Renames the arguments in the replies that the model did not write. Its own go back as it wrote them. */
export function withWireParameters(messages: readonly ModelMessage[], tools: readonly ToolSpec[]): ModelMessage[] {
  return messages.map((message) => {
    if (message.role !== 'assistant' || message.native !== undefined) return message;
    return { ...message, calls: message.calls.map((call) => translate(call, tools, 'toWire')) };
  });
}

function translate<Given extends Call>(call: Given, tools: readonly ToolSpec[], direction: keyof ToolNames): Given {
  const schema = tools.find(({ name }) => name === call.name)?.schema;
  if (!schema) return call;
  if (!renamings.has(schema)) renamings.set(schema, renamingFor(schema));
  const names = renamings.get(schema);
  return names ? { ...call, input: renameKeys(call.input, names[direction]) as JsonObject } : call;
}

function renameKeys(value: Json, rename: (key: string) => string): Json {
  if (Array.isArray(value)) return value.map((item) => renameKeys(item, rename));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [rename(key), renameKeys(child, rename)]));
}
