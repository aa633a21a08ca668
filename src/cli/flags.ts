/** The flags that several commands share, and how their values are read. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../errors/errors.js';
import { findNumberFault } from '../json/numbers.js';
import { isObject, type Json, type JsonObject } from '../json/values.js';
import { DEFAULT_CONFIG } from './config.js';

export const requiredConfig: Option = new Option(
  '-c, --config <file>',
  'the module that exports the options of startWorker',
).default(DEFAULT_CONFIG);

const optionalConfig: Option = new Option(
  '-c, --config <file>',
  `take settings from this config (default: ${DEFAULT_CONFIG}, if there is one)`,
);

/** Adds `ConnectionFlags`, after the command's own. */
export function withConnection(command: Command, config: Option = optionalConfig): Command {
  return command
    .optionsGroup('Connection:')
    .addOption(config)
    .option('--address <host:port>', 'Temporal’s address', toText)
    .option('--namespace <name>', 'Temporal’s namespace', toText)
    .option('--task-queue <name>', 'the workers’ task queue', toText);
}

/** Adds `ClientFlags`. */
export function withClient(command: Command): Command {
  return withConnection(command.option('--json', 'print only JSON')).option(
    '--tenant <name>',
    'keep to this tenant’s runs',
    toText,
  );
}

/** An unset shell variable gives an empty string, which must not pass for a choice. */
export function toText(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It is empty.');
  return text;
}

export function toNumber(text: string): number {
  const number = Number(toText(text));
  if (number >= 0) return number;
  throw new InvalidArgumentError('It must be a number, 0 or more.');
}

const UNIT_MS: Record<string, number> = { s: 1_000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** A time ago, such as `2h`, or a time in ISO 8601. */
export function toPastTime(text: string): Date {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([smhd])$/.exec(text.trim().toLowerCase()) ?? [];
  const isDate = /^\d{4}-\d\d-\d\d/.test(text);
  const time = new Date(isDate ? text : Date.now() - Number(amount) * (UNIT_MS[unit] ?? Number.NaN));
  if (time.getTime() >= 0) return time;
  throw new InvalidArgumentError('It must be a time ago, such as 90m, 2h or 7d, or a time such as 2026-01-31T22:00Z.');
}

export function toPort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('It must be a port number, from 0 to 65535.');
}

/** A JSON value is wrapped, because Commander would turn a `null` into an empty string. */
export interface JsonFlag {
  value: Json;
}

export function toJson(text: string): JsonFlag {
  let value: Json;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new InvalidArgumentError(`It is not JSON: ${messageOf(error)}.`);
  }
  const numberFault = findNumberFault(text);
  if (numberFault !== undefined) throw new InvalidArgumentError(`It cannot be used, because ${numberFault}.`);
  return { value };
}

export function toJsonObject(text: string): JsonObject {
  const { value } = toJson(text);
  if (isObject(value)) return value;
  throw new InvalidArgumentError('It must be a JSON object.');
}

/** Names with commas between them. The flag can also be repeated. */
export function toNames(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(/[\s,]+/).filter(Boolean)];
}

export function toEach(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}
