import { readFileSync } from 'node:fs';
import type { TLSConfig } from '@temporalio/client';
import { messageOf, PawlError } from '../errors/errors.js';
import { aText, cleanVariable, type Rule } from '../options/rules.js';
import { directoryStore } from '../storage/directory-store.js';
import { aKeyList, findKeyFault } from '../storage/keyring.js';
import { postgresStore } from '../storage/postgres-store.js';
import { aStoreOrFalse, guardStore, type Store } from '../storage/store.js';
import { type PemKind, tidyPem } from './pem.js';

/** How payloads are kept. */
export interface StorageOptions {
  /**
   * Keeps what is too large for Temporal, or must outlast it. By default, the store in `PAWL_STORE`, or else the dev
   * server's. `false` means none, and accepts that retention takes a long run's earlier events. A worker whose server
   * is not on loopback needs a store or `false`.
   */
  store?: Store | false;
  /**
   * Encrypts what runs keep in Temporal and in the store. Each is 32 bytes in base64. The first encrypts, and all
   * decrypt. By default those in `PAWL_ENCRYPTION_KEYS`, with commas between them, or none.
   */
  encryptionKeys?: readonly string[];
}

/** Where runs live. A client and its workers must agree on all of these. */
export interface TemporalOptions extends StorageOptions {
  /** `host:port`. By default `TEMPORAL_ADDRESS`, or else `localhost:7233`. */
  address?: string;
  /** By default `TEMPORAL_NAMESPACE`, or else `default`. */
  namespace?: string;
  /** `pawl` by default. */
  taskQueue?: string;
}

export const STORAGE_RULES: Record<keyof StorageOptions, Rule> = { store: aStoreOrFalse, encryptionKeys: aKeyList };

export const TEMPORAL_RULES: Record<keyof TemporalOptions, Rule> = {
  address: aText(1000),
  namespace: aText(255),
  taskQueue: aText(255),
  ...STORAGE_RULES,
};

export interface Settings extends Required<Omit<TemporalOptions, keyof StorageOptions>>, StorageOptions {
  apiKey?: string;
  tls?: TLSConfig | boolean;
}

/** The addresses of the dev servers that this process is using. Credentials for a real server are not for them. */
export const devServers = new Set<string>();

/** Options come first, and then the variables that Temporal's own CLI reads. */
export function resolveSettings(options: TemporalOptions, env: NodeJS.ProcessEnv = process.env): Settings {
  const address = options.address ?? (cleanVariable(env.TEMPORAL_ADDRESS) || 'localhost:7233');
  return {
    address,
    namespace: options.namespace ?? (cleanVariable(env.TEMPORAL_NAMESPACE) || 'default'),
    taskQueue: options.taskQueue ?? 'pawl',
    ...resolveStorage(options, env),
    ...(!devServers.has(address) && { apiKey: cleanVariable(env.TEMPORAL_API_KEY) || undefined, tls: resolveTls(env) }),
  };
}

export function resolveStorage(options: StorageOptions, env: NodeJS.ProcessEnv = process.env): StorageOptions {
  refuseMangledName(env);
  const store = options.store ?? storeFrom(env);
  return { store: store && guardStore(store), encryptionKeys: options.encryptionKeys ?? keysFrom(env) };
}

/** Some readers of .env files put a byte order mark or spaces in a name. Encryption would then be silently off. */
function refuseMangledName(env: NodeJS.ProcessEnv): void {
  const isMangled = (name: string): boolean => name !== name.trim() && env[name.trim()] === undefined;
  const name = Object.keys(env).find((each) => isMangled(each) && /^(PAWL|TEMPORAL)_\w+$/.test(each.trim()));
  if (name === undefined) return;
  const message =
    `The name of the variable ${name.trim()} has a byte order mark or white space in it. ` +
    'Save your .env file as UTF-8 with no mark, and with no spaces around names or on blank lines.';
  throw new PawlError('invalid_argument', message);
}

/** An empty variable is an error, so that a lost secret never turns encryption off. */
function keysFrom({ PAWL_ENCRYPTION_KEYS }: NodeJS.ProcessEnv): string[] | undefined {
  // No key holds any of these, so keys in quotes or in a JSON list are read too.
  const keys = PAWL_ENCRYPTION_KEYS?.replace(/(^|\s)#.*/g, '')
    .split(/[\s,;"'[\]]+/)
    .filter(Boolean);
  if (keys === undefined || aKeyList.accepts(keys)) return keys;
  const message =
    `PAWL_ENCRYPTION_KEYS must be ${aKeyList.expected}, with commas between them, but ${findKeyFault(keys)}. ` +
    'For no encryption, unset it.';
  throw new PawlError('invalid_argument', message);
}

function storeFrom(env: NodeJS.ProcessEnv): StorageOptions['store'] {
  const place = cleanVariable(env.PAWL_STORE);
  if (!place) return undefined;
  if (place.toLowerCase() === 'false') return false;
  try {
    return /^postgres(ql)?:/i.test(place) ? postgresStore(place) : directoryStore(place);
  } catch (cause) {
    const message = `PAWL_STORE must be the path of a directory, a postgres:// URL, or false. ${messageOf(cause)}`;
    throw new PawlError('invalid_argument', message, { cause });
  }
}

/** With no setting at all, the SDK turns TLS on if there is an API key. */
function resolveTls(env: NodeJS.ProcessEnv): Settings['tls'] {
  const switched = cleanVariable(env.TEMPORAL_TLS)?.toLowerCase();
  if (switched === 'false' || switched === '0') return false;
  if (switched && switched !== 'true' && switched !== '1')
    throw new PawlError('invalid_argument', 'TEMPORAL_TLS must be true or false.');
  const crt = readPem(env, 'TEMPORAL_TLS_CLIENT_CERT', 'CERTIFICATE');
  const key = readPem(env, 'TEMPORAL_TLS_CLIENT_KEY', 'PRIVATE KEY');
  const ca = readPem(env, 'TEMPORAL_TLS_SERVER_CA_CERT', 'CERTIFICATE');
  if (!crt !== !key) {
    throw new PawlError(
      'invalid_argument',
      'Set both TEMPORAL_TLS_CLIENT_CERT_* and TEMPORAL_TLS_CLIENT_KEY_*, or neither.',
    );
  }
  const serverNameOverride = cleanVariable(env.TEMPORAL_TLS_SERVER_NAME) || undefined;
  if (!crt && !ca && !serverNameOverride) return switched ? true : undefined;
  return { serverNameOverride, serverRootCACertificate: ca, clientCertPair: crt && key && { crt, key } };
}

function readPem(env: NodeJS.ProcessEnv, prefix: string, kind: PemKind): Buffer | undefined {
  const [data, path] = [cleanVariable(env[`${prefix}_DATA`]), cleanVariable(env[`${prefix}_PATH`])];
  if (data && path) throw new PawlError('invalid_argument', `Set only one of ${prefix}_DATA and ${prefix}_PATH.`);
  try {
    if (data) return tidyPem(Buffer.from(data), kind);
    return path ? tidyPem(readFileSync(path), kind) : undefined;
  } catch (cause) {
    throw new PawlError('invalid_argument', `Cannot read the file in ${prefix}_PATH: ${messageOf(cause)}`, { cause });
  }
}
