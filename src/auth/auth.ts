import { MAX_LINK_MS } from '../core/bounds.js';
import { PawlError } from '../errors/errors.js';
import { isObject } from '../json/values.js';
import { isLoopback } from '../net/address-guard.js';
import { aBoolean, aCount, anObject, aString, aText, checkOptions, type Rule, required } from '../options/rules.js';
import { aKeyList, Keyring } from '../storage/keyring.js';
import { aStore, aStoreOrFalse, guardStore, SIGN_INS, type Store, type StoreKey } from '../storage/store.js';
import { type CallbackOptions, type CallbackResult, handleCallback } from './callback.js';
import { clientsOf } from './clients.js';
import { Credentials } from './credentials.js';
import { Gate } from './gate.js';
import { type Grant, grantsKey, isAlive } from './grant.js';
import { Links, type StoredLink } from './links.js';
import type { Registration } from './oauth-client.js';
import { type AuthProvider, aSecureUrl, type HeldProvider, resolveProvider } from './providers.js';
import { Vault } from './vault.js';

export interface AuthOptions<Deps = unknown, Context = unknown> {
  providers: Record<string, AuthProvider<Deps, Context>>;
  /** Where providers send the browser back, and where you call `handleCallback`. */
  redirectUrl?: string;
  /** Every worker, and whatever handles callbacks, must have the same. Only `getToken` providers need none. */
  store?: Store | false;
  /** Each key is 32 bytes in base64. The first encrypts, and all decrypt. */
  encryptionKeys?: readonly string[];
  /** How long a link works and its call waits; 30 days by default. */
  expiresInMs?: number;
  /**
   * Refuses the callback of a browser that your service does not know, by its user and any tenant. It is on unless
   * `redirectUrl` is on loopback. With `false`, whoever follows a link gives their account to the link's user.
   */
  requireUser?: boolean;
}

/** A filter with a `user` and no `tenant` means that user outside any tenant. */
export interface CredentialFilter {
  user?: string;
  tenant?: string;
  provider?: string;
}

/** A sign-in as `list` shows it, with no token. */
export interface CredentialInfo extends CredentialFilter {
  provider: string;
  scopes: string[];
  /** When the user signed in, in ISO 8601. */
  signedInAt: string;
}

export interface Auth {
  readonly redirectUrl?: string;
  /** Whether a callback must come with the browser's user. */
  readonly requireUser: boolean;
  /**
   * Takes the URL, or the path and query, with which a browser came back. It stores the token and resumes every run
   * that waits for it. If it throws, the link is still good.
   */
  handleCallback(url: string | URL, options: CallbackOptions): Promise<CallbackResult>;
  /** The sign-ins that are in force. */
  list(filter?: CredentialFilter): Promise<CredentialInfo[]>;
  /** Deletes a user's credentials, and tells each provider that has a `revokeUrl`. Their next call asks them to sign in. */
  revoke(filter: CredentialFilter & { user: string }): Promise<(CredentialInfo & { isProviderTold: boolean })[]>;
  /** Brings everything under the first key, so that the others can be dropped. It gives how many records it changed. */
  reencrypt(): Promise<number>;
  /** What a worker asks. It is not part of the public API. */
  readonly internals: Gate;
}

export const anAuth: Rule = {
  expected: 'what createAuth() gives',
  accepts: (value) => isObject(value) && typeof value.handleCallback === 'function',
};

const DEFAULT_LINK_MS = 30 * 24 * 3_600_000;
const FILTER_RULES: Record<keyof CredentialFilter, Rule> = {
  user: aText(1000),
  tenant: aText(1000),
  provider: aText(1000),
};

interface Vaults {
  grants: Vault<Grant>;
  links: Vault<StoredLink>;
  /** What each MCP server said of its authorization server, with the client that was registered there. */
  clients: Vault<Registration>;
}

