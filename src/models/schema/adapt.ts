import type { JsonObject } from '../../core/json.js';
import { asNode } from '../../core/schema.js';
import { toGeminiSchema } from './gemini.js';
import { normalize } from './normalize.js';
import { toObjectRoot } from './object-root.js';
import { renameProperties, renamingFor } from './parameter-names.js';

export type SchemaDialect = 'openai' | 'anthropic' | 'gemini';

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
      return names ? renameProperties(toGeminiSchema(portable), names.toWire) : toGeminiSchema(portable);
    }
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
