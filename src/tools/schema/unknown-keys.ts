import { isObject, type JsonObject } from '../../core/json.js';
import { asList, asNode, resolveRef } from '../../core/schema.js';
import { invalid, type Validator } from './validator.js';

/** Also refuses an argument that no branch of the schema names. What lies deeper is left to the schema. */
export function rejectUnknownKeys({ schema, validate }: Validator): Validator {
  const branches = branchesOf(schema);
  const names = new Set(branches.flatMap(({ properties }) => Object.keys(asNode(properties))));
  const patterns = branches.flatMap(({ patternProperties }) => Object.keys(asNode(patternProperties)));
  const isKnown = (key: string): boolean => names.has(key) || patterns.some((text) => new RegExp(text, 'u').test(key));
  const message = `is not one of the arguments, which are: ${[...names].join(', ') || 'none'}`;
  return {
    // Beside branches, this keyword would refuse what they name.
    schema: branches.length === 1 ? { ...schema, additionalProperties: false } : schema,
    async validate(supplied) {
      const unknown = isObject(supplied) ? Object.keys(supplied).filter((key) => !isKnown(key)) : [];
      return unknown.length > 0 ? invalid([{ path: [unknown.join(', ')], message }]) : validate(supplied);
    },
  };
}

function branchesOf(root: JsonObject): JsonObject[] {
  const branches = new Set([root]);
  // A set's loop also reaches what is added during it.
  for (const { $ref, allOf, anyOf, oneOf } of branches) {
    for (const branch of [resolveRef($ref, root), ...[allOf, anyOf, oneOf].flatMap(asList)]) {
      if (isObject(branch)) branches.add(branch);
    }
  }
  return [...branches];
}
