/** Some documents, such as Slack's, ask for the credential both in a security scheme and as an ordinary parameter. */

import { asList, asNode } from '../../../json/schema.js';
import { asText, type Document } from '../document/document.js';
import { type Endpoint, endpointsOf } from '../document/endpoints.js';
import { bodyOf } from './body.js';
import { partsOf, propertiesOf } from './composition.js';
import { declaredParameters, parametersOf } from './parameters.js';

/** A parameter, or a field of a form, that stands for the caller's own token or key. */
export interface TokenField {
  name: string;
  in: 'query' | 'header' | 'body';
  isRequired: boolean;
  description: string;
}

const NAME = /^(x-)?(((access|auth|oauth|api)[_-]?)?token|api[_-]?key)$/i;
const SAYS_SO = /^(your )?auth(entication|ori[sz]ation)? token\b(?! (to|for|of|that)\b)/i;
const MAY_MEAN_SO = /^$|authenticat|\b(access|api|oauth|bearer) ?(token|key)\b(?! to (revoke|delete|inspect)\b)/i;

const prevalent = new WeakMap<Document, Set<string>>();

/**
 * A "token" is as often a card's, a device's or a page's, and the credential must not be sent as one of those. So a
 * field counts only if its description is plain, or if most operations have it and its description does not object.
 */
export function tokenFieldsOf(document: Document, endpoint: Endpoint): TokenField[] {
  return candidatesIn(document, endpoint).filter(
    ({ name, description }) => SAYS_SO.test(description) || prevalentIn(document).has(name),
  );
}

/** An API may want both a user's token and its own key, and one must not be sent as the other. */
export function wantsKey({ name }: TokenField): boolean {
  return /key$/i.test(name);
}

function candidatesIn(document: Document, endpoint: Endpoint): TokenField[] {
  const declared = declaredParameters(document, endpoint);
  const body = bodyOf(document, endpoint, declared);
  const parts = body?.fields.size ? partsOf(document, body.schema) : [];
  const inBody = propertiesOf(parts).map(([name, field]): TokenField => {
    const isRequired = parts.some(({ required }) => asList(required).includes(name));
    return { name, in: 'body', isRequired, description: asText(asNode(field).description) };
  });
  const parameters = parametersOf(document, endpoint.path, declared).flatMap((each) =>
    each.in === 'query' || each.in === 'header' ? { ...each, in: each.in } : [],
  );
  return [...parameters, ...inBody].filter(
    ({ name, description }) => NAME.test(name) && (SAYS_SO.test(description) || MAY_MEAN_SO.test(description)),
  );
}

function prevalentIn(document: Document): Set<string> {
  const known = prevalent.get(document);
  if (known) return known;
  const { endpoints } = endpointsOf(document);
  const counts = new Map<string, number>();
  for (const endpoint of endpoints) {
    try {
      for (const { name } of candidatesIn(document, endpoint)) counts.set(name, (counts.get(name) ?? 0) + 1);
    } catch {
      // An operation that cannot be read is reported as its own tool's fault.
    }
  }
  const names = new Set([...counts].flatMap(([name, count]) => (count > endpoints.length / 2 ? name : [])));
  prevalent.set(document, names);
  return names;
}
