import type { JsonObject } from '../json/values.js';
import type { StoreKey } from '../storage/store.js';
import type { Tokens } from './oauth-client.js';
import { mergeTokenInfo } from './token-info.js';
import { digest, type Owner } from './vault.js';

/** A token is renewed this long before it expires, or half way through a shorter life, so that it outlasts its call. */
const RENEW_AHEAD_MS = 5 * 60_000;

/** What one sign-in gave. A user has several for a provider if they followed links that asked for different scopes. */
export interface Grant extends Owner {
  provider: string;
  asked: string[];
  scopes: string[];
  accessToken: string;
  refreshToken?: string;
  /** The token replies' other fields. */
  info?: JsonObject;
  /** The authorization server that gave it, for an MCP server. */
  issuer?: string;
  grantedAtMs: number;
  renewAtMs?: number;
  expiresAtMs?: number;
  /** Until then, one worker is renewing it. */
  leasedUntilMs?: number;
  /** The provider refused to renew it. It is kept, as a worker that was frozen may yet bring the renewal that won. */
  isDead?: boolean;
}

export function grantsKey({ tenant, user }: Owner, provider?: string): StoreKey {
  return [digest(tenant), digest(tenant, user), ...(provider === undefined ? [] : [provider])];
}

export function grantKey(owner: Owner, provider: string, asked: readonly string[]): StoreKey {
  return [...grantsKey(owner, provider), digest(...asked.toSorted())];
}

/** A provider that sends no new refresh token or scopes means the old ones to stand. */
export function withTokens(grant: Omit<Grant, 'accessToken'>, tokens: Tokens): Grant {
  const { accessToken, refreshToken = grant.refreshToken, scopes = grant.scopes, lifetimeMs, issuer } = tokens;
  const { user, tenant, provider, asked, grantedAtMs } = grant;
  const times = lifetimeMs !== undefined && {
    expiresAtMs: Date.now() + lifetimeMs,
    renewAtMs: Date.now() + Math.max(lifetimeMs - RENEW_AHEAD_MS, lifetimeMs / 2),
  };
  const info = mergeTokenInfo(grant.info, tokens.info);
  return { user, tenant, provider, asked, grantedAtMs, accessToken, refreshToken, scopes, info, issuer, ...times };
}

export function isPast(atMs: number | undefined): boolean {
  return atMs !== undefined && atMs <= Date.now();
}

/** Whether a user's grant can still give a token, as far as is known without asking. */
export function isAlive({ isDead, refreshToken, expiresAtMs }: Grant): boolean {
  return !isDead && (refreshToken !== undefined || !isPast(expiresAtMs));
}
