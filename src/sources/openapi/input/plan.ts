import { hideField } from '../../../json/fields.js';
import { asList, asNode } from '../../../json/schema.js';
import type { JsonObject } from '../../../json/values.js';
import { essenceOf, isJsonType } from '../../../net/http.js';
import { cookiesIn } from '../../../text/secrets.js';
import { asText, type Document, follow } from '../document/document.js';
import type { Endpoint } from '../document/endpoints.js';
import type { OpenApiOptions } from '../options.js';
import { type Scheme, schemesFor } from '../request/credentials.js';
import { type Body, bodyOf, contentOf } from './body.js';
import { inputSchema } from './input-schema.js';
import { declaredParameters, keyOf, type Parameter, parametersOf, withBraces } from './parameters.js';
import { type TokenField, tokenFieldsOf, wantsKey } from './token-fields.js';

/** All that a call needs to know of its operation. */
export interface Plan {
  method: string;
  path: string;
  schema: JsonObject;
  /** The parameters that the model gives, by their fields in the input. */
  fields: Map<string, Parameter>;
  body?: Body;
  /** How the parameter that is the whole query is written, if there is one. */
  querystring?: Body;
  accept: string;
  /** The security schemes whose credentials go with the request. */
  schemes: Scheme[];
  /** The fields that the worker fills with the credential, and that the model does not see. */
  tokenFields: TokenField[];
}

/** OpenAPI says to ignore parameters with the first three names. The rest would change how a request travels. */
const RESERVED_HEADERS = [
  ...['accept', 'content-type', 'authorization'],
  ...['accept-encoding', 'connection', 'content-length', 'cookie', 'expect', 'host', 'keep-alive'],
  ...['proxy-authorization', 'te', 'trailer', 'transfer-encoding', 'upgrade'],
];

/** Works out an operation's plan. It throws if the operation needs something that the document lacks. */
export function planOf(document: Document, endpoint: Endpoint, schemes: Scheme[], options: OpenApiOptions): Plan {
  const { method, operation } = endpoint;
  const declared = declaredParameters(document, endpoint);
  const path = withBraces(endpoint.path, declared);
  const parameters = parametersOf(document, path, declared);
  const held = schemesFor(schemes, operation.security ?? document.root.security, parameters);
  const supplied = suppliedBy(schemes, options.headers);
  const tokenFields = tokenFieldsToFill(document, endpoint, held, options).filter(
    (each) => !supplied.has(keyOf(each.in, each.name)),
  );
  for (const each of tokenFields) supplied.add(keyOf(each.in, each.name));

  const body = bodyOf(document, endpoint, declared);
  const asked = parameters.filter((each) => !supplied.has(keyOf(each.in, each.name)));
  const fields = toFields(asked, body ? ['body'] : []);
  const querystring = declared.find((each) => each.in === 'querystring');
  return {
    method,
    path,
    schema: tokenFields.reduce(withoutBodyField, inputSchema(document, fields, body)),
    fields,
    body,
    querystring: querystring && contentOf(document, querystring),
    accept: acceptOf(document, operation),
    schemes: held,
    tokenFields,
  };
}

/** With no credential to fill it from, a token field is left to the model. A pinned one is left to its pin. */
function tokenFieldsToFill(
  document: Document,
  endpoint: Endpoint,
  held: Scheme[],
  options: OpenApiOptions,
): TokenField[] {
  const { headers = {} } = options;
  const own = options.tools?.[endpoint.name] || undefined;
  const auth = own?.auth ?? options.auth;
  const hasHeader = Object.entries(headers).some(([name, value]) => value && name.toLowerCase() === 'authorization');
  if (!auth && !hasHeader && typeof headers !== 'function' && held.every(({ kind }) => kind === 'basic')) return [];
  const hasKey = held.some(({ kind }) => kind === 'key');
  const isPinned = (field: TokenField): boolean =>
    (field.in === 'body' ? `body.${field.name}` : field.name) in { ...options.pin, ...own?.pin };
  return tokenFieldsOf(document, endpoint).filter((field) => !isPinned(field) && (hasKey || !wantsKey(field)));
}

/** A form that needed only the token no longer has to be given. */
function withoutBodyField(schema: JsonObject, field: TokenField): JsonObject {
  if (field.in !== 'body') return schema;
  const { required, ...rest } = hideField(schema, ['body', field.name]);
  const { type, required: needed } = asNode(asNode(rest.properties).body);
  const kept = asList(required).filter((name) => name !== 'body' || needed || type !== 'object');
  return { ...rest, ...(kept.length > 0 && { required: kept }) };
}

/** What a `headers` function will give cannot be known before a call. */
function suppliedBy(schemes: Scheme[], headers: OpenApiOptions['headers']): Set<string> {
  const fixed = Object.entries(typeof headers === 'object' ? headers : {}).filter(([, value]) => value !== undefined);
  const cookies = fixed.flatMap(([name, value]) => (name.toLowerCase() === 'cookie' ? cookiesIn(value) : []));
  return new Set([
    ...[...RESERVED_HEADERS, ...fixed.map(([name]) => name)].map((name) => keyOf('header', name)),
    ...cookies.map(([name]) => keyOf('cookie', name)),
    ...schemes.map((scheme) => keyOf(scheme.in, scheme.name)),
  ]);
}

/** The first parameter with a name keeps it, and a later one has its location put in front, as in `query_id`. */
function toFields(parameters: Parameter[], reserved: string[]): Map<string, Parameter> {
  const taken = new Set([...reserved, ...parameters.map(({ name }) => name)]);
  const fields = new Map<string, Parameter>();
  for (const parameter of parameters) {
    let field = parameter.name;
    if (fields.has(field) || reserved.includes(field)) while (taken.has(field)) field = `${parameter.in}_${field}`;
    taken.add(field);
    fields.set(field, parameter);
  }
  return fields;
}

/** Asks for JSON where there is a choice. */
function acceptOf(document: Document, operation: JsonObject): string {
  const offered = offeredTypes(document, operation).filter((type) => /^[\w.+-]+\/[ -~]+$/.test(type));
  const json = offered.filter((type) => isJsonType(type));
  const best = json.find((type) => essenceOf(type) === 'application/json') ?? json[0] ?? offered[0];
  return `${best ?? 'application/json'}, */*;q=0.1`;
}

function offeredTypes(document: Document, operation: JsonObject): string[] {
  if (document.version === '2.0') return asList(operation.produces ?? document.root.produces).map(asText);
  try {
    return Object.entries(asNode(operation.responses)).flatMap(([status, response]) =>
      status.startsWith('2') ? Object.keys(asNode(follow(document, response).content)) : [],
    );
  } catch {
    // A call can do without a description of its response.
    return [];
  }
}
