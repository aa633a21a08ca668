import { parse } from 'node:path';
import { fileURLToPath } from 'node:url';
import { PawlError } from '../../errors/errors.js';
import { mark } from '../../json/number-marks.js';
import { isObject } from '../../json/values.js';
import { anObject, checkOptions } from '../../options/rules.js';
import type { Connector, Driver, Listing } from '../../tools/public.js';
import { connector } from '../../tools/public.js';
import { CONNECTOR_POLICY_RULES } from '../options.js';
import { type DocumentSource, isStringOrUrl, type OpenApiOptions, RULES, toUrl } from './options.js';

export type { Credential, OpenApiOptions, Selection } from './options.js';

const MAX_DEFAULT_NAME_LENGTH = 32;

/**
 * Makes a tool of each operation of a Swagger 2.0 or OpenAPI 3 document. Bad options throw here. The document is read
 * once, when a worker starts or the tools are first listed, and each tool's schema is made when it is first needed.
 */
export function openApiTools<Deps = unknown, Context = unknown>(
  options: OpenApiOptions<Deps, Context>,
): Connector<Deps, Context> {
  checkOptions(
    'openApiTools()',
    options,
    { ...RULES, ...CONNECTOR_POLICY_RULES, tools: anObject },
    'invalid_definition',
  );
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
  const source: DocumentSource = { spec: isStringOrUrl(spec) ? toUrl(spec) : spec, allowRefs: allowRefs.map(toUrl) };
  return connector(driverOf(name ?? defaultName(source), source, untyped), shared);
}

function driverOf(name: string, source: DocumentSource, options: OpenApiOptions): Driver {
  let listing: Promise<Listing> | undefined;
  let loading: AbortController | undefined;

  async function load(): Promise<Listing> {
    loading = new AbortController();
    const { signal } = loading;
    try {
      const { loadListing } = await import('./listing.js');
      return await loadListing(source, options, signal);
    } catch (error) {
      listing = undefined;
      if (!(error instanceof PawlError)) throw error;
      throw new PawlError(error.code, `Connector "${name}": ${error.message}`, { cause: error.cause });
    }
  }

  return {
    kind: 'openapi',
    longNumber: mark,
    name,
    list: () => (listing ??= load()),
    // Calls keep no connections, so only a download can be left to end.
    close: async () => loading?.abort(new Error('The connector was closed while it read its document.')),
  };
}

/** The name takes only a URL's host, as the rest of it may hold a token. */
function defaultName({ spec }: DocumentSource): string {
  const slug = labelOf(spec)
    .replace(/[^\w.-]+/g, '-')
    .slice(0, MAX_DEFAULT_NAME_LENGTH);
  return slug.replace(/^[.-]+|[.-]+$/g, '').toLowerCase() || 'api';
}

function labelOf(spec: DocumentSource['spec']): string {
  if (spec instanceof URL) return spec.protocol === 'file:' ? parse(fileURLToPath(spec)).name : spec.hostname;
  return 'info' in spec && isObject(spec.info) ? String(spec.info.title ?? '') : '';
}
