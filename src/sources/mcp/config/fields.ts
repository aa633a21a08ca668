/** The fields that MCP clients put in a server's entry. Any other is refused, as it may be one of these misspelt. */
import { isObject } from '../../../json/values.js';
import { aBoolean, anything, aString, MAX_TIMEOUT_MS, type Rule } from '../../../options/rules.js';
import { isComment } from '../../../options/settings-file.js';

export const URL_KEYS = ['url', 'serverUrl', 'httpUrl'];
export const TYPE_KEYS = ['type', 'transport', 'transportType'];
export const INCLUDE_KEYS = ['includeTools', 'allowedTools', 'enabledTools', 'tools'];
export const EXCLUDE_KEYS = ['excludeTools', 'disabledTools'];
export const SIGN_IN_KEYS = ['oauth', 'auth'];

const TRANSPORTS = new Map<string, 'stdio' | 'http' | 'sse'>([
  ['stdio', 'stdio'],
  ['local', 'stdio'],
  ['http', 'http'],
  ['streamablehttp', 'http'],
  ['remote', 'http'],
  ['sse', 'sse'],
]);

/** Fields that label a server, tune another client, or spare its user a question. Without them, no tool can do more. */
const IGNORED = new Set([
  ...['name', 'id', 'title', 'displayName', 'description', 'note', 'notes', 'icon', 'tags', 'metadata', '_meta'],
  ...['$schema', 'version', 'gallery', 'source', 'homepage', 'dev', 'watchPaths', 'stderr', 'serverInstructions'],
  ...['autoApprove', 'alwaysAllow', 'trust', 'alwaysLoad', 'autoStart', 'initTimeout', 'startupTimeout'],
]);

function isScalar(value: unknown): boolean {
  return ['string', 'number', 'boolean'].includes(typeof value);
}

const aWord: Rule = { expected: 'a string that is not empty', accepts: (value) => aString.accepts(value) && !!value };
const aUrl: Rule = { expected: 'a URL', accepts: (value) => aWord.accepts(value) || value instanceof URL };
const aMap: Rule = {
  expected: 'an object of names and strings',
  accepts: (value) =>
    isObject(value) &&
    !(Symbol.iterator in value) &&
    Object.values(value).every((each) => isScalar(each) || each === null || each === undefined),
};
const aNameList: Rule = {
  expected: 'a list of whole tool names, or ["*"] for all',
  accepts: (value) =>
    Array.isArray(value) && value.every((name) => typeof name === 'string' && /^(\*|[^*?[(]+)$/.test(name)),
};

function each(keys: string[], rule: Rule): Record<string, Rule> {
  return Object.fromEntries(keys.map((key) => [key, rule]));
}

export const FIELD_RULES: Record<string, Rule> = {
  ...each(['command', 'cwd', 'envFile', ...TYPE_KEYS], aWord),
  args: { expected: 'a list of strings', accepts: (value) => Array.isArray(value) && value.every(isScalar) },
  ...each(URL_KEYS, aUrl),
  ...each(['env', 'headers'], aMap),
  timeout: {
    expected: 'a number of seconds up to 3600, or else of milliseconds up to a week',
    accepts: (value) => typeof value === 'number' && value > 0 && value <= MAX_TIMEOUT_MS,
  },
  ...each(['disabled', 'enabled'], aBoolean),
  ...each([...INCLUDE_KEYS, ...EXCLUDE_KEYS], aNameList),
  ...each(SIGN_IN_KEYS, anything),
  sandboxEnabled: { expected: 'false, as Pawl has no sandbox for a server', accepts: (value) => value === false },
};

/** Puts OpenCode's and Zed's ways to name a program into the usual fields. What would clash is left, to be refused. */
export function inUsualForm(given: Record<string, unknown>): Record<string, unknown> {
  const { environment, settings, ...fields } = given;
  const { command } = fields;
  if (environment) fields['env' in given ? 'environment' : 'env'] = environment;
  if (settings && Object.keys(settings).length > 0) fields.settings = settings;
  if (Array.isArray(command) && !('args' in given)) return { ...fields, command: command[0], args: command.slice(1) };
  if (!isObject(command) || Object.keys(command).some((key) => key in fields)) return fields;
  const { path, ...rest } = command;
  return { ...fields, ...rest, command: path };
}

export function transportNamed(spelling: unknown): 'stdio' | 'http' | 'sse' | undefined {
  return TRANSPORTS.get(
    String(spelling)
      .toLowerCase()
      .replace(/[\s_-]/g, ''),
  );
}

export function isDisabled(given: unknown): boolean {
  return isObject(given) && (given.disabled === true || given.enabled === false);
}

/** Whether a value says how to start or reach something. */
export function hasTarget(given: unknown): given is Record<string, unknown> {
  return isObject(given) && ['command', ...URL_KEYS].some((key) => key in given);
}

export function isIgnored(key: string): boolean {
  return IGNORED.has(key) || isComment(key) || key.startsWith('x-');
}
