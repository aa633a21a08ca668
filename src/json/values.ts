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
  const loss = firstLoss(whole, (_, written) => isBlanked(written));
  return loss && (loss.key ? `${loss.what} at "${loss.key}"` : loss.what);
}

/** Copies a value as JSON. It throws on whatever JSON would change or lose, other than a field that is `undefined`. */
export function toPlainJson(value: unknown): Json {
  const loss = firstLoss(value, (given) => !isPlain(given));
  if (loss)
    throw new TypeError(`${loss.key ? JSON.stringify(loss.key) : 'it'} is ${loss.what}, which JSON cannot hold`);
  return JSON.parse(JSON.stringify(value ?? null));
}

/** Finds the first part of a value for which `isLost` holds. `written` is what the part's `toJSON` makes of it. */
function firstLoss(
  whole: unknown,
  isLost: (given: unknown, written: unknown) => boolean,
): { key: string; what: string } | undefined {
  let loss: { key: string; what: string } | undefined;
  JSON.stringify(whole, function (this: Record<string, unknown>, key: string, written: unknown): unknown {
    const given = this[key];
    if (!loss && isLost(given, written)) {
      loss = { key, what: typeof given === 'number' ? String(given) : `a ${Object(given).constructor?.name}` };
    }
    return loss ? undefined : written;
  });
  return loss;
}

function isBlanked(value: unknown): boolean {
  if (typeof value === 'number') return !Number.isFinite(value);
  return [Map, Set, Error, RegExp, Promise].some((type) => value instanceof type);
}

function isPlain(value: unknown): boolean {
  if (isObject(value)) return [Object.prototype, null].includes(Object.getPrototypeOf(value));
  return Number.isFinite(value) || ['object', 'string', 'boolean', 'undefined'].includes(typeof value);
}

/** Whether two values are the same JSON, whatever the order of their keys. */
export function isSameJson(a: Json | undefined, b: Json | undefined): boolean {
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return a === b;
  const [left, right] = [a as JsonObject, b as JsonObject];
  const keys = Object.keys(left);
  if (Array.isArray(a) !== Array.isArray(b) || keys.length !== Object.keys(right).length) return false;
  return keys.every((key) => Object.hasOwn(right, key) && isSameJson(left[key], right[key]));
}
