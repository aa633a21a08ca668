/** Writes values in OpenAPI's styles. Data is escaped piece by piece, so that only a style's own delimiters are bare. */
import { Decimal } from 'decimal.js';
import { unmark, writeJson } from '../../../json/number-marks.js';
import { isObject, type Json } from '../../../json/values.js';
import { isCookieValue } from '../../../net/headers.js';
import { isJsonType } from '../../../net/http.js';
import { ToolError } from '../../../tools/public.js';
import type { Style } from '../input/parameters.js';

type Escape = (text: string) => string;

/** A name as it is, and a value that has been escaped. */
export type Pair = readonly [name: string, value: string];

const DELIMITERS: Record<string, string> = { spaceDelimited: ' ', pipeDelimited: '|', tabDelimited: '\t' };

export const verbatim: Escape = (text) => text;

export function percentEncode(text: string): string {
  return encodeURIComponent(text.toWellFormed()).replace(
    /[!'()*]/g,
    (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

/** The escape for `allowReserved`. What would end the value or change its meaning (`#`, `&`, `;`, `+`, brackets) is still escaped. */
function encodeUnlessReserved(text: string): string {
  return text.replace(/%(?![\da-f]{2})|[^%:/?@!$'()*,=]+/gi, percentEncode);
}

/** The `cookie` style escapes nothing, so what a cookie cannot hold is refused. */
function asCookie(text: string): string {
  if (isCookieValue(text)) return text;
  throw new ToolError('Nothing was sent: a cookie must be ASCII with no ";". Give another value.');
}

export function escapeFor(style: Style): Escape {
  if (style.style === 'cookie') return asCookie;
  return style.allowReserved ? encodeUnlessReserved : percentEncode;
}

/** Writes a value for a path or a header. */
export function toText(name: string, given: Json, style: Style, encode: Escape): string {
  const value = inMediaType(given, style);
  if (style.style === 'matrix') {
    const pairs = toPairs(name, value, { style: 'form', explode: style.explode }, encode);
    return pairs.map(([key, text]) => `;${encode(key)}${text && `=${text}`}`).join('');
  }
  const prefix = style.style === 'label' ? '.' : '';
  if (!style.explode) return prefix + joined(name, value, style, encode);
  const pieces = isObject(value)
    ? entriesOf(value).map(([key, item]) => `${encode(key)}=${encode(textOf(item))}`)
    : itemsOf(value).map((item) => encode(textOf(item)));
  return prefix + joinApart(name, value, pieces, prefix || ',');
}

/** Writes a value for a query, a cookie or a form. As in RFC 6570, `null` and an empty list or object give nothing. */
export function toPairs(name: string, given: Json, style: Style, encode: Escape): Pair[] {
  const value = inMediaType(given, style);
  if (itemsOf(value).length === 0) return [];
  if (style.style === 'deepObject') return toDeepPairs(name, value, encode);
  if (!style.explode) return [[name, joined(name, value, style, encode)]];
  const entries = isObject(value) ? entriesOf(value) : [[name, value] as const];
  return entries.flatMap(([key, items]) =>
    (isObject(items) ? [items] : itemsOf(items)).map((item): Pair => [key, encode(textOf(item))]),
  );
}

/** OpenAPI defines only one level. Deeper ones are written as Rails, PHP and Stripe read them. */
function toDeepPairs(name: string, value: Json, encode: Escape): Pair[] {
  if (typeof value !== 'object') return [[name, encode(textOf(value))]];
  const isFlatList = Array.isArray(value) && value.every((item) => typeof item !== 'object');
  return entriesOf(value ?? {}).flatMap(([key, item]) =>
    toDeepPairs(`${name}[${isFlatList ? '' : key}]`, item, encode),
  );
}

/** Joins the pairs of several fields. An exploded object names its own pairs, and may not name another field. */
export function joinPairs(fields: (readonly [name: string, pairs: Pair[]])[], reserved: string[]): Pair[] {
  const taken = [...reserved, ...fields.map(([name]) => name)];
  return fields.flatMap(([name, pairs]) => {
    const keys = pairs.map(([key]) => key).filter((key) => key !== name);
    const others = taken.filter((each) => each.toLowerCase() !== name.toLowerCase());
    refuseLookalikes(name, keys, others);
    return pairs;
  });
}

/** Some servers ignore case, or read `id[]` as `id`, so a key could pass for a pinned field or for a credential. */
export function refuseLookalikes(owner: string, keys: string[], names: string[]): void {
  const taken = new Set(names.map((name) => name.toLowerCase()));
  const clash = keys.find((key) => [key, key.replace(/\[.*/s, '')].some((each) => taken.has(each.toLowerCase())));
  if (clash) throw new ToolError(`Nothing was sent: "${owner}" may not set "${clash}". Leave that key out.`);
}

export function toQuery(pairs: Pair[]): string {
  return pairs.map(([name, value]) => `${percentEncode(name)}=${value}`).join('&');
}

/** A scalar as it is, and anything else as JSON. Outside JSON, servers may refuse or misread 0.00000005 as 5e-8. */
export function textOf(value: Json): string {
  if (typeof value === 'number') return new Decimal(value).toFixed();
  return typeof value === 'object' ? writeJson(value) : unmark(String(value));
}

function inMediaType(value: Json, { mediaType }: Style): Json {
  if (mediaType === undefined) return value;
  return isJsonType(mediaType) ? writeJson(value) : textOf(value);
}

function joined(name: string, value: Json, { style }: Style, encode: Escape): string {
  const delimiter = Object.hasOwn(DELIMITERS, style) ? encode(DELIMITERS[style] ?? '') : ',';
  const pieces = itemsOf(value).map((item) => encode(textOf(item)));
  return joinApart(name, value, pieces, delimiter);
}

/** In some styles an item's own space, bar, dot or comma is written just as the delimiter is, and would split it. */
function joinApart(name: string, value: Json, pieces: string[], delimiter: string): string {
  if (typeof value !== 'object' || !pieces.some((piece) => piece.includes(delimiter))) return pieces.join(delimiter);
  const shown = JSON.stringify(decodeURIComponent(delimiter));
  throw new ToolError(`Nothing was sent: an item of "${name}" may not hold ${shown}, which the API reads as its end.`);
}

/** An object gives its keys and values in turn. */
function itemsOf(value: Json): Json[] {
  if (isObject(value)) return entriesOf(value).flat();
  return (Array.isArray(value) ? value : [value]).filter((item) => item !== null);
}

function entriesOf(value: object): [string, Json][] {
  return Object.entries(value).filter(([, item]) => item !== null);
}
