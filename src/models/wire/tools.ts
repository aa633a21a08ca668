import type { ToolSpec } from '../../core/messages.js';
import type { JsonObject } from '../../json/values.js';
import { adaptSchema, type SchemaDialect } from '../schema/adapt.js';
import { forGrammars } from '../schema/grammar.js';
import type { ToolNames } from '../tool-names.js';
import { isBlank } from './conversation.js';

/** The same tools are sent at every step, so each schema is adapted once. */
const adapted = new WeakMap<JsonObject, Partial<Record<SchemaDialect, JsonObject>>>();

/** What every format says of a tool: a heading of name and description, and a schema that the provider accepts. */
export function declare(
  tool: ToolSpec,
  names: ToolNames,
  dialect: SchemaDialect,
): { heading: JsonObject; schema: JsonObject } {
  const forms = adapted.get(tool.schema) ?? {};
  adapted.set(tool.schema, forms);
  forms[dialect] ??= forGrammars(adaptSchema(tool.schema, dialect));
  const heading = {
    name: names.toWire(tool.name),
    ...(!isBlank(tool.description) && { description: tool.description }),
  };
  return { heading, schema: forms[dialect] };
}
