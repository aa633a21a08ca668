import { asList, asNode } from '../../../json/schema.js';
import type { Json, JsonObject } from '../../../json/values.js';
import { isCookieValue, isHeaderValue } from '../../../net/headers.js';
import { cookiesIn, secretsAmong, secretsInCookies } from '../../../text/secrets.js';
import type { ToolContext } from '../../../tools/public.js';
import { ToolError } from '../../../tools/public.js';
import { beforeSending, resolveHeaders } from '../../headers.js';
import { asText, type Document, follow } from '../document/document.js';
import type { Endpoint } from '../document/endpoints.js';
import { keyOf, type Parameter } from '../input/parameters.js';
import { type TokenField, wantsKey } from '../input/token-fields.js';
import { type Credential, isCredential, type OpenApiOptions } from '../options.js';

type CredentialOption = NonNullable<NonNullable<OpenApiOptions['credentials']>[string]>;

/** A security scheme for which the user has given a credential. */
export interface Scheme {
  id: string;
  kind: 'key' | 'bearer' | 'basic';
  in: 'header' | 'query' | 'cookie';
  name: string;
  given: CredentialOption;
  /** Whether the document defines it and never asks for it, as Kubernetes' documents do. */
  isUnasked: boolean;
}

/** What the worker adds to a request, by location and name. Nothing that a model gives may take its place. */
export interface Injections extends Record<Scheme['in'], Map<string, string>> {
  /** The fields of a form. */
  body: Map<string, string>;
  secrets: string[];
}

/** The schemes that `credentials` names. It throws if a credential names no scheme, or does not suit its own. */
export function schemesOf(
  document: Document,
  endpoints: Endpoint[],
  credentials: OpenApiOptions['credentials'] = {},
): Scheme[] {
  const { securityDefinitions, components } = document.root;
  const askers = [document.root, ...endpoints.map(({ operation }) => operation)];
  const asked = new Set(askers.flatMap(({ security }) => asList(security).flatMap(idsIn)));
  return Object.entries(credentials).flatMap(([id, given]) => {
    const defined = follow(document, securityDefinitions ?? follow(document, components).securitySchemes);
    if (!Object.hasOwn(defined, id)) {
      const known = Object.keys(defined).join(', ');
      const advice = known ? `Correct it to one of: ${known}` : 'It has none, so use "headers"';
      throw new Error(`"credentials" names "${id}", which is not a security scheme of the document. ${advice}.`);
    }
    if (given === undefined) return [];
    const scheme = { id, given, isUnasked: !asked.has(id), ...usageOf(id, follow(document, defined[id])) };
    const fault = typeof given === 'function' ? undefined : findCredentialFault(scheme, given);
    if (fault) throw new Error(`The credential for "${id}" ${fault}.`);
    return scheme;
  });
}

