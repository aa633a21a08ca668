import { asNode } from '../../json/schema.js';
import type { JsonObject } from '../../json/values.js';
import { normalize } from './normalize.js';
import { toObjectRoot } from './object-root.js';
import { renameProperties, renamingFor } from './parameter-names.js';
import { type Subset, toSubset } from './subset.js';

/** `plain` is what both xAI and Moonshot accept. */
export type SchemaDialect = 'openai' | 'anthropic' | 'gemini' | 'plain';

const GEMINI: Subset = { isOpenApi: true, notInEnums: /^$/ };
/** Moonshot refuses an empty string in an enum, and xAI a slash. */
const PLAIN: Subset = { isOpenApi: false, notInEnums: /^$|\// };

const ANTHROPIC_KEY = /^[A-Za-z0-9_.-]{1,64}$/;

/**
 * A tool's schema in a form that a provider accepts outside its strict mode. Arguments keep their shape, and only for
 * Gemini do any change their names. The result may allow more than the original, which is the one to validate against.
 */
export function adaptSchema(schema: JsonObject, dialect: SchemaDialect): JsonObject {
  const portable = normalize(toObjectRoot(schema), schema);
  switch (dialect) {
    case 'openai':
      return portable;
    case 'anthropic':
      return withPlainKeys(portable);
    case 'gemini': {
      const names = renamingFor(schema);
      const reduced = toSubset(portable, GEMINI);
      return names ? renameProperties(reduced, names.toWire) : reduced;
    }
    case 'plain':
      return toSubset(portable, PLAIN);
  }
}

/** Anthropic refuses a parameter named like `$filter` or `ids[]`, so it is declared by a pattern that only it matches. */
function withPlainKeys(root: JsonObject): JsonObject {
  const entries = Object.entries(asNode(root.properties));
  const patterns = entries
    .filter(([name]) => !ANTHROPIC_KEY.test(name))
    .map(([name, schema]) => [`^${name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}$`, schema]);
  if (patterns.length === 0) return root;
  return {
    ...root,
    properties: Object.fromEntries(entries.filter(([name]) => ANTHROPIC_KEY.test(name))),
    patternProperties: { ...asNode(root.patternProperties), ...Object.fromEntries(patterns) },
  };
}
