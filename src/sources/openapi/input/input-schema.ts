import { BRANCHING } from '../../../json/schema.js';
import type { JsonObject } from '../../../json/values.js';
import { essenceOf } from '../../../net/http.js';
import { asText, type Document } from '../document/document.js';
import { type Body, isList, JSON_PATCH, MERGE_PATCH } from './body.js';
import { partsOf, propertiesOf } from './composition.js';
import { type Converter, converterFor } from './convert.js';
import { toFiniteSchema } from './emit.js';
import type { Parameter } from './parameters.js';

/** A model gives a file's content. It can never name a file on the worker's disk. */
const FILE: JsonObject = {
  anyOf: [
    { type: 'string', description: 'The content of a text file. This is never a path.' },
    {
      type: 'object',
      description: 'A file, with its content in either "text" or "base64".',
      properties: {
        text: { type: 'string' },
        base64: { type: 'string' },
        filename: { type: 'string' },
        mediaType: { type: 'string', pattern: '^[\\w.+-]+/[\\w.+-]+$' },
      },
      additionalProperties: false,
    },
  ],
};

const PATCH_OPERATIONS: JsonObject = {
  type: 'array',
  description: 'A JSON Patch, which can change one item of a list.',
  items: {
    type: 'object',
    properties: {
      op: { type: 'string', enum: ['add', 'remove', 'replace', 'move', 'copy', 'test'] },
      path: { type: 'string', description: 'A JSON Pointer, such as /items/0/name.' },
      from: { type: 'string' },
      value: {},
    },
    required: ['op', 'path'],
  },
};
const MERGE_NOTE = 'A JSON Merge Patch: give only what changes. A list replaces the whole list.';

/** The schema of a tool's arguments. It refuses any other field, as there would be nowhere to send it. */
export function inputSchema(document: Document, fields: ReadonlyMap<string, Parameter>, body?: Body): JsonObject {
  const positions = body?.positions ? [...body.positions.first, body.positions.others] : [];
  const files = [...(body?.files.values() ?? []), ...positions.map((each) => each.files)].flat();
  const converter = converterFor(
    document,
    files.map((node) => [node, described(FILE, asText(node.description))]),
  );
  const properties = [...fields].map(([field, parameter]): [string, JsonObject] => {
    const note = field === parameter.name ? '' : `The ${parameter.in} parameter "${parameter.name}".`;
    return [field, described(converter.convert(parameter.schema), `${note} ${parameter.description}`)];
  });
  const required = [...fields].flatMap(([field, { isRequired }]) => (isRequired ? field : []));
  if (body) properties.push(['body', described(withPatches(document, body, converter), body.description)]);
  if (body?.isRequired) required.push('body');
  const root = { type: 'object', properties: Object.fromEntries(properties), ...(required.length > 0 && { required }) };
  return toFiniteSchema({ ...root, additionalProperties: false }, converter.names.set(FILE, 'File'));
}

/** The model is told which kind of patch each form of the body is sent as. */
function withPatches(document: Document, body: Body, converter: Converter): JsonObject {
  const own = bodySchema(document, body, converter);
  const essence = essenceOf(body.mediaType);
  if (!body.jsonPatchType || isList(document, body.schema)) return own;
  const hasFields = propertiesOf(partsOf(document, body.schema, BRANCHING)).length > 0;
  if (essence === JSON_PATCH && !hasFields) return PATCH_OPERATIONS;
  return { anyOf: [essence === MERGE_PATCH ? described(own, MERGE_NOTE) : own, PATCH_OPERATIONS] };
}

function bodySchema(document: Document, { kind, mediaType, schema }: Body, { convert }: Converter): JsonObject {
  if (kind === 'file') return FILE;
  if (kind === 'json' || kind === 'sequence') return convert(schema);
  if (kind !== 'text') return schema === undefined ? { type: 'object' } : convert(schema);
  // The schema of an XML or CSV body describes what it means, and the model must write the text itself.
  const isScalar = partsOf(document, schema).some(({ type }) => /^(string|number|integer|boolean)$/.test(asText(type)));
  return isScalar ? convert(schema) : { type: 'string', contentMediaType: mediaType };
}

/** The schema may be used elsewhere too, so it is wrapped and not changed. */
function described(schema: JsonObject, text: string): JsonObject {
  return text.trim() ? { allOf: [schema], description: text.trim() } : schema;
}
