/** Makes the `input` option agree with the function that it stands before. */
import type { $ZodTypes } from 'zod/v4/core';
import type { Schema } from '../../core/public.js';
import { asList, asNode, BRANCHING } from '../../json/schema.js';
import { isObject, type JsonObject } from '../../json/values.js';
import { ToolError } from '../../tools/public.js';
import type { Parameter } from './signature.js';

/** What a function asks of its input. */
interface Needs {
  parameters: Parameter[];
  required: string[];
}

/** A disagreement that can be known before any call. `schema` is `input` as JSON Schema. */
export function findMismatch(input: Schema, schema: JsonObject, { parameters, required }: Needs): string | undefined {
  const zod = unwrap(input);
  if (zod?.type === 'pipe') return undefined;
  const missing = required.find((name) => !isNamed(schema, name));
  if (missing !== undefined) return `"input" has no field for the parameter "${missing}". Add one`;
  const properties = asNode(schema.properties);
  const mayBeAbsent = (name: string): boolean =>
    zod?.type === 'object'
      ? zod.shape[name]?._zod.optout === 'optional'
      : !hasBranches(schema) && !asList(schema.required).includes(name) && !('default' in asNode(properties[name]));
  const optional = required.find((name) => Object.hasOwn(properties, name) && mayBeAbsent(name));
  if (optional !== undefined) {
    return `"input" makes "${optional}" optional, but the function requires it. Require it, or give it a default`;
  }
  const unused = Object.keys(properties).find((name) => !isTaken(parameters, name));
  if (unused === undefined) return undefined;
  return `"input" has the field "${unused}", which no parameter takes. Rename it or remove it`;
}

/** What a transform or a union gives is known only once a call has been validated. */
export function checkRequired(input: Map<string, unknown>, required: string[]): void {
  const problems = required.filter((name) => input.get(name) === undefined).map((name) => `${name}: is required`);
  if (problems.length > 0) throw new ToolError(`The arguments are not valid: ${problems.join('; ')}`);
}

/** The definition of a zod schema, inside any wrapper such as `readonly`. */
function unwrap(input: Schema): $ZodTypes['_zod']['def'] | undefined {
  if (!('_zod' in input)) return undefined;
  const { def } = (input as unknown as $ZodTypes)._zod;
  if (def.type === 'lazy') return unwrap(def.getter());
  return 'innerType' in def ? unwrap(def.innerType) : def;
}

function hasBranches(schema: JsonObject): boolean {
  return [...BRANCHING, '$ref'].some((keyword) => keyword in schema);
}

/** A union or a record has no one list of fields, and is taken to name them all. */
function isNamed(schema: JsonObject, key: string): boolean {
  return hasBranches(schema) || !isObject(schema.properties) || Object.hasOwn(schema.properties, key);
}

function isTaken(parameters: Parameter[], key: string): boolean {
  return parameters.some((parameter) => {
    if (parameter.kind === 'context') return false;
    return parameter.kind === 'fields' ? (parameter.names?.includes(key) ?? true) : parameter.name === key;
  });
}
