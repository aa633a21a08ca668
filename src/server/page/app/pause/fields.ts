/** A call's arguments as a flat list of values, which is how they are shown and edited. */
import type { Json, JsonObject } from '../../../../json/values.js';

export type Path = readonly (string | number)[];

export interface Field {
  /** The key is unique among one call's fields. */
  key: string;
  path: Path;
  /** The value is a list or an object only if that is empty. */
  value: Json;
}

export function fieldsOf(input: JsonObject): Field[] {
  return entriesOf(input).flatMap(([name, value]) => fieldsAt([name], value));
}

/** Gives the arguments with some fields changed. All others stay exactly as they were. */
export function withChanges(input: JsonObject, changes: ReadonlyMap<string, Json>): JsonObject {
  function change(path: Path, value: Json): Json {
    const changed = changes.get(JSON.stringify(path));
    if (changed !== undefined) return changed;
    if (value === null || typeof value !== 'object') return value;
    const entries = entriesOf(value).map(([name, inner]) => [name, change([...path, name], inner)] as const);
    return Array.isArray(value) ? entries.map(([, inner]) => inner) : Object.fromEntries(entries);
  }
  return change([], input) as JsonObject;
}

/** What a field's box holds at first. */
export function toText(value: Json): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** Reads what was typed as a value of the type that the field had. It gives nothing if the text is not one. */
export function fromText(text: string, old: Json): Json | undefined {
  if (typeof old === 'string') return text;
  const value = parseJson(text);
  return typeof old === 'object' || typeof value === typeof old ? value : undefined;
}

/** Gives nothing for text that is not JSON, or that holds a number too large to keep all its digits. */
export function parseJson(text: string): Json | undefined {
  try {
    return JSON.parse(text, (_, value: Json) => {
      if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) throw new RangeError();
      return value;
    });
  } catch {
    return undefined;
  }
}

function fieldsAt(path: Path, value: Json): Field[] {
  const entries = entriesOf(value);
  if (entries.length === 0) return [{ key: JSON.stringify(path), path, value }];
  return entries.flatMap(([name, inner]) => fieldsAt([...path, name], inner));
}

function entriesOf(value: Json): [string | number, Json][] {
  if (value === null || typeof value !== 'object') return [];
  return Array.isArray(value) ? [...value.entries()] : (Object.entries(value) as [string, Json][]);
}
