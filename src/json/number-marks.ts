/**
 * JavaScript rounds a number to about 16 digits, and the libraries between Pawl and a server all use `JSON.parse` and
 * `JSON.stringify`. So within a connector, a number whose digits must be kept travels as a string with a mark in
 * front. The mark is taken off before anything is sent, shown or recorded.
 */
import { randomUUID } from 'node:crypto';
import { isKept } from './numbers.js';
import type { Json } from './values.js';

/** The mark is random, so that no text from a model or a server can pass for a number. */
const MARK = `number-${randomUUID()}:`;
const MARKED = new RegExp(`"${MARK}([^"]*)"|${MARK}`, 'g');

const MAY_CHANGE = /\d[\d.]{15}|\de[+-]?\d{3}|\.\d+0\b|NaN|Infinity/i;
const TOKEN = /\\.|"|-?(?:\d[\d.e+-]*|NaN|Infinity)/gi;
/** Python writes the last two, which `JSON.parse` refuses. */
const NUMBER = /^-?((0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?|NaN|Infinity)$/;

export function mark(text: string): string {
  return MARK + text;
}

export function isMarked(value: unknown): value is string {
  return typeof value === 'string' && value.startsWith(MARK);
}

/** Whether the text of a number says more than a JavaScript number can hold. */
export function isLong(text: string): boolean {
  if (/^-?\d+$/.test(text)) return !Number.isSafeInteger(Number(text));
  return !Number.isFinite(Number(text)) || !isKept(text);
}

/** Marks the long numbers in JSON, or in whole lines of it, and the decimals that end in a zero, such as 1.10. */
export function markNumbers(json: string): string {
  if (!MAY_CHANGE.test(json)) return json;
  let isInString = false;
  return json.replace(TOKEN, (token, at: number) => {
    if (token === '"') isInString = !isInString;
    const isValue = !isInString && /^[\s:,[]?$/.test(json.charAt(at - 1)) && NUMBER.test(token);
    return isValue && (isLong(token) || /\.\d+0$/.test(token)) ? `"${mark(token)}"` : token;
  });
}

/** Gives a text with its marked numbers as they were written. In JSON, they lose their quotes. */
export function unmark(text: string): string {
  return text.replace(MARKED, '$1');
}

/** `JSON.stringify`, with each marked number written as a number. */
export function writeJson(value: unknown): string {
  return unmark(JSON.stringify(value));
}

/** A marked number as a plain one or, if it is long, as a string of its digits. Any other value stays as it is. */
export function plainValue(value: Json): Json {
  if (!isMarked(value)) return value;
  const text = unmark(value);
  return isLong(text) ? text : Number(text);
}
