import { parse } from 'node:path';
import { fileURLToPath } from 'node:url';
import { PawlError } from '../../errors/errors.js';
import { isObject } from '../../json/values.js';
import { connectorOf } from '../../tools/connectors/connector.js';
import type { Driver, Listing } from '../../tools/connectors/driver.js';
import { checkConnectorOptions } from '../../tools/connectors/options.js';
import type { Connector } from '../../tools/source.js';
import { type Places, toUrl } from './document/place.js';
import { isPlace, type OpenApiOptions, RULES } from './options.js';

export type { OpenApiOptions };

const MAX_DEFAULT_NAME_LENGTH = 32;

/**
 * Makes a tool of each operation of a Swagger 2.0 or OpenAPI 3 document. Bad options throw here. The document is read
 * once, when a worker starts or the tools are first listed, and each tool's schema is made when it is first needed.
 */
export function openApiTools<Deps = unknown, Context = unknown>(
  options: OpenApiOptions<Deps, Context>,
): Connector<Deps, Context> {
  checkConnectorOptions('openApiTools()', options, RULES);
  // The types can be forgotten, because the user's functions get only the context that the worker has given.
  const untyped = { ...options } as OpenApiOptions;
  const {
    spec,
    name,
    baseUrl,
    operations,
    headers,
    credentials,
    allowRefs = [],
    allow,
    allowPrivate,
    resolver,
    ...shared
  } = untyped;
  // Paths are resolved now, as the working directory may change before the document is read.
  const places: Places = { spec: isPlace(spec) ? toUrl(spec) : spec, allowRefs: allowRefs.map(toUrl) };
  return connectorOf(driverOf(name ?? defaultName(places), places, untyped), shared);
}

function driverOf(name: string, places: Places, options: OpenApiOptions): Driver {
  let listing: Promise<Listing> | undefined;
  let loading: AbortController | undefined;

  async function load(): Promise<Listing> {
    loading = new AbortController();
    const { signal } = loading;
    try {
      const { loadListing } = await import('./listing.js');
      return await loadListing(places, options, signal);
    } catch (error) {
      listing = undefined;
      if (!(error instanceof PawlError)) throw error;
      throw new PawlError(error.code, `Connector "${name}": ${error.message}`, { cause: error.cause });
    }
  }

  return {
    kind: 'openapi',
    name,
    list: () => (listing ??= load()),
    // Calls keep no connections, so only a download can be left to end.
    close: async () => loading?.abort(new Error('The connector was closed while it read its document.')),
  };
}

/** Of a URL only the host is used, as the rest may hold a token. */
function defaultName({ spec }: Places): string {
  const slug = labelOf(spec)
    .replace(/[^\w.-]+/g, '-')
    .slice(0, MAX_DEFAULT_NAME_LENGTH);
  return slug.replace(/^[.-]+|[.-]+$/g, '').toLowerCase() || 'api';
}

function labelOf(spec: Places['spec']): string {
  if (spec instanceof URL) return spec.protocol === 'file:' ? parse(fileURLToPath(spec)).name : spec.hostname;
  return 'info' in spec && isObject(spec.info) ? String(spec.info.title ?? '') : '';
}
