import { asList, asNode } from '../../../json/schema.js';
import { asFlag } from '../../../json/schema-keywords.js';
import type { Json, JsonObject } from '../../../json/values.js';
import { preview } from '../../../text/fit.js';
import { asText, type Document, follow } from '../document/document.js';
import type { Endpoint } from '../document/endpoints.js';

/** Where two parameters share a name, the one whose location comes first here keeps it. */
const LOCATIONS = ['path', 'query', 'querystring', 'header', 'cookie'] as const;
export type Location = (typeof LOCATIONS)[number];

/** How a value is written as text. Swagger's `collectionFormat` is put in the terms of OpenAPI 3. */
export interface Style {
  style: string;
  explode: boolean;
  allowReserved?: boolean;
  /** Set if the value is written whole in this media type, and not by its style. */
  mediaType?: string;
}

export interface Parameter extends Style {
  name: string;
  in: Location;
  isRequired: boolean;
  description: string;
  schema: Json | undefined;
}

export const PATH_VARIABLE = /\{([^{}]+)\}/g;

const DELIMITED: Record<string, string> = { ssv: 'spaceDelimited', tsv: 'tabDelimited', pipes: 'pipeDelimited' };

/** The Parameter Objects of an operation. Its own replace those of its path. It throws if one has no valid `in`. */
export function declaredParameters(document: Document, { pathItem, operation }: Endpoint): JsonObject[] {
  const all = [...asList(pathItem.parameters), ...asList(operation.parameters)].map((each) => follow(document, each));
  const known: string[] = [...LOCATIONS, ...(document.version === '2.0' ? ['body', 'formData'] : [])];
  // Without such a parameter, which may be a filter, the request would mean something else.
  const stray = all.find((each) => !known.includes(asText(each.in)) || !(asText(each.name) || isWhole(each.in)));
  if (stray) {
    const shown = preview(JSON.stringify({ name: stray.name, in: stray.in }), 200);
    throw new Error(`The parameter ${shown} needs a "name", and an "in" that is one of: ${known.join(', ')}.`);
  }
  return [...new Map(all.map((each) => [keyOf(asText(each.in), asText(each.name)), each])).values()];
}

/** What makes two parameters the same one. */
export function keyOf(location: string, name: string): string {
  if (isWhole(location)) return location;
  return `${location} ${location === 'header' ? name.toLowerCase() : name}`;
}

/** An operation has at most one parameter in such a place, and its name is not sent. */
function isWhole(location: Json | undefined): boolean {
  return location === 'body' || location === 'querystring';
}

/** Documents that are written beside Express routes often keep `/:id` for a path parameter that they declare. */
export function withBraces(path: string, declared: JsonObject[]): string {
  return path.replace(/(?<=\/):(\w+)/g, (whole, name: string) =>
    declared.some((each) => each.in === 'path' && each.name === name) ? `{${name}}` : whole,
  );
}

/** What goes into the URL and the headers. The path decides which variables it has, whatever is declared. */
export function parametersOf(document: Document, path: string, declared: JsonObject[]): Parameter[] {
  const variables = new Set([...path.matchAll(PATH_VARIABLE)].map(([, name = '']) => name));
  const inPath = [...variables].map(
    (name): JsonObject =>
      declared.find((each) => each.in === 'path' && asText(each.name) === name) ?? { name, type: 'string' },
  );
  return LOCATIONS.flatMap((location) =>
    (location === 'path' ? inPath : declared.filter((each) => each.in === location)).map((each) =>
      toParameter(document, each, location),
    ),
  );
}

function toParameter(document: Document, declared: JsonObject, location: Location): Parameter {
  const [mediaType, media] = Object.entries(asNode(declared.content))[0] ?? [];
  return {
    name: asText(declared.name) || 'query',
    in: location,
    isRequired: location === 'path' || asFlag(declared.required) === true,
    description: asText(declared.description),
    // Swagger has the keywords of a schema on the parameter itself.
    schema: follow(document, media).schema ?? declared.schema ?? declared,
    ...(document.version === '2.0' ? swaggerStyle(declared, location) : styleOf(declared, location)),
    mediaType,
  };
}

/** The style of a Parameter Object or an Encoding Object. */
export function styleOf(declared: JsonObject, location: Location): Style {
  const style = asText(declared.style) || defaultStyle(location);
  const explode = asFlag(declared.explode) ?? (style === 'form' || style === 'cookie');
  return { style, explode, allowReserved: location === 'query' && asFlag(declared.allowReserved) === true };
}

export function swaggerStyle({ collectionFormat }: JsonObject, location: Location): Style {
  return {
    style: DELIMITED[asText(collectionFormat)] ?? defaultStyle(location),
    explode: collectionFormat === 'multi',
  };
}

function defaultStyle(location: Location): string {
  return location === 'path' || location === 'header' ? 'simple' : 'form';
}
