import type { Context, MiddlewareHandler } from 'hono';
import { html } from 'hono/html';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { Auth } from '../auth/auth.js';
import type { Pawl } from '../client/index.js';
import { isPawlError, PawlError, type PawlErrorCode } from '../errors/errors.js';
import { isObject } from '../json/values.js';
import { checkOptions, type Rule } from '../options/rules.js';
import { IDENTITY_RULES } from './identity.js';

/** Whose browser came back from a provider: a user's name, that with a tenant, or nothing if it is not known. */
export type SignInVisitor = string | { user: string | undefined | null; tenant?: string } | undefined | null;

export interface SignInOptions {
  /** The callback is served at the path of its `redirectUrl`. */
  auth: Auth;
  /**
   * Says whose browser this is, by your own login's cookie or your proxy's header. Anyone else's link is refused.
   * It is needed unless `redirectUrl` is on loopback, or `requireUser` is `false`.
   */
  user?(request: Request): SignInVisitor | Promise<SignInVisitor>;
}

export const aSignIn: Rule = {
  expected: '{ auth, user }, where "auth" is from a createAuth() with a "redirectUrl" and "user" is a function',
  accepts: (value) =>
    isObject(value) &&
    isObject(value.auth) &&
    typeof value.auth.redirectUrl === 'string' &&
    Object.entries(value).every(
      ([key, each]) => key === 'auth' || (key === 'user' && ['function', 'undefined'].includes(typeof each)),
    ),
};

/** These messages are written for the user. Any other may name a host or a path. */
const STATUSES: Partial<Record<PawlErrorCode, ContentfulStatusCode>> = {
  invalid_link: 400,
  wrong_user: 403,
  sign_in_failed: 502,
};

/** Whether a request is a browser's return from a provider. */
export function isCallback({ auth }: SignInOptions, { method, url }: Request): boolean {
  const { pathname, searchParams } = new URL(url);
  const isOwnPath = pathname === new URL(auth.redirectUrl ?? '').pathname;
  return method === 'GET' && isOwnPath && (pathname !== '/' || searchParams.has('state'));
}

/** The OAuth callback takes no API key, as it is a user's browser that comes back from the provider. */
export function signInCallback(pawl: Pawl, options: SignInOptions): MiddlewareHandler {
  const { auth, user: identify } = options;
  if (auth.requireUser && !identify) {
    const fix = 'Give "signIn" a "user" function that reads your login’s cookie or your proxy’s header';
    throw new PawlError('invalid_argument', cannotFinish(auth, fix));
  }
  return async (c, next) => {
    if (!isCallback(options, c.req.raw)) return next();
    try {
      const { user, tenant } = parseVisitor(await identify?.(c.req.raw));
      if (auth.requireUser && user === undefined) {
        // A browser withholds a SameSite=Strict cookie when it comes from the provider, but not from this page.
        const text = html`Log in to this service in another tab, if you have not yet. Then <a href="">continue</a>.`;
        return page(c, 403, 'We could not tell who you are', text);
      }
      const { outcome, provider } = await auth.handleCallback(c.req.url, {
        pawl: tenant === undefined ? pawl : pawl.tenant(tenant),
        user,
      });
      return outcome === 'signed_in'
        ? page(c, 200, `You are signed in to ${provider}`, 'The agent is carrying on. You can close this page.')
        : page(c, 200, `Access to ${provider} was not given`, 'The agent has been told. You can close this page.');
    } catch (error) {
      const status = isPawlError(error) && STATUSES[error.code];
      if (status) return page(c, status, 'This link did not work', error.message);
      console.error(error);
      return page(c, 503, 'The sign-in could not be finished', 'Reload this page in a moment.');
    }
  };
}

/** Why a server that knows no browser must not start. `fix` says how to tell it of one. */
export function cannotFinish({ redirectUrl }: Auth, fix: string): string {
  const optOut = 'To accept any browser, give createAuth "requireUser: false"';
  return `No sign-in could be finished at ${redirectUrl}, as nothing says whose browser comes back. ${fix}. ${optOut}.`;
}

/** A numeric id or a misspelt field would otherwise pass for a browser that nobody knows. */
function parseVisitor(given: SignInVisitor): { user?: string; tenant?: string } {
  const { user, ...rest } = typeof given === 'object' ? (given ?? { user: given }) : { user: given };
  // A proxy may send its header empty for a browser that is not logged in.
  const visitor = { ...rest, user: user === '' ? undefined : (user ?? undefined) };
  checkOptions('In what "signIn.user" gave', visitor, { user: IDENTITY_RULES.user, tenant: IDENTITY_RULES.tenant });
  return visitor;
}

function page(
  c: Context,
  status: ContentfulStatusCode,
  title: string,
  text: string | ReturnType<typeof html>,
): Response | Promise<Response> {
  const headers = {
    'Content-Security-Policy': "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    // The URL holds the code.
    'Referrer-Policy': 'no-referrer',
    'Cache-Control': 'no-store',
  };
  const body = html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>${title}</title>
<style>main { font: 1.1rem/1.5 system-ui, sans-serif; max-width: 34rem; margin: 20vh auto; padding: 0 1rem }</style>
<main><h1>${title}</h1><p>${text}</p></main>
</html>`;
  return c.html(body, status, headers);
}
