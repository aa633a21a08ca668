import { isObject } from '../../../json/values.js';
import { aScopeList, checkOptions, mistake } from '../../../options/rules.js';
import type { AuthRequirement } from '../../../tools/public.js';
import { checkServerOptions, type McpServerOptions, SERVER_OPTION_KEYS } from '../options.js';
import type { Config } from './config.js';
import {
  EXCLUDE_KEYS,
  FIELD_RULES,
  hasTarget,
  INCLUDE_KEYS,
  inUsualForm,
  isDisabled,
  isIgnored,
  SIGN_IN_KEYS,
  TYPE_KEYS,
  transportNamed,
  URL_KEYS,
} from './fields.js';

type Fields = Record<string, unknown>;
export type Strings = Record<string, string>;

export interface LocalTarget {
  type: 'stdio';
  command: string;
  args: string[];
  env: Strings;
  envFile?: string;
  cwd?: string;
}

export interface RemoteTarget {
  type: 'http' | 'sse';
  url: string;
  headers: Strings;
}

/** One server of a config. Its variables are not yet filled in. */
export interface Entry extends Pick<Config, 'subject' | 'folder' | 'inputs'> {
  name: string;
  target: LocalTarget | RemoteTarget;
  /** What an entry that is set up for OAuth asks for: the provider with the server's own name. */
  auth?: AuthRequirement;
  timeoutMs?: number;
  /** The options that a config in code has in the entry. */
  options: McpServerOptions;
  /** Whether the entry's own lists let a tool through. */
  allows(tool: string): boolean;
  /** Each tool that those lists name, with the list's field. */
  listed: { field: string; tool: string }[];
}

/** Agent Chassis and Cline count `timeout` in seconds, and Gemini CLI in milliseconds. */
const MAX_SECONDS = 3_600;

export function readEntry({ subject: whole, isFile, folder, inputs }: Config, name: string, given: unknown): Entry {
  const subject = `${whole}, server ${JSON.stringify(name)}`;
  if (!isObject(given)) throw mistake(subject, 'it must be an object with a "command" or a "url"');
  const set = Object.entries(inUsualForm(given)).filter(
    ([key, value]) => value !== null && value !== undefined && !isIgnored(key),
  );
  const options = Object.fromEntries(set.filter(isOption));
  const fields = Object.fromEntries(set.filter((field) => !isOption(field)));
  const [option] = Object.keys(options);
  if (isFile && option) throw mistake(subject, `a file cannot set "${option}" so. Pass it in the options of mcpTools`);
  if (!hasTarget(fields) && ('settings' in given || given.source === 'extension')) {
    throw mistake(subject, 'only Zed can start an extension. Give it a "command" or a "url", or set "enabled": false');
  }
  checkServerOptions(subject, options);
  checkOptions(subject, fields, FIELD_RULES, 'invalid_definition');
  checkDecoding(subject, fields);

  const timeout = fields.timeout as number | undefined;
  const listsAt = (keys: string[]): string[][] => keys.map((key) => fields[key]).filter(Array.isArray);
  const [included, excluded] = [listsAt(INCLUDE_KEYS), listsAt(EXCLUDE_KEYS)];
  return {
    subject,
    folder,
    inputs,
    name,
    options,
    target: toTarget(subject, fields),
    auth: toAuthRequirement(
      subject,
      name,
      SIGN_IN_KEYS.map((key) => fields[key]).find((value) => value && !isDisabled(value)),
    ),
    timeoutMs: timeout && Math.ceil(timeout <= MAX_SECONDS ? timeout * 1000 : timeout),
    listed: [...INCLUDE_KEYS, ...EXCLUDE_KEYS].flatMap((field) =>
      listsAt([field])
        .flat()
        .flatMap((tool) => (tool === '*' ? [] : { field, tool })),
    ),
    allows(tool) {
      const names = (list: string[]): boolean => list.includes(tool) || list.includes('*');
      return included.every(names) && !excluded.some(names);
    },
  };
}

function toAuthRequirement(subject: string, provider: string, settings: unknown): AuthRequirement | undefined {
  if (!settings) return undefined;
  const given = isObject(settings) ? (settings.scopes ?? settings.scope ?? []) : [];
  const scopes = typeof given === 'string' ? given.split(' ').filter(Boolean) : given;
  if (!aScopeList.accepts(scopes)) throw mistake(subject, `its OAuth "scopes" must be ${aScopeList.expected}`);
  return { provider: provider.replace(/[^\w.:/-]/g, '_'), scopes: scopes as string[] };
}

/** Three keys are both an option and a field, and only their values tell which. */
function isOption([key, value]: [string, unknown]): boolean {
  if (key === 'headers') return typeof value === 'function';
  if (key === 'auth') return isObject(value) && 'provider' in value;
  return key === 'tools' ? isObject(value) : SERVER_OPTION_KEYS.includes(key);
}

/** A path or a key with a character lost would fail far from its cause. */
function checkDecoding(subject: string, fields: Fields): void {
  const garbled = Object.keys(fields).find((key) => JSON.stringify(fields[key])?.includes('\ufffd'));
  if (garbled) throw mistake(subject, `"${garbled}" has a character that could not be decoded. Save the file as UTF-8`);
}

function toTarget(subject: string, fields: Fields): Entry['target'] {
  const [key, second] = ['command', ...URL_KEYS].filter((each) => each in fields);
  if (!key) throw mistake(subject, 'it needs a "command" to start, or a "url" to reach');
  if (second) throw mistake(subject, `it has both "${key}" and "${second}". Remove one`);
  const type = toType(subject, fields) ?? (key === 'command' ? 'stdio' : 'http');
  if ((type === 'stdio') !== (key === 'command')) {
    throw mistake(subject, `a server with "${key}" cannot be of the type ${type}. Correct "type" or "transport"`);
  }
  const headers = toStrings(fields.headers);
  if (type !== 'stdio') return { type, url: String(fields[key]), headers };
  if (Object.keys(headers).length > 0) {
    throw mistake(subject, '"headers" are only for a server with a "url". Pass keys to this one in "env"');
  }
  const { command, args = [], cwd, envFile } = fields as Partial<LocalTarget>;
  return { type, command: String(command), args: args.map(String), env: toStrings(fields.env), cwd, envFile };
}

function toType(subject: string, fields: Fields): Entry['target']['type'] | undefined {
  const keys = TYPE_KEYS.filter((key) => key in fields);
  const types = keys.map((key) => {
    const type = transportNamed(fields[key]);
    if (!type) throw mistake(subject, `"${key}" must be "stdio", "http", "streamable-http" or "sse"`);
    return type;
  });
  if (new Set(types).size > 1) throw mistake(subject, `"${keys.join('" and "')}" disagree. Remove one`);
  return types[0];
}

function toStrings(map: unknown): Strings {
  const set = Object.entries(map ?? {}).filter(([, value]) => value !== null && value !== undefined);
  return Object.fromEntries(set.map(([name, value]) => [name, String(value)]));
}
