import type { StoreKey } from '../storage/store.js';
import type { Clients } from './clients.js';
import { findMissingScopes, joinScopes } from './dialect.js';
import { type Grant, grantKey, grantsKey, isAlive, withTokens } from './grant.js';
import type { Tokens } from './oauth-client.js';
import type { OAuthProvider } from './providers.js';
import { currentGrant } from './renew.js';
import type { Owner, Vault } from './vault.js';

/** The credentials that one OAuth provider has given. */
export class Credentials {
  constructor(
    private readonly vault: Vault<Grant>,
    readonly name: string,
    readonly provider: OAuthProvider,
    readonly clients: Clients,
  ) {}

  /** Whether people sign in, as opposed to the service having a token of its own. */
  get isForUsers(): boolean {
    return this.provider.grant !== 'client_credentials';
  }

  /** Whether the owner has signed in with these scopes. The provider is not asked. */
  async has(owner: Owner, scopes?: readonly string[]): Promise<boolean> {
    return (await this.covering(owner, scopes)).length > 0;
  }

  /** A provider may replace the old token with the new, so a link asks for these again. */
  async heldScopes(owner: Owner): Promise<string[]> {
    const held = (await this.covering(owner)).map(([, grant]) =>
      grant.asked.filter((scope) => this.covers(grant, [scope])),
    );
    return joinScopes(...held);
  }

  /** Gives nothing if the owner must sign in. It throws if the provider or the store fails. */
  async grant(owner: Owner, scopes: readonly string[] | undefined, signal: AbortSignal): Promise<Grant | undefined> {
    const ask = async ({ issuer, refreshToken = '', asked }: Grant): Promise<Tokens> =>
      this.isForUsers ? this.clients.refresh(issuer, refreshToken) : (await this.clients.current()).ownToken(asked);
    for (const [key, grant] of await (this.isForUsers ? this.covering(owner, scopes) : this.ownGrant(scopes))) {
      if (this.isForUsers && grant.refreshToken === undefined) return grant;
      const current = await currentGrant({ vault: this.vault, key, ask, signal }, grant);
      // A refresh gives fewer scopes if the user has taken some back.
      if (current && (!this.isForUsers || this.covers(current, scopes))) return current;
    }
    return undefined;
  }

  /** Keeps what a sign-in gave, in place of the grants that it makes needless. */
  async save({ user, tenant }: Owner, asked: string[], tokens: Tokens): Promise<void> {
    const grant = withTokens(
      { user, tenant, provider: this.name, asked, scopes: asked, grantedAtMs: Date.now() },
      tokens,
    );
    const key = grantKey(grant, this.name, asked);
    await this.vault.update(key, () => grant);
    for await (const [other, old] of this.vault.entries(grantsKey(grant, this.name))) {
      // Of two sign-ins at once, neither may remove the other as well as being removed.
      const isNeedless = !isAlive(old) || (old.grantedAtMs < grant.grantedAtMs && this.covers(grant, old.scopes));
      if (isNeedless && other.at(-1) !== key.at(-1)) await this.vault.remove(other);
    }
  }

  /** Notes that a service has turned this token away, so that it is renewed or replaced before its next use. */
  async expire(owner: Owner, token: string): Promise<void> {
    for await (const key of this.vault.keys(grantsKey(this.isForUsers ? owner : {}, this.name))) {
      await this.vault.update(key, (now) =>
        now?.accessToken === token ? { ...now, renewAtMs: 0, expiresAtMs: 0 } : now,
      );
    }
  }

  /** The owner's live grants that have these scopes, the newest first. */
  private async covering(owner: Owner, scopes?: readonly string[]): Promise<[StoreKey, Grant][]> {
    const found: [StoreKey, Grant][] = [];
    for await (const [key, grant] of this.vault.entries(grantsKey(owner, this.name))) {
      if (isAlive(grant) && this.covers(grant, scopes)) found.push([key, grant]);
    }
    return found.sort(([, a], [, b]) => b.grantedAtMs - a.grantedAtMs);
  }

  private covers(grant: Grant, scopes: readonly string[] | undefined): boolean {
    return findMissingScopes(this.provider, grant.scopes, scopes).length === 0;
  }

  /** The service's own grant begins as an expired one, so that the first token is fetched once across workers, as a renewal is. */
  private async ownGrant(scopes: readonly string[] | undefined): Promise<[StoreKey, Grant][]> {
    const asked = joinScopes(this.provider.scopes, scopes);
    const key = grantKey({}, this.name, asked);
    let grant: Grant = {
      provider: this.name,
      asked,
      scopes: asked,
      accessToken: '',
      grantedAtMs: Date.now(),
      renewAtMs: 0,
      expiresAtMs: 0,
    };
    await this.vault.update(key, (now) => {
      grant = now ?? grant;
      return grant;
    });
    return [[key, grant]];
  }
}
