import { createHash } from 'node:crypto';
import type { MockCall, MockError, Wire } from './types.js';

/** A request that the provider would refuse. */
export class Rejection extends Error {
  readonly reply: MockError;

  constructor(message: string, { status = 400, ...fields }: { status?: number; code?: string } = {}) {
    super(message);
    this.reply = { status, error: { message, ...fields } };
  }
}

export function demand(condition: unknown, message: string, fields?: { status?: number; code?: string }): void {
  if (!condition) throw new Rejection(message, fields);
}

export const isRecord = (value: Wire) => typeof value === 'object' && value !== null && !Array.isArray(value);

export function demandKnownFields(object: Wire, known: string[], where: string): void {
  const unknown = Object.keys(object).find((field) => !known.includes(field));
  demand(unknown === undefined, `Unknown parameter: '${where}.${unknown}'.`);
}

export function demandNoLoneSurrogates(json: string): void {
  // JSON.stringify escapes a surrogate only when it is alone, so most bodies need no second parse.
  if (!/\\ud[89a-f]/i.test(json)) return;
  JSON.parse(json, (key, value) => {
    const sound = key.isWellFormed() && (typeof value !== 'string' || value.isWellFormed());
    demand(sound, 'The request body is not valid JSON: no low surrogate in string');
    return value;
  });
}

/** Servers that apply a chat template parse the arguments of earlier calls. */
export function demandObjectArguments(text: Wire): void {
  let parsed: unknown;
  try {
    parsed = typeof text === 'string' && JSON.parse(text);
  } catch {
    // The demand below reports it.
  }
  demand(isRecord(parsed), 'The arguments of a tool call must be a JSON object in a string.');
  demandNoLoneSurrogates(text);
}

export function demandName(name: Wire, maxLength: number): void {
  const fits = typeof name === 'string' && /^[A-Za-z0-9_-]+$/.test(name) && name.length <= maxLength;
  demand(fits, `Invalid tool name: it must match the pattern '^[a-zA-Z0-9_-]{1,${maxLength}}$'.`);
}

export function demandToolList(names: Wire[], maxLength: number): void {
  for (const name of names) demandName(name, maxLength);
  demand(new Set(names).size === names.length, 'Tool names must be unique.');
}

/** A schema and every schema inside it. */
export function* subschemas(schema: Wire): Generator<Wire> {
  if (!isRecord(schema)) return;
  yield schema;
  const named = ['properties', 'patternProperties', '$defs', 'definitions'].flatMap((key) =>
    Object.values(schema[key] ?? {}),
  );
  const direct = ['items', 'prefixItems', 'additionalProperties', 'anyOf', 'oneOf', 'allOf', 'not'].flatMap(
    (key) => schema[key] ?? [],
  );
  for (const child of [...named, ...direct]) yield* subschemas(child);
}

export function demandToolSchema(schema: Wire): void {
  demand(schema?.type === 'object', "Invalid schema: it must have type 'object'.");
  const union = ['oneOf', 'anyOf', 'allOf', 'enum', 'not', '$ref'].find((keyword) => keyword in schema);
  demand(!union, `Invalid schema: '${union}' is not supported at the top level.`);
  for (const node of subschemas(schema)) {
    const modern = !Array.isArray(node.items) && ![node.exclusiveMinimum, node.exclusiveMaximum].includes(true);
    demand(modern, 'Invalid schema: it must match JSON Schema draft 2020-12.');
    const [start, ...path] = node.$ref?.split('/') ?? ['#'];
    const found = start === '#' && path.reduce((parent: Wire, key: string) => parent?.[key], schema);
    demand(found, `Invalid schema: reference to '${node.$ref}', which was not found in the schema.`);
  }
}

/** Signatures are recomputed, not remembered, so a conversation can move between mocks as between real servers. */
export function sign(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('base64url');
}

export function textOf(content: Wire): string {
  return typeof content === 'string' ? content : (content ?? []).map((part: Wire) => part.text ?? '').join('');
}

export function argumentsOf(call: MockCall): string {
  return call.rawArguments ?? JSON.stringify(call.input ?? {});
}

/** Splits text into deltas, so that a reader has to join them. */
export function fragments(text: string): string[] {
  const characters = [...text];
  const middle = Math.ceil(characters.length / 2);
  return [characters.slice(0, middle).join(''), characters.slice(middle).join('')].filter(Boolean);
}

/** A server-sent event, named after its type if it has one. */
export function frame(event: Wire): string {
  return `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
}

export const DEFAULT_USAGE = { input: 10, output: 5 };