/** In 3.2 a requirement may name a scheme by its URI. */
function idsIn(requirement: Json): string[] {
  return Object.keys(asNode(requirement)).map((id) => id.replace(/^.*#\/components\/securitySchemes\//, ''));
}

function usageOf(id: string, definition: JsonObject): Pick<Scheme, 'kind' | 'in' | 'name'> {
  const { type, in: location } = definition;
  const name = asText(definition.name);
  if (type === 'apiKey' && name && (location === 'header' || location === 'query' || location === 'cookie')) {
    return { kind: 'key', in: location, name: location === 'header' ? name.toLowerCase() : name };
  }
  const method = asText(type === 'http' ? definition.scheme : type).toLowerCase();
  const kind = ['oauth2', 'openidconnect'].includes(method) ? 'bearer' : method;
  if (kind === 'bearer' || kind === 'basic') return { kind, in: 'header', name: 'authorization' };
  throw new Error(`The scheme "${id}" is not an API key, bearer or basic one. Give what it needs in "headers".`);
}

/** Says why a credential does not suit its scheme, without quoting it. */
function findCredentialFault({ kind, in: location }: Scheme, value: unknown): string | undefined {
  if (kind === 'basic')
    return isCredential(value) && typeof value === 'object' ? undefined : 'must be { username, password }';
  if (!isCredential(value) || typeof value !== 'string') return 'must be a string that is not empty';
  const fits = location === 'cookie' ? isCookieValue : isHeaderValue;
  return fits(value.trim()) ? undefined : `holds a character that a ${location} cannot`;
}

/**
 * The schemes for one operation: those of the first alternative in its `security` that the user's credentials meet.
 * If none is met, the nearest serves, as `headers` may hold the rest. A key that it declares as a parameter goes too.
 */
export function schemesFor(schemes: Scheme[], security: Json | undefined, parameters: Parameter[]): Scheme[] {
  const alternatives = asList(security)
    .map(idsIn)
    .map((ids) => ({ ids, held: schemes.filter(({ id }) => ids.includes(id)) }))
    .filter(({ held }) => held.length > 0);
  // A credential that no operation asks for would never be sent, which cannot be what the user meant.
  const unasked = schemes.filter(({ isUnasked }) => isUnasked && security === undefined);
  const { held = unasked } = alternatives.find(({ ids, held }) => ids.length === held.length) ?? alternatives[0] ?? {};
  const declared = new Set(parameters.map((each) => keyOf(each.in, each.name)));
  for (const scheme of held) declared.delete(keyOf(scheme.in, scheme.name));
  return [...held, ...schemes.filter((scheme) => declared.delete(keyOf(scheme.in, scheme.name)))];
}

/** Gathers the credentials and headers for one attempt. If it throws, nothing has been sent. */
export async function injectionsFor(
  { schemes, tokenFields }: { schemes: Scheme[]; tokenFields: TokenField[] },
  option: OpenApiOptions['headers'],
  ctx: ToolContext,
): Promise<Injections> {
  const injections: Injections = {
    header: new Map(),
    query: new Map(),
    cookie: new Map(),
    body: new Map(),
    secrets: [],
  };
  // A `credentials` function gets the token too, and then says where it goes.
  if (ctx.token !== undefined && !schemes.some(({ given }) => typeof given === 'function')) {
    injections.header.set('authorization', `Bearer ${ctx.token}`);
  }
  injections.secrets.push(...(ctx.token === undefined ? [] : [ctx.token]));
  for (const scheme of schemes) {
    const { value, secret } = encodeCredential(scheme, await credentialOf(scheme, ctx));
    // The service's own key must not take the place of the user's token.
    if (!injections[scheme.in].has(scheme.name) || ctx.token === undefined)
      injections[scheme.in].set(scheme.name, value);
    injections.secrets.push(value, secret);
  }
  const { cookie, ...headers } = await resolveHeaders(option, ctx);
  for (const [name, value] of Object.entries(headers)) injections.header.set(name, value);
  for (const [name, value] of cookiesIn(cookie)) injections.cookie.set(name, value);
  injections.secrets.push(...secretsAmong(headers), ...secretsInCookies(cookie));
  // A field that may be left out is, so that the credential goes into no URL without need.
  for (const field of tokenFields.filter(({ isRequired }) => isRequired)) {
    const [name, token] = [
      field.in === 'header' ? field.name.toLowerCase() : field.name,
      tokenFor(field, injections, schemes),
    ];
    if (token && !injections[field.in].has(name)) injections[field.in].set(name, token);
  }
  return injections;
}

function tokenFor(field: TokenField, injections: Injections, schemes: Scheme[]): string | undefined {
  const [, bearer] = /^bearer +(.+)/i.exec(injections.header.get('authorization') ?? '') ?? [];
  const key = schemes.find(({ kind }) => kind === 'key');
  return (wantsKey(field) ? undefined : bearer) ?? (key && injections[key.in].get(key.name));
}

/** A function that gives nothing stops the call. Another scheme's credential may have rights that this user lacks. */
async function credentialOf(scheme: Scheme, ctx: ToolContext): Promise<Credential> {
  const { id, given } = scheme;
  const value =
    typeof given === 'function'
      ? await beforeSending(`The "credentials" function for "${id}"`, () => given(ctx))
      : given;
  const fault = value === undefined ? 'is missing' : findCredentialFault(scheme, value);
  if (fault || value === undefined) throw new ToolError(`Nothing was sent: the credential for "${id}" ${fault}.`);
  return value;
}

function encodeCredential({ kind }: Scheme, credential: Credential): { value: string; secret: string } {
  if (typeof credential === 'string') {
    // A key that was read from a file often ends in a line break.
    const secret = credential.trim();
    return { value: kind === 'bearer' ? `Bearer ${secret.replace(/^bearer +/i, '')}` : secret, secret };
  }
  const { username, password } = credential;
  // Some APIs take a key as the user name, with no password.
  return { value: `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`, secret: password || username };
}
