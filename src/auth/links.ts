import { randomBytes } from 'node:crypto';
import type { SignInLink } from '../core/pause.js';
import type { StoreKey } from '../storage/store.js';
import type { Credentials } from './credentials.js';
import { joinScopes } from './dialect.js';
import { isPast } from './grant.js';
import { REQUEST_TIMEOUT_MS } from './oauth-client.js';
import { digest, type Owner, type Vault } from './vault.js';

/** If its process dies, a callback can be made again after this. */
const CLAIM_MS = 4 * REQUEST_TIMEOUT_MS;

const STATE = /^([0-9a-f]{32})\.([\w-]{43})$/;

/** A sign-in link that has been handed out. It is also the record of who waits for that sign-in. */
export interface StoredLink extends Owner {
  user: string;
  provider: string;
  /** What the waiting call needs, and what the link asks for. */
  needed: string[];
  asked: string[];
  verifier: string;
  /** The authorization server that it leads to, for an MCP server. */
  issuer?: string;
  redirectUrl: string;
  expiresAtMs: number;
  waiter?: Waiter;
  /** Until then, a callback is using it. */
  claimedUntilMs?: number;
}

export interface Waiter {
  workflowId: string;
  pauseId: string;
}

/** The links that are open. The store holds only a hash of each `state`, and history never holds a verifier. */
export class Links {
  constructor(
    private readonly vault: Vault<StoredLink>,
    private readonly settings: { redirectUrl: string; lifetimeMs: number },
  ) {}

  async issue(
    credentials: Credentials,
    { user, tenant }: Owner & { user: string },
    needed: readonly string[],
    waiter?: Waiter,
  ): Promise<SignInLink> {
    const { redirectUrl, lifetimeMs } = this.settings;
    const provider = credentials.name;
    const [group, secret] = [groupOf({ user, tenant }, provider), randomBytes(32).toString('base64url')];
    const client = await credentials.clients.current();
    const asked = joinScopes(client.scopes, await credentials.heldScopes({ user, tenant }), needed);
    const { url, verifier } = await client.link(redirectUrl, `${group}.${secret}`, asked);
    const expiresAtMs = Date.now() + lifetimeMs;
    const link: StoredLink = {
      user,
      tenant,
      provider,
      needed: [...needed],
      asked,
      verifier,
      issuer: client.issuer,
      redirectUrl,
      expiresAtMs,
      waiter,
    };
    await this.vault.update([group, digest(secret)], () => link);
    return { url, provider, scopes: link.needed, expiresAt: new Date(expiresAtMs).toJSON() };
  }

  async find(state: string): Promise<[StoreKey, StoredLink] | undefined> {
    const [, group, secret] = STATE.exec(state) ?? [];
    const key = group && [group, digest(secret)];
    const link = key && (await this.vault.read(key));
    return link && !isPast(link.expiresAtMs) ? [key, link] : undefined;
  }

  /** Whether the link that was made for a pause is still there to be followed. */
  async isOpen(owner: Owner, provider: string, pauseId: string): Promise<boolean> {
    for await (const [, { waiter }] of this.vault.entries([groupOf(owner, provider)])) {
      if (waiter?.pauseId === pauseId) return true;
    }
    return false;
  }

  /** Uses a link up. If two callbacks race with one link, this gives true to only one. */
  claim(key: StoreKey): Promise<boolean> {
    return this.vault.update(key, (now) =>
      now && isPast(now.claimedUntilMs ?? 0) ? { ...now, claimedUntilMs: Date.now() + CLAIM_MS } : now,
    );
  }

  async release(key: StoreKey): Promise<void> {
    await this.vault.update(key, (now) => now && { ...now, claimedUntilMs: undefined });
  }

  /** The other links of the same user and provider. It removes those that have expired. */
  async *beside([group = '', own]: StoreKey): AsyncGenerator<[StoreKey, StoredLink]> {
    for await (const [key, link] of this.vault.entries([group])) {
      if (isPast(link.expiresAtMs)) await this.remove(key);
      else if (key.at(-1) !== own) yield [key, link];
    }
  }

  remove(key: StoreKey): Promise<void> {
    return this.vault.remove(key);
  }
}

function groupOf({ tenant, user }: Owner, provider: string): string {
  return digest(tenant, user, provider);
}
