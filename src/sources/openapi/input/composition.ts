/** Questions about a schema that its `$ref`s and branches help to answer. */

import { asList, asNode } from '../../../json/schema.js';
import { asFlag } from '../../../json/schema-keywords.js';
import { isObject, type Json, type JsonObject } from '../../../json/values.js';
import { type Document, targetOf } from '../document/document.js';

/** A schema, and every other that describes the same value through `$ref` or one of `keywords`. */
export function partsOf(document: Document, schema: Json | undefined, keywords = ['allOf']): JsonObject[] {
  const parts = new Set([asNode(schema)]);
  // A set's loop also reaches what is added during it.
  for (const part of parts) {
    if (typeof part.$ref === 'string') parts.add(targetOf(document, part.$ref, true));
    for (const branch of keywords.flatMap((keyword) => asList(part[keyword]))) if (isObject(branch)) parts.add(branch);
  }
  return [...parts];
}

/** The properties that any of some schemas declares. A name may come more than once. */
export function propertiesOf(parts: JsonObject[]): [string, Json][] {
  return parts.flatMap(({ properties }) => Object.entries(asNode(properties)));
}

/** The fields of an object that only the server sets. */
export function readOnlyFields(document: Document, schema: JsonObject): Set<string> {
  // A field that says so itself is not followed, as what it refers to is not needed and may be out of bounds.
  const isReadOnly = (field: Json): boolean =>
    asFlag(asNode(field).readOnly) === true ||
    partsOf(document, field).some(({ readOnly }) => asFlag(readOnly) === true);
  return new Set(propertiesOf(partsOf(document, schema)).flatMap(([name, field]) => (isReadOnly(field) ? name : [])));
}

/** Says what a discriminator's field must hold, unless the branches say so themselves. */
export function discriminatorHint(document: Document, { discriminator, oneOf, anyOf }: JsonObject): string | undefined {
  const { propertyName, mapping } = asNode(discriminator);
  const branches = asList(oneOf ?? anyOf);
  if (typeof propertyName !== 'string') return undefined;
  const isFixed = propertiesOf(branches.flatMap((branch) => partsOf(document, branch)))
    .flatMap(([name, field]) => (name === propertyName ? partsOf(document, field) : []))
    .some((field) => 'enum' in field || 'const' in field);
  const lastSegment = (ref: Json | undefined): string => String(ref).replace(/^.*\//, '');
  const mapped = Object.values(asNode(mapping)).map(lastSegment);
  const implied = branches
    .flatMap((branch) => asNode(branch).$ref ?? [])
    .flatMap((ref) => (String(ref).startsWith('#/components/schemas/') ? lastSegment(ref) : []))
    .filter((name) => !mapped.includes(name));
  const values = [...Object.keys(asNode(mapping)), ...implied];
  return isFixed || values.length === 0 ? undefined : `"${propertyName}" is one of: ${values.join(', ')}.`;
}
