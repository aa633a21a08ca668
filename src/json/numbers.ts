/** JSON's numbers have any length, and JavaScript silently rounds them to about 16 digits. Ids are often longer. */

interface ChangedNumber {
  /** The number's path, such as `items.0.id`. It is empty if the number is the whole text. */
  path: string;
  text: string;
}

/** JavaScript keeps any number of this many digits, and needs at most two more to write one of its own. */
const KEPT_DIGITS = 15;
const MAY_CHANGE = /\d[\d.]{15}|\de[+-]?\d{3}/i;
const TOKEN = /\\.|["{}[\],]|-?\d[\d.e+-]*/gi;
const MAX_QUOTED_LENGTH = 60;

/** Finds the first number in valid JSON that `JSON.parse` would change, other than at a path that `except` matches. */
export function findChangedNumber(json: string, except?: RegExp): ChangedNumber | undefined {
  if (!MAY_CHANGE.test(json)) return undefined;
  // An object's place is `undefined` until its next key has been read.
  const places: (string | number | undefined)[] = [];
  let stringStart: number | undefined;
  for (const { 0: token, index } of json.matchAll(TOKEN)) {
    const place = places.at(-1);
    if (stringStart !== undefined) {
      if (token !== '"') continue;
      if (places.length > 0) places[places.length - 1] ??= json.slice(stringStart, index);
      stringStart = undefined;
    } else if (token === '"') stringStart = index + 1;
    else if (token === '{' || token === '[') places.push(token === '[' ? 0 : undefined);
    else if (token === '}' || token === ']') places.pop();
    else if (token === ',') places[places.length - 1] = typeof place === 'number' ? place + 1 : undefined;
    else if (!isKept(token) && !except?.test(places.join('.'))) return { path: places.join('.'), text: token };
  }
  return undefined;
}

/** A clause that names the first number that would change, and says what to do. */
export function findNumberFault(json: string, except?: RegExp): string | undefined {
  const changed = findChangedNumber(json, except);
  if (!changed) return undefined;
  const where = changed.path && ` at "${shorten(changed.path)}"`;
  return `the number ${shorten(changed.text)}${where} has too many digits to be kept exactly; send it as a string`;
}

/** Whether `JSON.parse` keeps the number that is written so. */
export function isKept(text: string): boolean {
  const [value, digits] = [Number(text), digitsOf(text)];
  if (!Number.isFinite(value) || value === 0) return digits === '';
  // From 1e21, JavaScript writes a whole number with an exponent, which other languages read as a rounded float.
  if (digits.length <= KEPT_DIGITS) return Math.abs(value) < 1e21 || /e/i.test(text);
  // This also catches an id that another parser has rounded already, and that has been written out again.
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER || digits.length > KEPT_DIGITS + 2) return false;
  // Some languages write 0.1 as 0.10000000000000001, and mean the same number.
  return [String(value), value.toPrecision(digits.length)].some((form) => digitsOf(form) === digits);
}

/** A number's significant digits. */
function digitsOf(text: string): string {
  return /[1-9](\d*[1-9])?/.exec(text.replace(/e.*|\./gi, ''))?.[0] ?? '';
}

function shorten(text: string): string {
  return text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text;
}
