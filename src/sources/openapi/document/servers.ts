import { asList, asNode } from '../../../json/schema.js';
import type { Json } from '../../../json/values.js';
import type { Guard, GuardOptions } from '../../../net/address-guard.js';
import { preview } from '../../../text/fit.js';
import { type DocumentSource, isRemote, isWebUrl, type OpenApiOptions } from '../options.js';
import { asText, type Document } from './document.js';
import type { Endpoint } from './endpoints.js';

const ADVICE = 'Set "baseUrl" to the URL of the API.';

/** Where an operation's requests go. It throws if the document does not say, or is not to be believed. */
export function baseUrlOf(
  document: Document,
  endpoint: Endpoint,
  source: DocumentSource,
  options: OpenApiOptions,
): URL {
  if (options.baseUrl) return new URL(options.baseUrl);
  const named = document.version === '2.0' ? [swaggerServer(document, endpoint)] : serversOf(document, endpoint);
  const usable = named
    .filter((text) => !/[{}]/.test(text) && URL.canParse(text, document.url?.href))
    .map((text) => new URL(text, document.url))
    .find(isWebUrl);
  if (!usable) {
    throw new Error(`The document gives no full URL for its server, only "${preview(named.join(), 100)}". ${ADVICE}`);
  }
  if (!isExpected(usable, source, options)) {
    const fault = `A downloaded document cannot choose where "headers" and "credentials" go`;
    throw new Error(`${fault}, and this one names ${usable.origin}. ${ADVICE}`);
  }
  // This leaves behind any user name or query, such as those of the document's own URL.
  return new URL(`${usable.origin}${usable.pathname}`);
}

/** Whoever serves a document can change it at any time, so secrets go only to the origin that the user has written. */
function isExpected(
  server: URL,
  { spec, allowRefs }: DocumentSource,
  { headers, credentials }: OpenApiOptions,
): boolean {
  if (!headers && !credentials) return true;
  return isRemote(spec) ? spec.origin === server.origin : !allowRefs.some(isRemote);
}

/** The guard for an operation's calls. It trusts a server only if the user, or a file of the user's own, named it. */
export function guardFor(server: URL, { spec, allowRefs }: DocumentSource, options: OpenApiOptions): Guard {
  const isOwn = options.baseUrl || ![spec, ...allowRefs].some(isRemote);
  return guardOf(options, [isOwn ? server : spec]);
}

export function guardOf({ allow, allowPrivate, resolver }: GuardOptions, source: DocumentSource['spec'][]): Guard {
  return { allow, allowPrivate, resolver, trusted: source.filter(isRemote) };
}

function serversOf({ root }: Document, { operation, pathItem }: Endpoint): string[] {
  const nearest = [operation, pathItem, root].map(({ servers }) => asList(servers)).find((list) => list.length > 0);
  return nearest?.map(withDefaults) ?? ['/'];
}

function withDefaults(server: Json): string {
  const { url, variables } = asNode(server);
  return asText(url).replace(/\{([^{}]*)\}/g, (whole, name: string) => {
    const value = asNode(asNode(variables)[name]).default;
    return value === undefined ? whole : asText(value);
  });
}

function swaggerServer({ root, url }: Document, { operation }: Endpoint): string {
  const listed = asList(operation.schemes ?? root.schemes);
  const own = url?.protocol.slice(0, -1) ?? 'https';
  const host = asText(root.host);
  // With no host, the server is the document's own, which is known to speak the scheme that it was reached by.
  const scheme = [...(host ? [] : [own]), 'https', 'http'].find((each) => listed.includes(each)) ?? own;
  const path = asText(root.basePath).replace(/^\/*/, '/');
  return host || url ? `${scheme}://${host || url?.host}${path}` : path;
}
