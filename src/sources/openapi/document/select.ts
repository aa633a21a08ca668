import { preview } from '../../../text/fit.js';
import type { OpenApiOptions, Selection } from '../options.js';
import type { Endpoint } from './endpoints.js';
import { documentError } from './read.js';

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
    const idle = wanted.find((name) => !found.has(name));
    if (idle === undefined) return;
    const known = [...new Set(all.flatMap(namesOf))];
    const fault = known.includes(idle)
      ? 'its other lists rule out. An operation must match every list that is given.'
      : `the document does not have. Correct it to one of: ${preview(known.join(', '), 300)}${unreadNote}`;
    throw documentError(`"operations" names the ${what} "${idle}", which ${fault}`);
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
