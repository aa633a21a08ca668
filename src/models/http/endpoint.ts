import { PawlError } from '../../core/errors.js';
import { aBaseURL, fitsHeader, type ModelOptions } from '../options.js';

export type Env = Record<string, string | undefined>;

/** Where a provider is found when the options do not say. The variables are those of its SDK. */
export interface Defaults {
  baseURL: string;
  baseURLVariable: string;
  keyVariables: readonly [string, ...string[]];
}

/** Where the SDKs' clients keep credentials. */
export const CLIENT_SECRETS = ['apiKey', 'authToken', 'accessToken', 'awsSecretKey', 'awsSessionToken'] as const;

/** The parts of an SDK client that say where it connects, and as whom. */
export interface SdkClient extends Partial<Record<(typeof CLIENT_SECRETS)[number], unknown>> {
  readonly baseURL: string;
}

export interface Endpoint {
  baseURL: string;
  /** Whether this is the provider's own host, as opposed to a compatible server or a proxy. */
  official: boolean;
  /** Empty when there is none, or when the user's client holds it. */
  apiKey: string;
}

/** The first of these variables to hold more than whitespace. */
export function readVariable(env: Env, ...names: readonly string[]): string | undefined {
  return names.map((name) => env[name]?.trim()).find(Boolean);
}

export function baseURLFrom(env: Env, { baseURL, baseURLVariable }: Defaults): string {
  const url = readVariable(env, baseURLVariable) ?? baseURL;
  if (aBaseURL.accepts(url)) return url;
  throw new PawlError('invalid_definition', `${baseURLVariable} must be ${aBaseURL.expected}, such as ${baseURL}.`);
}

/** Settles where requests go, and with which key. Throws a `PawlError` if none could succeed. */
export function resolveEndpoint(options: ModelOptions<SdkClient>, defaults: Defaults): Endpoint {
  const baseURL = options.client?.baseURL ?? options.baseURL ?? baseURLFrom(process.env, defaults);
  // The suffix admits regional hosts, such as eu.api.openai.com.
  const official = `.${new URL(baseURL).hostname}`.endsWith(`.${new URL(defaults.baseURL).hostname}`);
  if (options.client) return { baseURL, official, apiKey: '' };

  const apiKey = options.apiKey?.trim() ?? readVariable(process.env, ...defaults.keyVariables) ?? '';
  const advice = `Set ${defaults.keyVariables[0]} where the worker runs, or pass "apiKey".`;
  const keyInHeaders = Object.keys(options.headers ?? {}).some((name) => /^(authorization|x-api-key)$/i.test(name));
  if (official && !apiKey && !keyInHeaders) {
    throw new PawlError('missing_key', `Model "${options.model}" has no API key. ${advice}`);
  }
  if (!fitsHeader(apiKey)) {
    const fault = 'has a line break or a non-ASCII character in its API key';
    throw new PawlError('missing_key', `Model "${options.model}" ${fault}. ${advice}`);
  }
  return { baseURL, official, apiKey };
}
