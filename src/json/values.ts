export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

/** Whether a value is an object with keys, as opposed to an array, null or a primitive. */
export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The bytes that a value takes up in a Temporal payload. */
export function jsonBytes(value: unknown): number {
  return new TextEncoder().encode(JSON.stringify(value)).length;
}

/** Whether a value nests more than `depth` levels. It looks no deeper than that, so it cannot overflow the stack. */
export function nestsDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((child) => nestsDeeperThan(child, depth - 1));
}

/** Says why a value that a caller gave cannot be recorded, if it cannot. `subject` opens the sentence. */
export function findJsonFault(subject: string, value: unknown, maxBytes: number, maxDepth: number): string | undefined {
  if (nestsDeeperThan(value, maxDepth)) return `${subject} nests too deeply, or refers to itself`;
  try {
    if (jsonBytes(value) > maxBytes) return `${subject} is larger than ${maxBytes} bytes`;
    const loss = findLoss(value);
    return loss && `${subject} holds ${loss}, which JSON would lose (use plain numbers, lists and objects)`;
  } catch {
    return `${subject} holds a value that JSON cannot, such as a bigint`;
  }
}

/** Names the first part of a value that JSON would turn into `null` or `{}`. */
export function findLoss(whole: unknown): string | undefined {
  let loss: string | undefined;
  JSON.stringify(whole, (key, value: unknown) => {
    const kind = [Map, Set, Error, RegExp, Promise].find((type) => value instanceof type);
    const what = typeof value === 'number' && !Number.isFinite(value) ? String(value) : kind && `a ${kind.name}`;
    loss ??= what && (key ? `${what} at "${key}"` : what);
    return value;
  });
  return loss;
}

/** Copies a value as JSON. It throws on whatever JSON would change or lose, other than a field that is `undefined`. */
export function toPlainJson(value: unknown): Json {
  return JSON.parse(JSON.stringify(value ?? null, refuseLoss));
}

function refuseLoss(this: Record<string, unknown>, key: string): unknown {
  const value = this[key];
  const isPlainObject = isObject(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));
  const isScalar =
    value === null || Number.isFinite(value) || ['string', 'boolean', 'undefined'].includes(typeof value);
  if (isScalar || isPlainObject || Array.isArray(value)) return value;
  const what = typeof value === 'number' ? value : `a ${Object(value).constructor?.name}`;
  throw new TypeError(`${key ? JSON.stringify(key) : 'it'} is ${what}, which JSON cannot hold`);
}

/** Whether two values are the same JSON, whatever the order of their keys. */
export function isSameJson(a: Json | undefined, b: Json | undefined): boolean {
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return a === b;
  const [left, right] = [a as JsonObject, b as JsonObject];
  const keys = Object.keys(left);
  if (Array.isArray(a) !== Array.isArray(b) || keys.length !== Object.keys(right).length) return false;
  return keys.every((key) => Object.hasOwn(right, key) && isSameJson(left[key], right[key]));
}
