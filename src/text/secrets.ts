/** Keeps secrets out of text: finds them in headers, variables, arguments and URLs, and redacts their echoes. */
import { unescape as percentDecode } from 'node:querystring';

/** Hiding shorter values, such as a header of "1", would garble the text and protect nothing. */
const MIN_SECRET_LENGTH = 4;
const REDACTED = '[redacted]';

/** One character as a URL or JSON may have it. JSON inside JSON doubles the backslashes. */
const ESCAPE = /%([0-7][\da-f])|\\{1,3}(?:u([\da-f]{4})|\/)/gi;
const ESCAPE_OR_CHARACTER = new RegExp(`${ESCAPE.source}|[^]`, 'gi');
const ESCAPABLE = /[^\w.-]/;

const SECRET_NAME = /auth(?!or(?!i[sz]))|key|token|secret|passw|passphrase|cookie|session|signature|credential|jwt/i;
/** "pass", "pat" and "pwd" mark a secret only as whole words. PWD alone is the working directory. */
const SECRET_WORD = /(^|[_-])(pass|pat)($|[_-])|[_-]pwd($|[_-])/i;

/** A shorter cookie is more likely a setting than a secret, and hiding it would garble results. */
const MIN_SECRET_COOKIE_LENGTH = 12;
const SWITCH = /^(true|false|none|null|auto|enabled|disabled)$/i;
const QUANTITY_WORDS = ['max', 'limit', 'timeout', 'ttl', 'tokens', 'port'];

/** Gives a function that takes these secrets out of a text, in the forms in which a server may echo them. */
export function redactor(secrets: readonly unknown[]): (text: string) => string {
  const forms = secrets
    .filter((value) => typeof value === 'string')
    // A server may echo a token without its "Bearer", or escaped for JSON, a URL or a form.
    .flatMap((value) => [value, value.replace(/^\S+ +/, '')])
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1), ...inUrl(value.toWellFormed())])
    .filter((value) => value.length >= MIN_SECRET_LENGTH);
  const longestFirst = [...new Set(forms)].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((rest, form) => redactEscaped(rest.replaceAll(form, REDACTED), form), text);
}

function inUrl(secret: string): string[] {
  const ascii = secret.replace(/[^ -~]+/g, encodeURIComponent);
  return [encodeURIComponent(secret), ascii, ascii.replaceAll(' ', '+')];
}

/** Encoders differ in which characters they escape, so the secret is looked for with every escape undone. */
function redactEscaped(text: string, secret: string): string {
  const pieces = secret.split(ESCAPABLE);
  if (pieces.length === 1 || !pieces.every((piece) => text.includes(piece))) return text;
  const plain = text.replace(ESCAPE, (_, byte: string | undefined, unit: string | undefined) =>
    String.fromCharCode(Number.parseInt(byte ?? unit ?? '2f', 16)),
  );
  if (!plain.includes(secret)) return text;
  // `written` has one item for each character of `plain`, so the rest of the text stays as it was written.
  const written = text.match(ESCAPE_OR_CHARACTER) ?? [];
  const kept: string[] = [];
  let at = 0;
  for (const { length } of plain.split(secret)) {
    kept.push(written.slice(at, at + length).join(''));
    at += length + secret.length;
  }
  return kept.join(REDACTED);
}

/** Whether a header, a variable or a field of this name holds a secret. */
export function namesSecret(name: string): boolean {
  return SECRET_NAME.test(name) || SECRET_WORD.test(name);
}

/** The values of those headers or variables whose names mark them as secret. */
function secretsIn(named: Record<string, string | undefined>): string[] {
  return Object.entries(named).flatMap(([name, value]) => (namesSecret(name) ? (value ?? []) : []));
}

export function cookiesIn(header = ''): [string, string][] {
  return [...header.matchAll(/([^=;\s]+)\s*=([^;]*)/g)].map(([, name = '', value = '']) => [name, value.trim()]);
}

/** A server echoes one cookie's value sooner than the whole header. */
export function secretsInCookies(header: string | undefined): string[] {
  return cookiesIn(header).flatMap(([name, value]) =>
    value.length >= MIN_SECRET_COOKIE_LENGTH ? [value] : secretsIn({ [name]: value }),
  );
}

/** The secrets among named values. AUTH_ENABLED=true and MAX_TOKENS=4096 have a secret's name, but are settings. */
export function secretsAmong(named: Record<string, string | undefined>): string[] {
  const isSetting = (name: string, value = ''): boolean =>
    SWITCH.test(value) || (/^\d+$/.test(value) && namesQuantity(name));
  const entries = Object.entries(named).filter(([name, value]) => !isSetting(name, value));
  const parts = entries.flatMap(([name, value]) =>
    /cookie/i.test(name) ? secretsInCookies(value) : secretsInJson(value),
  );
  return [...secretsIn(Object.fromEntries(entries)), ...parts];
}

/** Whether a name is that of a quantity. MAXMIND_KEY is not, nor is RATE_LIMIT_KEY, whose last word says what it holds. */
function namesQuantity(name: string): boolean {
  const words = Array.from(name.matchAll(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])/g), ([word]) => word.toLowerCase());
  const last = words.at(-1) ?? '';
  if (QUANTITY_WORDS.includes(last)) return true;
  return !namesSecret(last) && words.some((word) => QUANTITY_WORDS.includes(word));
}

/** Some servers take their headers or settings as a JSON object in one variable or argument. */
function secretsInJson(text = ''): string[] {
  const secrets: string[] = [];
  try {
    // A reviver is given the fields at every depth.
    JSON.parse(text, (name, field: unknown) => {
      if (typeof field === 'string') secrets.push(...secretsAmong({ [name]: field }));
    });
    return secrets;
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

/** The values that have a secret's name, and the passwords in those that are URLs. */
export function secretsInVariables(variables: Record<string, string>): string[] {
  return [...secretsAmong(variables), ...Object.values(variables).flatMap(secretsInUrl)];
}
