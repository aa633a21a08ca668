import { asList, asNode, BRANCHING, mapSubschemas } from '../../../json/schema.js';
import { isNullable, modernKeywords, orNull } from '../../../json/schema-keywords.js';
import { isObject, type Json, type JsonObject } from '../../../json/values.js';
import { chainOf, type Document, isModern, targetOf } from '../document/document.js';
import { discriminatorHint, partsOf, readOnlyFields } from './composition.js';

/**
 * Converts a document's schemas into ones for a request. References become plain links between objects, so the result
 * may have cycles. It makes no difference whether the document had a `$ref`, a YAML alias or the same object twice.
 */
export interface Converter {
  convert(schema: Json | undefined): JsonObject;
  /** What the document calls a converted schema, if anything. */
  names: Map<JsonObject, string>;
}

/** `replacements` holds schemas of the document, each with the converted one that stands for it. */
export function converterFor(document: Document, replacements: Iterable<[JsonObject, JsonObject]> = []): Converter {
  const converted = new Map(replacements);
  const names = new Map<JsonObject, string>();
  const variants = new Map<JsonObject, Map<string, JsonObject>>();

  function convert(schema: Json | undefined): JsonObject {
    const node = asNode(schema);
    const known = converted.get(node);
    if (known) return known;
    if (typeof node.$ref === 'string' && !isNullable(node) && Object.keys(ownKeywords(node)).length === 0) {
      return convertTarget(node, node.$ref);
    }
    // The result is noted while still empty, so that a cycle ends here.
    const result: JsonObject = {};
    converted.set(node, result);
    return Object.assign(result, build(node));
  }

  function convertTarget(node: JsonObject, ref: string): JsonObject {
    const [, target] = chainOf(document, node, true);
    const result = convert(target);
    if (!names.has(result)) names.set(result, ref.replace(/^.*\//, ''));
    return result;
  }

  /** Before 3.1, what stands beside a `$ref` has no force. A description there is still worth showing. */
  function ownKeywords(node: JsonObject): JsonObject {
    const isIgnored = typeof node.$ref === 'string' && !isModern(document);
    return modernKeywords(isIgnored ? { description: node.description ?? null } : node);
  }

  function build(node: JsonObject): JsonObject {
    const hidden = readOnlyFields(document, node);
    const own = withoutFields(ownKeywords(node), hidden);
    if (own.allOf) own.allOf = asList(own.allOf).map((member) => asMemberOf(node, member, hidden));
    const result = mapSubschemas(own, convert);
    if (typeof node.$ref === 'string') result.allOf = [convertTarget(node, node.$ref), ...asList(result.allOf)];
    const hint = discriminatorHint(document, node);
    if (hint) result.description = [result.description ?? [], hint].flat().join(' ');
    return isNullable(node) ? orNull(result) : result;
  }

  function asMemberOf(whole: JsonObject, member: Json, hidden: Set<string>): Json {
    if (!isObject(member)) return member;
    const target = typeof member.$ref === 'string' ? targetOf(document, member.$ref, true) : member;
    // A parent that lists its children, each of which extends it, would send a validator round in circles.
    const isParent = (target.oneOf || target.anyOf) && partsOf(document, target, BRANCHING).includes(whole);
    // One member may require a field that another makes read-only.
    const own = readOnlyFields(document, target);
    const foreign = asList(target.required).filter((name) => hidden.has(String(name)) && !own.has(String(name)));
    if (!isParent && foreign.length === 0) return member;

    // The same change gives the same object, or a member that leads back here would be converted without end.
    const known = variants.get(target) ?? new Map<string, JsonObject>();
    const key = JSON.stringify([Boolean(isParent), foreign]);
    const { oneOf: _, anyOf: __, discriminator: ___, ...childless } = target;
    const variant = known.get(key) ?? withoutFields(isParent ? childless : target, new Set(foreign.map(String)));
    variants.set(target, known.set(key, variant));
    return variant;
  }

  return { convert, names };
}

function withoutFields(node: JsonObject, hidden: Set<string>): JsonObject {
  const { properties, required, ...rest } = node;
  const shown = Object.entries(asNode(properties)).filter(([name]) => !hidden.has(name));
  const needed = asList(required).filter((name) => !hidden.has(String(name)));
  return {
    ...rest,
    ...(properties && { properties: Object.fromEntries(shown) }),
    ...(needed.length > 0 && { required: needed }),
  };
}
