import { messageOf } from '../../../errors/errors.js';
import { asList, asNode } from '../../../json/schema.js';
import { asFlag } from '../../../json/schema-keywords.js';
import { isObject, type JsonObject } from '../../../json/values.js';
import { preview, startOf } from '../../../text/fit.js';
import { numbered } from '../../../text/numbered.js';
import type { OpenApiOptions, Selection } from '../options.js';
import { METHODS } from '../options.js';
import { asText, type Document, documentError, follow } from './document.js';

const MAX_SUMMARY_LENGTH = 200;
const MAX_DESCRIPTION_BYTES = 1_000;

/** One operation, as the document has it. */
export interface Endpoint {
  name: string;
  /** The method is in upper case. */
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

/** The operations that the option chooses. An id or a tag that chooses none is most likely a slip, so it throws. */
export function select(all: Endpoint[], option: OpenApiOptions['operations'] = {}, unreadNote = ''): Endpoint[] {
  const { ids, tags, methods } = (Array.isArray(option) ? { ids: option } : option) as Selection;
  const chosen = all.filter(
    (endpoint) =>
      (ids?.includes(endpoint.name) ?? true) &&
      (tags?.some((tag) => endpoint.tags.includes(tag)) ?? true) &&
      (methods?.some((method) => method.toUpperCase() === endpoint.method) ?? true),
  );

  function check(what: string, wanted: readonly string[] = [], namesOf: (endpoint: Endpoint) => string[]): void {
    const found = new Set(chosen.flatMap(namesOf));
    const unmatched = wanted.find((name) => !found.has(name));
    if (unmatched === undefined) return;
    const known = [...new Set(all.flatMap(namesOf))];
    const fault = known.includes(unmatched)
      ? 'its other lists rule out. An operation must match every list that is given.'
      : `the document does not have. Correct it to one of: ${preview(known.join(', '), 300)}${unreadNote}`;
    throw documentError(`"operations" names the ${what} "${unmatched}", which ${fault}`);
  }

  check('id', ids, ({ name }) => [name]);
  check('tag', tags, (endpoint) => endpoint.tags);
  if (methods?.length && all.length > 0 && chosen.length === 0) {
    throw documentError(
      `"operations" chooses nothing, as no operation has the method ${methods.join(' or ')}. Correct it.`,
    );
  }
  return chosen;
}