/** Sets up sign-in. Give the result to `startWorker` as `auth`, and to whatever serves `redirectUrl`. */
export function createAuth<Deps = unknown, Context = unknown>(options: AuthOptions<Deps, Context>): Auth {
  const resolved = checkAuthOptions(options as AuthOptions);
  const { redirectUrl, store, encryptionKeys, expiresInMs = DEFAULT_LINK_MS } = options;
  const hasLinks = resolved.some(([, each]) => !('getToken' in each) && each.grant !== 'client_credentials');
  // A link that returns to loopback can be finished only on the machine of whoever follows it.
  const requireUser = hasLinks && (options.requireUser ?? !isLoopback(new URL(redirectUrl ?? '').hostname));
  const vaults = store && encryptionKeys ? openVaults(guardStore(store), new Keyring(encryptionKeys)) : undefined;
  const links = vaults && new Links(vaults.links, { redirectUrl: redirectUrl ?? '', lifetimeMs: expiresInMs });
  const providers = new Map<string, Credentials | HeldProvider>();
  for (const [name, provider] of resolved) {
    if ('getToken' in provider) providers.set(name, provider);
    else if (vaults) {
      const clients = clientsOf(vaults.clients, name, provider, redirectUrl);
      providers.set(name, new Credentials(vaults.grants, name, provider, clients));
    }
  }
  function credentialsOf(name: string): Credentials | undefined {
    const provider = providers.get(name);
    return provider instanceof Credentials ? provider : undefined;
  }

  return {
    redirectUrl,
    requireUser,
    internals: new Gate(providers, links),
    async handleCallback(url, callback) {
      const user: Rule = { ...aString, accepts: (value) => value === null || aString.accepts(value) };
      checkOptions('handleCallback', callback, { pawl: required(anObject), user });
      checkOptions('handleCallback', { url: url instanceof URL ? url.href : url }, { url: required(aString) });
      if (!links) throw new PawlError('invalid_link', 'No provider here has sign-in links.');
      const query = new URLSearchParams(/\?([^#]*)/.exec(String(url))?.[1]);
      return handleCallback({ links, credentialsOf, requireUser }, query, callback);
    },
    async list(filter = {}) {
      checkOptions('list', filter, FILTER_RULES);
      return (await findGrants(vaults, filter)).flatMap(([, grant]) => (isAlive(grant) ? toInfo(grant) : []));
    },
    async revoke(filter) {
      checkOptions('revoke', filter, { ...FILTER_RULES, user: required(FILTER_RULES.user) });
      const found = await findGrants(vaults, filter);
      for (const [key] of found) await vaults?.grants.remove(key);
      const telling = found.map(async ([, grant]) => {
        const client = await credentialsOf(grant.provider)
          ?.clients.at(grant.issuer)
          .catch(() => undefined);
        return {
          ...toInfo(grant),
          isProviderTold: (await client?.revoke(grant.refreshToken ?? grant.accessToken)) ?? false,
        };
      });
      return Promise.all(telling);
    },
    async reencrypt() {
      let count = 0;
      for (const vault of Object.values<Vault<unknown>>({ ...vaults })) count += await vault.reencrypt();
      return count;
    },
  };
}

function checkAuthOptions(options: AuthOptions): [string, AuthProvider][] {
  const rules: Record<keyof AuthOptions, Rule> = {
    providers: required(anObject),
    redirectUrl: aSecureUrl,
    store: aStoreOrFalse,
    encryptionKeys: aKeyList,
    expiresInMs: aCount(MAX_LINK_MS),
    requireUser: aBoolean,
  };
  checkOptions('createAuth', options, rules, 'invalid_definition');
  const resolved = Object.entries(options.providers).map(([name, given]): [string, AuthProvider] => [
    name,
    resolveProvider(name, given),
  ]);
  for (const [name, provider] of resolved) {
    if ('getToken' in provider) continue;
    const needed = { ...rules, store: required(aStore), encryptionKeys: required(aKeyList) };
    if (provider.grant !== 'client_credentials') needed.redirectUrl = required(aSecureUrl);
    checkOptions(`createAuth, for provider "${name}"`, options, needed, 'invalid_definition');
  }
  return resolved;
}

function openVaults(store: Store, keyring: Keyring): Vaults {
  return {
    grants: new Vault(store, keyring, 'credentials'),
    links: new Vault(store, keyring, SIGN_INS),
    clients: new Vault(store, keyring, 'oauth-clients'),
  };
}

/** Finds users' grants. The service's own tokens are left out. */
async function findGrants(vaults: Vaults | undefined, filter: CredentialFilter): Promise<[StoreKey, Grant][]> {
  const { user, tenant, provider } = filter;
  const prefix = grantsKey(filter).slice(0, user === undefined ? Number(tenant !== undefined) : undefined);
  const found: [StoreKey, Grant][] = [];
  for await (const [key, grant] of vaults?.grants.entries(prefix) ?? []) {
    if (grant.user !== undefined && (provider ?? grant.provider) === grant.provider) found.push([key, grant]);
  }
  return found;
}

function toInfo({ provider, user, tenant, scopes, grantedAtMs }: Grant): CredentialInfo {
  return { provider, user, ...(tenant && { tenant }), scopes, signedInAt: new Date(grantedAtMs).toJSON() };
}
