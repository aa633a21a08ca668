import { messageOf } from '../../errors/errors.js';
import { asNode } from '../../json/schema.js';
import type { Guard } from '../../net/address-guard.js';
import { isSafe } from '../../net/http.js';
import type { Listing, Operation } from '../../tools/public.js';
import { resolveHeaders } from '../headers.js';
import { asText, type Document, documentError } from './document/document.js';
import { describe, describeEndpoint, type Endpoint, endpointsOf, select } from './document/endpoints.js';
import { loadDocument } from './document/load.js';
import type { ReadOptions } from './document/read.js';
import { baseUrlOf, guardFor, guardOf } from './document/servers.js';
import { type Plan, planOf } from './input/plan.js';
import type { DocumentSource, OpenApiOptions } from './options.js';
import { omits } from './request/build.js';
import { call } from './request/call.js';
import { type Scheme, schemesOf } from './request/credentials.js';

/** Reads a document, and lists its operations. Their parameters and schemas are left until they are needed. */
export async function loadListing(
  source: DocumentSource,
  options: OpenApiOptions,
  signal: AbortSignal,
): Promise<Listing> {
  const guard = guardOf(options, [
    source.spec,
    ...source.allowRefs,
    ...(options.baseUrl ? [new URL(options.baseUrl)] : []),
  ]);
  const document = await loadDocument(source, { signal, guard, authorized: await authorizedOrigin(options) });
  const { endpoints, faults } = orDocumentError(() => endpointsOf(document));
  const schemes = orDocumentError(() => schemesOf(document, endpoints, options.credentials));
  const unreadNote = faults[0] && `. Or it may be under ${faults[0].operation}: ${faults[0].reason}`;
  const chosen = select(endpoints, options.operations, unreadNote);

  const operations: Operation[] = [];
  for (const endpoint of chosen) {
    try {
      const baseUrl = baseUrlOf(document, endpoint, source, options);
      operations.push(
        operationOf(document, endpoint, {
          baseUrl,
          guard: guardFor(baseUrl, source, options),
          schemes,
          options,
        }),
      );
    } catch (error) {
      faults.push({ operation: endpoint.name, reason: messageOf(error) });
    }
  }
  // With nothing left, it is the definition that is wrong, and not a part of the document.
  const last = faults.at(-1);
  if (operations.length === 0 && last) throw documentError(last.reason);
  if (endpoints.length === 0)
    throw documentError('The document has no operations under "paths". Give "spec" one that has.');

  const { title, description } = asNode(document.root.info);
  return { description: describe(asText(title), asText(description)), operations, faults };
}

function operationOf(
  document: Document,
  endpoint: Endpoint,
  api: { baseUrl: URL; guard: Guard; schemes: Scheme[]; options: OpenApiOptions },
): Operation {
  const { schemes, options, ...server } = api;
  let made: Plan | undefined;
  const plan = (): Plan => (made ??= planOf(document, endpoint, schemes, options));
  return {
    name: endpoint.name,
    description: describeEndpoint(endpoint),
    effects: isSafe(endpoint.method) ? 'none' : 'unknown',
    schema: () => plan().schema,
    omits: (path, value) => omits(plan(), path, value),
    call: (input, ctx) => call(plan(), input, { ...server, headers: options.headers, ctx }),
  };
}

/** An API may ask for its headers before it serves its own document. A function cannot give them, as there is no call yet. */
async function authorizedOrigin({ baseUrl, headers }: OpenApiOptions): Promise<ReadOptions['authorized']> {
  if (!baseUrl || typeof headers !== 'object') return undefined;
  return { origin: new URL(baseUrl).origin, headers: await resolveHeaders(headers, undefined) };
}

function orDocumentError<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw documentError(messageOf(error), error);
  }
}
