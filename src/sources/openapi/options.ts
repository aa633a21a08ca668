import { METHODS as HTTP_METHODS } from 'node:http';
import { pathToFileURL } from 'node:url';
import { isObject } from '../../json/values.js';
import { GUARD_RULES, type GuardOptions } from '../../net/address-guard.js';
import { aName, findFault, type Rule, required } from '../../options/rules.js';
import type { ConnectorOptions, MaybePromise, ToolContext } from '../../tools/public.js';
import { aHeadersOption, type HeadersOption } from '../headers.js';

/** An API key or a token, or the two halves of basic authentication. */
export type Credential = string | { username: string; password: string };

/** An operation is chosen if it matches every list that is given. */
export interface Selection {
  ids?: readonly string[];
  tags?: readonly string[];
  methods?: readonly string[];
}

export interface OpenApiOptions<Deps = unknown, Context = unknown>
  extends ConnectorOptions<Deps, Context>,
    GuardOptions {
  /** A Swagger 2.0 or OpenAPI 3.0 to 3.2 document: a path, a URL or the parsed object, which is never changed. */
  spec: string | URL | object;
  /** What events call the connector. Default: from the file's name, the URL's host or the object's title. */
  name?: string;
  /** Takes the place of every server that the document names, base path included. */
  baseUrl?: string | URL;
  /** The operations that become tools. A plain list holds ids. Default: all. */
  operations?: readonly string[] | Selection;
  /** Sent with every call. They win over parameters and `credentials`. */
  headers?: HeadersOption<ToolContext<Deps, Context>>;
  /** The credentials, by their security schemes' names. Each goes with the operations whose `security` asks for it. */
  credentials?: Record<
    string,
    Credential | ((ctx: ToolContext<Deps, Context>) => MaybePromise<Credential | undefined>) | undefined
  >;
  /** The folders and URL prefixes in which a `$ref` to another file is followed. Default: none. */
  allowRefs?: readonly (string | URL)[];
}

/** Where a document comes from, and where its references may lead. */
export interface DocumentSource {
  spec: URL | object;
  allowRefs: readonly URL[];
}

export const METHODS = ['get', 'put', 'post', 'delete', 'options', 'head', 'patch', 'trace', 'query'];

const WEB_URL = /^https?:\/\//i;
const ANY_URL = /^[a-z][a-z\d+.-]+:\/\//i;

export function isStringOrUrl(value: unknown): value is string | URL {
  return typeof value === 'string' || value instanceof URL;
}

export function isWebUrl(value: unknown): boolean {
  return isStringOrUrl(value) && WEB_URL.test(String(value)) && URL.canParse(String(value));
}

export function toUrl(location: string | URL): URL {
  return /^(https?|file):\/\//i.test(String(location)) ? new URL(location) : pathToFileURL(String(location));
}

export function isRemote(spec: DocumentSource['spec']): spec is URL {
  return spec instanceof URL && spec.protocol !== 'file:';
}

export function isCredential(value: unknown): value is Credential {
  if (typeof value === 'string') return value.trim() !== '';
  return isObject(value) && typeof value.username === 'string' && typeof value.password === 'string';
}

/** A text of several lines, or one that opens as JSON does, is a document and not the path of one. */
function isPathOrUrl(value: unknown): boolean {
  if (!isStringOrUrl(value)) return false;
  const text = String(value);
  if (ANY_URL.test(text)) return isWebUrl(text) || (text.startsWith('file:') && URL.canParse(text));
  return text !== '' && !/^\s*\{|\n/.test(text);
}

function isBaseUrl(value: unknown): boolean {
  if (!isWebUrl(value)) return false;
  const { username, password, search, hash } = new URL(String(value));
  return !(username || password || search || hash);
}

function aListOf(expected: string, accepts: (item: unknown) => boolean): Rule {
  return { expected, accepts: (value) => Array.isArray(value) && value.every(accepts) };
}

const someNames = aListOf('a list of names', (item) => typeof item === 'string');
const someMethods = aListOf('a list of methods', (item) =>
  [...METHODS, ...HTTP_METHODS].some((method) => method.toLowerCase() === String(item).toLowerCase()),
);

export const RULES: Record<string, Rule> = {
  spec: required({
    expected: 'a path, an http, https or file URL, or a parsed document',
    accepts: (value) => (isStringOrUrl(value) ? isPathOrUrl(value) : isObject(value)),
  }),
  name: aName,
  baseUrl: { expected: 'an http or https URL with no user name, password, query or fragment', accepts: isBaseUrl },
  operations: {
    expected: 'a list of operation ids, or an object with any of the lists ids, tags and methods (such as "GET")',
    accepts: (value) =>
      someNames.accepts(value) || !findFault(value, { ids: someNames, tags: someNames, methods: someMethods }),
  },
  headers: aHeadersOption,
  credentials: {
    expected: 'an object whose values are each a key or token, { username, password }, or a function that gives one',
    accepts: (value) =>
      isObject(value) &&
      Object.values(value).every((each) => each === undefined || typeof each === 'function' || isCredential(each)),
  },
  allowRefs: aListOf('a list of folders and URL prefixes', isPathOrUrl),
  ...GUARD_RULES,
};
