/** The one rule for a header that Pawl will send. */
import { isObject } from '../json/values.js';
import type { Rule } from '../options/rules.js';

/** Whether a value is one line of ASCII. Clients and servers do not agree on how to encode any other letter. */
export function isHeaderValue(value: unknown): boolean {
  return typeof value === 'string' && /^[\t -~]*$/.test(value);
}

export function isHeader(name: string, value: unknown): boolean {
  return /^[\w!#$%&'*+.^`|~-]+$/.test(name) && isHeaderValue(value);
}

export function isCookieValue(value: string): boolean {
  return isHeaderValue(value) && !/[;\t]/.test(value);
}

/** A `Headers` or a `Map` is refused, since it would be read as an object with no headers. */
export const someHeaders: Rule = {
  expected: 'an object of header names and single-line ASCII strings',
  accepts: (value) =>
    isObject(value) && !(Symbol.iterator in value) && Object.entries(value).every((header) => isHeader(...header)),
};
