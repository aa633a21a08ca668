import PQueue from 'p-queue';
import type { Pawl } from '../client/connect.js';
import { messageOf, PawlError } from '../core/errors.js';
import { idOf } from '../core/ids.js';
import { isOver } from '../core/result.js';
import type { StoreKey } from '../storage/store.js';
import type { Credentials } from './credentials.js';
import type { Link, Links } from './links.js';
import { ProviderError } from './oauth-client.js';
import { findMissingScopes } from './scopes.js';

export interface CallbackOptions {
  /** If you know the browser's tenant, give `pawl.tenant(name)`, and any other tenant's link is refused. */
  pawl: Pawl;
  /** Who the browser belongs to, by your own login. Anyone else's link is refused. */
  user?: string | null;
}

export interface CallbackResult {
  /** `refused` also stands for a user who granted too little. */
  outcome: 'signed_in' | 'refused';
  provider: string;
  user: string;
  tenant?: string;
  /** The ids of the runs that were told. */
  runs: string[];
}

export interface Desk {
  links: Links;
  credentialsOf(provider: string): Credentials | undefined;
  requireUser: boolean;
}

/** How many runs are told at a time. With no worker up, each takes about ten seconds. */
const WAKE_CONCURRENCY = 32;

/** The ways to say no: the standard's, and LinkedIn's. */
const REFUSAL = /^(access_denied|user_cancelled_\w+)$/;

/** Whatever fails here, the link stays good, so the user can reload the page or open the link again. */
export async function handleCallback(
  desk: Desk,
  params: URLSearchParams,
  options: CallbackOptions,
): Promise<CallbackResult> {
  const { links } = desk;
  const found = await links.find(params.get('state') ?? '');
  const credentials = found && desk.credentialsOf(found[1].provider);
  if (!found || !credentials) throw spent();
  const [key, link] = found;
  checkBrowser(link, options, desk.requireUser);
  if (!(await links.claim(key))) throw spent();
  try {
    const isRefusal = REFUSAL.test(params.get('error') ?? '');
    // If an earlier callback got as far as saving the token, only the runs are left to tell.
    if (!isRefusal && !(await credentials.has(link, link.needed))) await redeem(credentials, link, params);

    const answer = async ([otherKey, other]: [StoreKey, Link]): Promise<string[]> => {
      const isSignedIn = await credentials.has(other, other.needed);
      // The user has not been asked for what this one needs.
      if (!isSignedIn && findMissingScopes(credentials.provider, link.asked, other.needed).length > 0) return [];
      const what = isRefusal ? `sign in to "${link.provider}"` : `grant all of the scopes ${other.needed.join(', ')}`;
      const runs = await wake(options.pawl, other, isSignedIn ? undefined : `The user did not ${what}.`.slice(0, 2000));
      // A pause that has yet to open looks for the token itself, and may need its link.
      if (runs && otherKey !== key) await links.remove(otherKey);
      return runs ?? [];
    };
    const queue = new PQueue({ concurrency: WAKE_CONCURRENCY });
    const waiting = [found];
    for await (const entry of links.beside(key)) waiting.push(entry);
    // A run that cannot be told must not hold up the others.
    const told = await queue.addAll(waiting.map((entry) => () => answer(entry))).finally(() => queue.onIdle());
    const outcome = (await credentials.has(link, link.needed)) ? 'signed_in' : 'refused';
    await links.remove(key);
    const runs = [...new Set(told.flat())];
    return { outcome, provider: link.provider, user: link.user, ...(link.tenant && { tenant: link.tenant }), runs };
  } catch (error) {
    await links.release(key).catch(() => {});
    throw error;
  }
}

function spent(): PawlError {
  const advice = 'If you have signed in, there is nothing more to do. If not, ask for a new one';
  return new PawlError('invalid_link', `This sign-in link is unknown, has expired or has been used. ${advice}.`);
}

/** Otherwise one user could send their link to another, and then act with that one's account. */
function checkBrowser(link: Link, { pawl, user }: CallbackOptions, requireUser: boolean): void {
  const isKnown = user !== undefined && user !== null;
  if (!isKnown && requireUser)
    throw new PawlError('wrong_user', 'Log in to this service, and then open the link again.');
  // Users of one name in two tenants are two people, so to know a browser for certain is to know its tenant too.
  const isTenantKnown = requireUser || pawl.tenantName !== undefined;
  if ((isKnown && user !== link.user) || (isTenantKnown && pawl.tenantName !== link.tenant)) {
    throw new PawlError('wrong_user', 'This sign-in link was made for someone else. Nothing was saved.');
  }
}

async function redeem(credentials: Credentials, link: Link, params: URLSearchParams): Promise<void> {
  const [code, issuer, error] = [params.get('code'), params.get('iss'), params.get('error') ?? 'no code'];
  try {
    const client = await credentials.client();
    if (issuer !== null && !client.isIssuer(issuer)) {
      throw new ProviderError(`The answer came from an issuer other than provider "${link.provider}".`);
    }
    // Anyone can write the query, so none of its prose is repeated.
    if (!code)
      throw new ProviderError(
        `Provider "${link.provider}" answered with ${/^[\w ]{1,40}$/.test(error) ? error : 'an error'}.`,
      );
    await credentials.save(link, link.asked, await client.redeem(code, link.verifier, link.redirectUrl));
  } catch (cause) {
    if (!(cause instanceof ProviderError)) throw cause;
    throw new PawlError('sign_in_failed', `${messageOf(cause)} Open the sign-in link again.`);
  }
}

/** Gives the run that was told, none if it waits no longer, and nothing if its pause may yet open. */
async function wake(
  pawl: Pawl,
  { user, tenant, waiter }: Link,
  refusal: string | undefined,
): Promise<string[] | undefined> {
  if (!waiter) return [];
  const id = idOf(waiter.workflowId);
  const run = (tenant === undefined ? pawl : pawl.tenant(tenant)).get(id);
  try {
    const { outcome, reason } = await (refusal === undefined
      ? run.approve(waiter.pauseId, { by: user })
      : run.deny(waiter.pauseId, { by: user, reason: refusal }));
    if (outcome !== 'rejected') return [id];
    if (!(await run.pending()).some((pause) => pause.id === waiter.pauseId)) return [];
    throw new Error(`Run "${id}" is still waiting for its sign-in. ${reason}`);
  } catch (error) {
    if (error instanceof PawlError && error.code === 'unknown_run') return [];
    if (!(error instanceof PawlError && error.code === 'unknown_pause')) throw error;
    return isOver((await run.info()).status) ? [] : undefined;
  }
}
