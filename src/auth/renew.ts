import { setTimeout as sleep } from 'node:timers/promises';
import type { StoreKey } from '../storage/store.js';
import { type Grant, isPast, withTokens } from './grant.js';
import { REQUEST_TIMEOUT_MS, type Tokens } from './oauth-client.js';
import { ProviderError } from './reply.js';
import type { Vault } from './vault.js';

/** If its worker dies, another takes the renewal over after this. It outlasts the request, with room for skewed clocks. */
const LEASE_MS = 2 * REQUEST_TIMEOUT_MS;
/** After a renewal fails, a token that still serves is used for this long, or each call in turn would wait for a try. */
const RENEW_RETRY_MS = 30_000;
const POLL_MS = 100;
const SAVE_TRIES = 5;

interface Renewal {
  vault: Vault<Grant>;
  key: StoreKey;
  ask(grant: Grant): Promise<Tokens>;
  /** Ends the wait for another worker. A request that has been sent is always seen through, or its token would be lost. */
  signal: AbortSignal;
}

/**
 * Gives a grant, renewed if that is due, or nothing if it is gone. Refresh tokens may be good for one use,
 * so of all the calls on all workers, only the one that takes the lease asks. The others wait for its token.
 */
export async function currentGrant(renewal: Renewal, seen: Grant): Promise<Grant | undefined> {
  const { vault, key, signal } = renewal;
  for (let grant: Grant | undefined = seen; grant && !grant.isDead; grant = await vault.read(key)) {
    if (!isPast(grant.renewAtMs) || grant.accessToken !== seen.accessToken) return grant;
    signal.throwIfAborted();
    const leased: Grant = { ...grant, leasedUntilMs: Date.now() + LEASE_MS };
    const isFree = (now: Grant): boolean =>
      isSame(now, leased) && !now.isDead && isPast(now.renewAtMs) && isPast(now.leasedUntilMs ?? 0);
    if (!(await vault.update(key, (now) => (now && isFree(now) ? leased : now))))
      await sleep(POLL_MS, undefined, { signal });
    else {
      const renewed = await renew(renewal, leased);
      if (renewed) return renewed;
    }
  }
  return undefined;
}

/** Gives nothing if the record must be read again. Whatever was saved meanwhile, by a sign-in or a revocation, stands. */
async function renew({ vault, key, ask }: Renewal, leased: Grant): Promise<Grant | undefined> {
  let renewed: Grant;
  try {
    renewed = withTokens(leased, await ask(leased));
  } catch (error) {
    const isDead = error instanceof ProviderError && error.fault === 'grant' && leased.refreshToken !== undefined;
    const isOurs = (now: Grant): boolean => isSame(now, leased) && now.leasedUntilMs === leased.leasedUntilMs;
    const release = (now: Grant): Grant => {
      const renewAtMs = Math.min(Date.now() + RENEW_RETRY_MS, now.expiresAtMs ?? 0);
      return { ...now, leasedUntilMs: undefined, renewAtMs, isDead };
    };
    const released = await vault.update(key, (now) => (now && isOurs(now) ? release(now) : now));
    if (isDead || !released) return undefined;
    if (!isPast(leased.expiresAtMs)) return leased;
    throw error;
  }
  // Another attempt at the activity could not save the new token, as it exists only here.
  for (let tries = 1; ; tries++) {
    try {
      const isSaved = await vault.update(key, (now) => (now && isSame(now, leased) ? renewed : now));
      return isSaved ? renewed : undefined;
    } catch (error) {
      if (tries === SAVE_TRIES) throw error;
      await sleep(POLL_MS * 3 ** tries);
    }
  }
}

function isSame(one: Grant, other: Grant): boolean {
  return one.accessToken === other.accessToken && one.refreshToken === other.refreshToken;
}
