import { messageOf } from '../../../errors/errors.js';
import { asList, asNode } from '../../../json/schema.js';
import { isObject, type JsonObject } from '../../../json/values.js';
import { preview, startOf } from '../../../text/fit.js';
import { asFlag } from '../../../tools/connectors/keywords.js';
import { numbered } from '../../../tools/connectors/names.js';
import { METHODS } from '../options.js';
import { asText, type Document, follow } from './document.js';

const MAX_SUMMARY_LENGTH = 200;
const MAX_DESCRIPTION_BYTES = 1_000;

/** One operation, as the document has it. */
export interface Endpoint {
  name: string;
  /** In upper case. */
  method: string;
  path: string;
  tags: string[];
  operation: JsonObject;
  pathItem: JsonObject;
}

/** Lists a document's operations, and the paths that could not be read. It looks at no parameter or schema. */
export function endpointsOf(document: Document): {
  endpoints: Endpoint[];
  faults: { operation: string; reason: string }[];
} {
  const endpoints: Endpoint[] = [];
  const faults = [];
  for (const [path, item] of Object.entries(follow(document, document.root.paths))) {
    try {
      if (!path.startsWith('x-')) endpoints.push(...endpointsAt(document, path, follow(document, item)));
    } catch (error) {
      faults.push({ operation: path, reason: messageOf(error) });
    }
  }
  return { endpoints: withDistinctNames(endpoints), faults };
}

function endpointsAt(document: Document, path: string, pathItem: JsonObject): Endpoint[] {
  const usual = Object.entries(pathItem).filter(([method]) => METHODS.includes(method.toLowerCase()));
  return [...usual, ...Object.entries(asNode(pathItem.additionalOperations))]
    .filter(([, declared]) => isObject(declared))
    .map(([method, declared]) => {
      // The specification has no reference here, but documents that are split into files often do.
      const operation = follow(document, declared);
      const tags = asList(operation.tags).map(asText);
      return {
        name: asText(operation.operationId).trim(),
        method: method.toUpperCase(),
        path,
        tags,
        operation,
        pathItem,
      };
    });
}

/** The first operation with an id keeps it. Other names come from the method and path, so that they seldom change. */
function withDistinctNames(endpoints: Endpoint[]): Endpoint[] {
  const taken = new Set(endpoints.map(({ name }) => name));
  const unclaimed = new Set(taken);
  return endpoints.map((endpoint) => {
    if (endpoint.name && unclaimed.delete(endpoint.name)) return endpoint;
    const words = endpoint.path.replaceAll('{', '/by/').match(/[\p{L}\p{N}]+/gu) ?? [];
    const stem = [endpoint.name || [], endpoint.method.toLowerCase(), words].flat().join('_');
    const name = numbered(stem, taken);
    taken.add(name);
    return { ...endpoint, name };
  });
}

export function describeEndpoint({ method, path, tags, operation, pathItem }: Endpoint): string {
  // A path's own words are about all its methods, so they serve only an operation that has none.
  const { summary, description } = operation.summary || operation.description ? operation : pathItem;
  const notice = asFlag(operation.deprecated) === true ? 'This operation is deprecated.' : '';
  const route = `${method} ${path}${tags.length > 0 ? ` (tags: ${tags.join(', ')})` : ''}`;
  return [describe(asText(summary), asText(description)), notice, route].filter(Boolean).join('\n');
}

/** A heading on one line, and a bounded text below it. */
export function describe(heading: string, text: string): string {
  const first = preview(heading, MAX_SUMMARY_LENGTH);
  const whole = text.replaceAll('\r\n', '\n').trim();
  const start = startOf(whole, MAX_DESCRIPTION_BYTES);
  const rest = start.length < whole.length ? `${start}…` : start;
  return [first, rest === first ? '' : rest].filter(Boolean).join('\n');
}
