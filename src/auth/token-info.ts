/** Parts a token reply into its secrets and the fields that a tool may read, such as Salesforce's `instance_url`. */
import { isObject, type Json, type JsonObject } from '../json/values.js';
import { namesSecret, redactor } from '../text/secrets.js';

/** Pawl acts on these fields itself, and they would go stale. */
const STANDARD_FIELDS = ['token_type', 'expires_in', 'scope'];
/** Names that are secrets only in a token reply. Salesforce's sessions end in `sid`. */
const SECRET_NAME = /([_-]|^)(sid|code_verifier|device_code)$|assertion|bearer/i;
/** Whoever has a webhook's URL can post to it. */
const HOOK = /hook/i;
/** Names that look like a secret's, for fields that only describe one or are meant to be published. */
const HARMLESS_NAME = /^authed_user$|(publishable|public)_?key$|_(type|use|expires_(in|at)|expiry|domain|host)$/i;
/** Matches a JWT, and a URL with a password or a secret's name in its query, under any name. */
const SECRET_VALUE = /(?<![\w-])eyJ[\w-]{8,}\.|:\/\/[^/@:]*:[^/@]*@|[?&#]\w*(token|key|secret|sig|signature|sid)=/i;
/** A reply has a handful of secrets, and each one that is looked for costs a pass over the rest. */
const MAX_SECRETS = 20;

/** The strings in a reply that are secret by their names, at any depth. */
export function secretsOf(fields: JsonObject = {}): string[] {
  const collect = (value: Json, isInHook: boolean, isHidden: boolean): string[] => {
    if (typeof value !== 'object' || value === null) return typeof value === 'string' && isHidden ? [value] : [];
    return Object.entries(value).flatMap(([name, each]) =>
      collect(each, isInHook || HOOK.test(name), isHidden || isSecret(name, each, isInHook)),
    );
  };
  return collect(fields, false, false).slice(0, MAX_SECRETS);
}

/** What is left of a reply without its secrets, and without any value that repeats one of them or of `sent`. */
export function toTokenInfo(fields: JsonObject, sent: readonly unknown[]): JsonObject {
  const redact = redactor([...sent, ...secretsOf(fields)]);
  const isClean = (value: Json): boolean =>
    typeof value !== 'string' || (!SECRET_VALUE.test(value) && redact(value) === value);
  const keep = (value: Json, isInHook: boolean): Json => {
    if (Array.isArray(value)) return value.filter(isClean).map((each) => keep(each, isInHook));
    if (!isObject(value)) return value;
    const kept = Object.entries(value).filter(([name, each]) => !isSecret(name, each, isInHook) && isClean(each));
    return Object.fromEntries(kept.map(([name, each]) => [name, keep(each, isInHook || HOOK.test(name))]));
  };
  const others = Object.entries(fields).filter(([name]) => !STANDARD_FIELDS.includes(name));
  return keep(Object.fromEntries(others), false) as JsonObject;
}

/** A refresh often says less than the sign-in did, so what it leaves out stands. */
export function mergeTokenInfo(old: JsonObject = {}, fresh: JsonObject = {}): JsonObject {
  const merged = Object.entries(fresh).map(([name, value]) => {
    const before = Object.hasOwn(old, name) ? old[name] : undefined;
    return [name, isObject(before) && isObject(value) ? mergeTokenInfo(before, value) : value];
  });
  return { ...old, ...Object.fromEntries(merged) };
}

function isSecret(name: string, value: Json, isInHook: boolean): boolean {
  if (HARMLESS_NAME.test(name)) return false;
  const hasUrl = [value].flat().some((each) => typeof each === 'string' && each.includes('://'));
  return namesSecret(name) || SECRET_NAME.test(name) || (hasUrl && (isInHook || HOOK.test(name)));
}
