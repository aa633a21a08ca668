import { isObject } from '../../json/values.js';
import type { Rule } from '../../options/rules.js';
import { MAX_ARGUMENT_BYTES, MAX_VARIABLES } from './bounds.js';

/** Environment variables as people give them. One that is `undefined` or `null` is not set. */
export type PocketVariables = Record<string, string | number | boolean | null | undefined>;
export type Variables = Record<string, string>;

/** The loader would act on an `LD_` variable in the programs that start the command, and not only in the command. */
const NAME = /^(?!LD_)[A-Za-z_]\w{0,255}$/;

export const someVariables: Rule = {
  expected:
    `an object of at most ${MAX_VARIABLES} variables, each with a name of letters, digits and _ that does not ` +
    `start with a digit or LD_, and a number, true, false or text of at most ${MAX_ARGUMENT_BYTES} bytes`,
  accepts: (value) =>
    isObject(value) &&
    Object.keys(value).length <= MAX_VARIABLES &&
    Object.entries(value).every(([name, given]) => NAME.test(name) && isValue(given)),
};

function isValue(value: unknown): boolean {
  return value === null || ['undefined', 'number', 'boolean'].includes(typeof value) || isArgument(value);
}

/** Whether a process can be given this, as an argument or in a variable. */
export function isArgument(value: unknown): value is string {
  return typeof value === 'string' && !value.includes('\0') && Buffer.byteLength(value) <= MAX_ARGUMENT_BYTES;
}

export function toEnvironment(given: PocketVariables = {}): Variables {
  const set = Object.entries(given).filter(([, value]) => value !== undefined && value !== null);
  return Object.fromEntries(set.map(([name, value]) => [name, String(value)]));
}

/** The variables in which hyperpocket's programs look for a provider's token, where that is not `<PROVIDER>_TOKEN`. */
export const TOKEN_VARIABLES: ReadonlyMap<string, readonly string[]> = new Map([
  ['apitoken', ['API_TOKEN']],
  ['basicauth', ['BASIC_AUTH']],
  ['kraken', ['KRAKEN_API_KEY', 'KRAKEN_API_SECRET']],
  // These programs log in with a password.
  ['linkedin', ['LINKEDIN_BASIC_AUTH']],
  ['reddit', ['REDDIT_BOT_TOKEN']],
  ['slack', ['SLACK_BOT_TOKEN']],
  ['valyu', ['VALYU_API_KEY']],
  ['x', ['X_AUTH_TOKEN']],
]);

/** A provider's token as environment variables. Where it has several, the token is their values joined by colons. */
export function toVariables(provider: string, token: string): Variables {
  const names = TOKEN_VARIABLES.get(provider) ?? [`${provider.toUpperCase().replaceAll(/\W/g, '_')}_TOKEN`];
  const parts = token.split(':');
  return Object.fromEntries(
    names.map((name, at) => [name, parts.slice(at, at + 1 < names.length ? at + 1 : undefined).join(':')]),
  );
}
