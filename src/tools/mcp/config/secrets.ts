/** Finds the secrets in a server's settings. To hide a value that is none would garble every result that has it. */
import { unescape as percentDecode } from 'node:querystring';
import { isObject } from '../../../core/json.js';
import { secretsIn, secretsInCookies } from '../../connectors/headers.js';

const SWITCH = /^(true|false|none|null|auto|enabled|disabled)$/i;
const QUANTITY_NAME = /max|limit|timeout|ttl|tokens|port\b/i;

/** AUTH_ENABLED=true and MAX_TOKENS=4096 have a secret's name, but are settings. */
export function secretsAmong(named: Record<string, string | undefined>): string[] {
  const isSetting = (name: string, value = ''): boolean =>
    SWITCH.test(value) || (QUANTITY_NAME.test(name) && /^\d+$/.test(value));
  const entries = Object.entries(named).filter(([name, value]) => !isSetting(name, value));
  const parts = entries.flatMap(([name, value]) =>
    /cookie/i.test(name) ? secretsInCookies(value) : secretsInJson(value),
  );
  return [...secretsIn(Object.fromEntries(entries)), ...parts];
}

/** Some servers take their headers or settings as a JSON object in one variable or argument. */
function secretsInJson(text = ''): string[] {
  try {
    const value: unknown = JSON.parse(text);
    const fields = Object.entries(isObject(value) ? value : {});
    return fields.flatMap(([name, field]) => (typeof field === 'string' ? secretsAmong({ [name]: field }) : []));
  } catch {
    return [];
  }
}

/** Finds the values in `--token x`, `--token=x`, `TOKEN=x` and `Authorization: x`. */
export function secretsInArgs(args: string[]): string[] {
  return args.flatMap((arg, at) => {
    const [, name = arg, joined] = /^([\w-]+)[=:] *(.+)$/.exec(arg) ?? [];
    const next = args[at + 1];
    const value = joined ?? (arg.startsWith('-') && !next?.startsWith('-') ? next : undefined);
    return secretsAmong({ [name]: value });
  });
}

export function secretsInUrl(text: string): string[] {
  if (!URL.canParse(text)) return [];
  const { protocol, username, password, search, searchParams } = new URL(text);
  // On the web a name with no password is a token, but for a database it is only a name.
  const credential = password || (protocol.startsWith('http') ? username : '');
  return [credential, percentDecode(credential), search.slice(1), ...secretsAmong(Object.fromEntries(searchParams))];
}
