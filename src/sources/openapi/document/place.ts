import { pathToFileURL } from 'node:url';

/** Where a document comes from, and where its references may lead. */
export interface Places {
  spec: URL | object;
  allowRefs: readonly URL[];
}

export function toUrl(place: string | URL): URL {
  return /^(https?|file):\/\//i.test(String(place)) ? new URL(place) : pathToFileURL(String(place));
}

export function isRemote(spec: Places['spec']): spec is URL {
  return spec instanceof URL && spec.protocol !== 'file:';
}
