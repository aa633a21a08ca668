import { withField } from '../../../json/fields.js';
import type { Json, JsonObject } from '../../../json/values.js';
import type { HttpRequest } from '../../../net/client.js';
import { isHeaderValue } from '../../../net/headers.js';
import { ToolError } from '../../../tools/public.js';
import { type Location, PATH_VARIABLE, type Parameter } from '../input/parameters.js';
import type { Plan } from '../input/plan.js';
import type { Injections } from './credentials.js';
import { encodeBody, encodeQuery } from './encode-body.js';
import { escapeFor, joinPairs, type Pair, percentEncode, toPairs, toQuery, toText, verbatim } from './styles.js';

const OWN_TYPE = /^multipart\/|x-www-form-urlencoded|-patch\+/i;

interface Argument {
  field: string;
  parameter: Parameter;
  value: Json;
}

/** Makes the request for one call. It throws a `ToolError` for a value that could not be sent as mere data. */
export function buildRequest(plan: Plan, input: JsonObject, baseUrl: URL, injections: Injections): HttpRequest {
  function argumentsIn(location: Location): Argument[] {
    return [...plan.fields]
      .filter(([, parameter]) => parameter.in === location)
      .map(([field, parameter]) => ({
        field,
        parameter,
        value: Object.hasOwn(input, field) ? (input[field] ?? null) : null,
      }));
  }

  // Some documents tell two operations at one path apart by a query or a fragment.
  const [template = '', fixedQuery = ''] = plan.path.replace(/#.*/s, '').split(/\?(.*)/s);
  const inPath = argumentsIn('path');
  const url = new URL(baseUrl);
  url.pathname = `${baseUrl.pathname.replace(/\/+$/, '')}/${fillPath(template.replace(/^\//, ''), inPath)}`;

  const queryKeys = [...injections.query].map(([name, value]): Pair => [name, percentEncode(value)]);
  const hidden = plan.tokenFields.flatMap((field) => (field.in === 'query' ? field.name : []));
  const reserved = [...hidden, ...injections.query.keys(), ...new URLSearchParams(fixedQuery).keys()];
  const query = toQuery([...pairsOf(argumentsIn('query'), reserved), ...queryKeys]);
  const whole = argumentsIn('querystring').map(({ field, value }) =>
    plan.querystring && value !== null ? encodeQuery(plan.querystring, field, value, reserved) : '',
  );
  url.search = [fill(fixedQuery, inPath), ...whole, query].filter(Boolean).join('&');

  const cookies = [
    ...pairsOf(argumentsIn('cookie'), [...injections.cookie.keys()]).map(([name, value]) => [
      percentEncode(name),
      value,
    ]),
    ...injections.cookie,
  ];
  const { body } = plan.tokenFields
    .filter((field) => field.in === 'body')
    .reduce((rest, { name }) => withField(rest, ['body', name], injections.body.get(name)), input);
  const content = plan.body && body !== undefined ? encodeBody(plan.body, body) : undefined;
  const headers = {
    accept: plan.accept,
    ...Object.fromEntries(argumentsIn('header').flatMap(toHeader)),
    ...(content && { 'content-type': content.mediaType }),
    ...Object.fromEntries(injections.header),
    ...(cookies.length > 0 && { cookie: cookies.map((pair) => pair.join('=')).join('; ') }),
    // A Content-Type in `headers` is meant for the API's usual bodies, and would misname a form or a patch.
    ...(content && OWN_TYPE.test(content.mediaType) && { 'content-type': content.mediaType }),
  };
  return { method: plan.method, url, headers, body: content?.bytes };
}

/** Only JSON can write an empty list or object. Every style of a parameter or a form gives nothing for one. */
export function omits({ fields, body, querystring }: Plan, [field = '']: readonly string[], value: Json): boolean {
  const isEmpty = typeof value === 'object' && Object.values(value ?? {}).every((item) => item === null);
  const parameter = fields.get(field);
  const kind = (parameter?.in === 'querystring' ? querystring : body)?.kind;
  const isContent = !parameter || parameter.in === 'querystring';
  const isStyled = isContent ? kind === 'form' || kind === 'multipart' : parameter.mediaType === undefined;
  return isEmpty && isStyled;
}

/** No encoding keeps `.` or `..` from moving up a path, and an empty segment leads to another operation. */
function fillPath(template: string, given: Argument[]): string {
  const segments = template.split('/').map((segment) => {
    const filled = fill(segment, given);
    if (filled === segment || !/^(\.|%2e){1,2}(;|$)/i.test(filled)) return filled;
    throw new ToolError(`Nothing was sent: ${segment} in the path may not be "." or "..". Give another value.`);
  });
  return segments.join('/');
}

function fill(template: string, given: Argument[]): string {
  return template.replace(PATH_VARIABLE, (_, name: string) => {
    const { field = name, parameter, value = null } = given.find((each) => each.parameter.name === name) ?? {};
    const text = parameter && value !== null ? toText(name, value, parameter, percentEncode) : '';
    if (text === '') throw new ToolError(`Nothing was sent: "${field}" is part of the path, so it may not be empty.`);
    return text;
  });
}

function pairsOf(given: Argument[], reserved: string[]): Pair[] {
  const fields = given.map(({ parameter, value }): [string, Pair[]] => {
    const isSent = value !== null && !reserved.includes(parameter.name);
    return [parameter.name, isSent ? toPairs(parameter.name, value, parameter, escapeFor(parameter)) : []];
  });
  return joinPairs(fields, reserved);
}

/** Servers do not decode a header, so what it cannot hold is refused and not escaped. */
function toHeader({ field, parameter, value }: Argument): Pair[] {
  if (value === null) return [];
  const text = toText(parameter.name, value, parameter, verbatim);
  if (!isHeaderValue(text)) {
    throw new ToolError(
      `Nothing was sent: "${field}" is a header, so it must be one line of ASCII. Give another value.`,
    );
  }
  return [[parameter.name.toLowerCase(), text]];
}
