import { asList, asNode, BRANCHING } from '../../../json/schema.js';
import { asFlag } from '../../../json/schema-keywords.js';
import type { Json, JsonObject } from '../../../json/values.js';
import { essenceOf, isJsonType } from '../../../net/http.js';
import { isTextType } from '../../../text/binary.js';
import { asText, type Document, follow, isModern } from '../document/document.js';
import type { Endpoint } from '../document/endpoints.js';
import { partsOf, propertiesOf } from './composition.js';
import { type Style, styleOf, swaggerStyle } from './parameters.js';

/** The kinds of body, best first by how well a model can write them. */
const KINDS = ['json', 'form', 'multipart', 'sequence', 'text', 'file'] as const;

interface Encoding {
  style?: Style;
  mediaType?: string;
}

interface Position extends Encoding {
  /** The schemas that stand for a file at this position. */
  files: JsonObject[];
}

type Choice = Pick<Body, 'kind' | 'mediaType'> & { media: JsonObject };

export interface Body {
  kind: (typeof KINDS)[number];
  mediaType: string;
  isRequired: boolean;
  description: string;
  schema: Json | undefined;
  /** The fields that a form's schema declares. */
  fields: Set<string>;
  /** How the fields of a form are written, where the document says. */
  encodings: Map<string, Encoding>;
  /** The fields of a multipart body that hold files, each with the schemas that stand for one file. */
  files: Map<string, JsonObject[]>;
  /** For a multipart body that is a list: how its first parts are written, and then all the others. */
  positions?: { first: Position[]; others: Position };
  /** Set if a list of operations may be sent as JSON Patch, whatever the schema says. */
  jsonPatchType?: string;
}

export const MERGE_PATCH = 'application/merge-patch+json';
export const JSON_PATCH = 'application/json-patch+json';
const FORM = 'application/x-www-form-urlencoded';
const MULTIPART = 'multipart/form-data';
/** The media types that hold a run of JSON values. */
const SEQUENCE = /[/+-](json-seq|ndjson|jsonl|jsonlines)$/;

export function bodyOf(document: Document, { method, operation }: Endpoint, declared: JsonObject[]): Body | undefined {
  const isSwagger = document.version === '2.0';
  const request = isSwagger ? swaggerRequest(document, operation, declared) : follow(document, operation.requestBody);
  return contentOf(document, request, { method, declared });
}

/** Reads a Request Body Object, or a parameter that has `content`. */
export function contentOf(
  document: Document,
  request: JsonObject,
  { method = '', declared = [] }: { method?: string; declared?: JsonObject[] } = {},
): Body | undefined {
  const isSwagger = document.version === '2.0';
  const choices = Object.entries(asNode(request.content))
    .map(([range, given]): Choice => {
      const media = follow(document, given);
      return { ...kindOf(document, range, media), media };
    })
    .sort((a, b) => rankOf(a) - rankOf(b));
  const [chosen] = choices;
  if (!chosen) return undefined;

  const { kind, mediaType, media } = chosen;
  // Without its schema, the model could only guess at the whole body.
  follow(document, media.schema);
  const schema = media.itemSchema ? { type: 'array', items: media.itemSchema } : media.schema;
  const encodings = new Map<string, Encoding>(
    isSwagger
      ? declared.flatMap((each) =>
          each.in === 'formData' ? [[asText(each.name), { style: swaggerStyle(each, 'query') }] as const] : [],
        )
      : Object.entries(asNode(media.encoding)).map(([name, each]) => [name, encodingOf(asNode(each))] as const),
  );
  const isForm = kind === 'form' || kind === 'multipart';
  const fields = isForm ? propertiesOf(partsOf(document, media.schema, BRANCHING)) : [];
  return {
    kind,
    mediaType,
    isRequired: asFlag(request.required) === true,
    description: asText(request.description),
    schema,
    fields: new Set(fields.map(([name]) => name)),
    encodings,
    files: filesIn(document, kind === 'multipart' ? fields : [], encodings),
    positions: kind === 'multipart' && isList(document, schema) ? positionsOf(document, chosen, schema) : undefined,
    jsonPatchType: jsonPatchAmong(document, choices, method)?.mediaType,
  };
}

/** Plain JSON comes first. JSON Patch comes after its relatives, as it cannot carry an ordinary object. */
function rankOf({ kind, mediaType }: Choice): number {
  const ranks = { 'application/json': -2, [MERGE_PATCH]: -1, [JSON_PATCH]: 0.5 };
  return new Map(Object.entries(ranks)).get(essenceOf(mediaType)) ?? KINDS.indexOf(kind);
}

/** Kubernetes gives JSON Patch an object's schema. ASP.NET names it beside plain JSON for bodies that are no patch. */
function jsonPatchAmong(document: Document, choices: Choice[], method: string): Choice | undefined {
  const offered = (type: string): Choice | undefined => choices.find(({ mediaType }) => essenceOf(mediaType) === type);
  const patch = offered(JSON_PATCH);
  if (!patch || isList(document, patch.media.schema)) return patch;
  const isOrdinary = offered('application/json') && propertiesOf(partsOf(document, patch.media.schema)).length > 0;
  return method === 'PATCH' && !isOrdinary ? patch : undefined;
}

