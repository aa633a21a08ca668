/** Finds the secrets in a server's settings. To hide a value that is none would garble every result that has it. */
import { unescape as percentDecode } from 'node:querystring';
import { secretsIn } from '../../connectors/headers.js';

const SWITCH = /^(true|false|none|null|auto|enabled|disabled)$/i;
const QUANTITY_NAME = /max|limit|timeout|ttl|tokens|port\b/i;

/** AUTH_ENABLED=true and MAX_TOKENS=4096 have a secret's name, but are settings. */
export function secretsAmong(named: Record<string, string | undefined>): string[] {
  const isSetting = (name: string, value = ''): boolean =>
    SWITCH.test(value) || (QUANTITY_NAME.test(name) && /^\d+$/.test(value));
  return secretsIn(Object.fromEntries(Object.entries(named).filter(([name, value]) => !isSetting(name, value))));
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
