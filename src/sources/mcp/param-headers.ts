/**
 * From revision 2026-07-28, a tool's schema can mark an argument with `x-mcp-header`, and its server then refuses a
 * call that does not repeat the argument as a header. The SDK does this only in `callTool`, which Pawl cannot use.
 */
import { isLong, isMarked, unmark } from '../../json/number-marks.js';
import { isObject } from '../../json/values.js';
import { isHeader } from '../../net/headers.js';

/** Printable ASCII with no space at either end, which does not look like an encoded value. */
const PLAIN_VALUE = /^(?!=\?base64\?.*\?=$)[!-~]([ -~]*[!-~])?$/;

export function toParamHeaders(schema: unknown, input: unknown): Record<string, string> {
  if (!isObject(schema) || !isObject(schema.properties) || !isObject(input)) return {};
  const headers: Record<string, string> = {};
  for (const [key, property] of Object.entries(schema.properties)) {
    const [name, text] = [isObject(property) && property['x-mcp-header'], toText(input[key])];
    if (typeof name === 'string' && isHeader(name, '') && text !== undefined) {
      headers[`mcp-param-${name}`] = PLAIN_VALUE.test(text)
        ? text
        : `=?base64?${Buffer.from(text).toString('base64')}?=`;
    }
    Object.assign(headers, toParamHeaders(property, input[key]));
  }
  return headers;
}

/** The protocol has no header for a number that JavaScript cannot hold. */
function toText(value: unknown): string | undefined {
  if (isMarked(value)) return isLong(unmark(value)) ? undefined : String(Number(unmark(value)));
  if (typeof value === 'number') return isLong(String(value)) ? undefined : String(value);
  return typeof value === 'string' || typeof value === 'boolean' ? String(value) : undefined;
}