export function isList(document: Document, schema: Json | undefined): boolean {
  return partsOf(document, schema).some(({ type, prefixItems }) => prefixItems || [type].flat().includes('array'));
}

function positionsOf(document: Document, { mediaType, media }: Choice, schema: Json | undefined): Body['positions'] {
  if (document.version !== '3.2') return undefined;
  if (mediaType === MULTIPART) throw new Error(`Its ${MULTIPART} body is a list, and Pawl cannot name the parts.`);
  const { prefixItems, items } = follow(document, schema);
  function position(encoding: Json | undefined, item: Json | undefined): Position {
    const { mediaType } = encodingOf(asNode(encoding));
    const files = filesIn(document, item ? [['', item]] : [], new Map([['', { mediaType }]]));
    return { mediaType, files: files.get('') ?? [] };
  }
  const [encodings, schemas] = [asList(media.prefixEncoding), asList(prefixItems)];
  const first = Array.from({ length: Math.max(encodings.length, schemas.length) }, (_, at) =>
    position(encodings[at] ?? media.itemEncoding, schemas[at] ?? items),
  );
  return { first, others: position(media.itemEncoding, items) };
}

function kindOf(
  document: Document,
  range: string,
  { schema, itemSchema }: JsonObject,
): Pick<Body, 'kind' | 'mediaType'> {
  const essence = essenceOf(range);
  const isRange = essence.includes('*');
  if (isJsonType(essence)) return { kind: 'json', mediaType: isRange ? 'application/json' : range };
  if (essence === FORM) return { kind: 'form', mediaType: range };
  if (essence.startsWith('multipart/')) return { kind: 'multipart', mediaType: isRange ? MULTIPART : essence };
  const hasItems = itemSchema || (document.version === '3.2' && isList(document, schema));
  if (SEQUENCE.test(essence) && hasItems) return { kind: 'sequence', mediaType: range };
  if (isTextType(essence)) return { kind: 'text', mediaType: isRange ? 'text/plain' : range };
  const allowsJson = /^(\*|application)\/\*$/.test(essence) && !partsOf(document, schema).some(isFile);
  if (allowsJson) return { kind: 'json', mediaType: 'application/json' };
  return { kind: 'file', mediaType: range };
}

function encodingOf(declared: JsonObject): Encoding {
  const hasStyle = ['style', 'explode', 'allowReserved'].some((key) => key in declared);
  const [mediaType] = asText(declared.contentType).split(',');
  return hasStyle ? { style: styleOf(declared, 'query') } : { mediaType: mediaType?.trim() || undefined };
}

function isFile({ type, format, contentMediaType, contentEncoding }: JsonObject): boolean {
  if (type === 'file' || format === 'binary') return true;
  return typeof contentMediaType === 'string' && !contentEncoding && !isJsonType(contentMediaType);
}

function filesIn(document: Document, fields: [string, Json][], encodings: Body['encodings']): Body['files'] {
  const files: Body['files'] = new Map();
  for (const [name, field] of fields) {
    const whole = partsOf(document, field, BRANCHING);
    const parts = [...whole, ...whole.flatMap(({ items }) => (items ? partsOf(document, items, BRANCHING) : []))];
    // In 3.1, a part whose schema says nothing of its form is raw bytes.
    const mayBeRaw = isModern(document) && !isJsonType(encodings.get(name)?.mediaType ?? '');
    const found = parts.filter((part) => isFile(part) || (mayBeRaw && isFormless(part)));
    if (found.length > 0) files.set(name, [...(files.get(name) ?? []), ...found]);
  }
  return files;
}

function isFormless(schema: JsonObject): boolean {
  return Object.keys(schema).every((keyword) => ['title', 'description'].includes(keyword));
}

/** Swagger's `body` and `formData` parameters, as a Request Body Object. */
function swaggerRequest({ root }: Document, operation: JsonObject, declared: JsonObject[]): JsonObject {
  const consumes = asList(operation.consumes ?? root.consumes).map(asText);
  const whole = declared.find((each) => each.in === 'body');
  if (whole) {
    const types = consumes.length > 0 ? consumes : ['application/json'];
    return { ...whole, content: Object.fromEntries(types.map((type) => [type, { schema: whole.schema ?? {} }])) };
  }
  const fields = declared.filter((each) => each.in === 'formData');
  if (fields.length === 0) return {};
  const required = fields.flatMap((field) => (asFlag(field.required) === true ? asText(field.name) : []));
  const properties = Object.fromEntries(fields.map((field) => [asText(field.name), field]));
  const hasFile = fields.some((field) => isFile(field) || isFile(asNode(field.items)));
  const essences = consumes.map(essenceOf);
  const type = hasFile || (essences.includes(MULTIPART) && !essences.includes(FORM)) ? MULTIPART : FORM;
  return { required: required.length > 0, content: { [type]: { schema: { type: 'object', properties, required } } } };
}
