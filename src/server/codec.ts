/** Temporal's codec server protocol, through which its UI and CLI show encrypted payloads. */
import { Hono, type MiddlewareHandler } from 'hono';
import { cors } from 'hono/cors';
import { cannotDecrypt } from '../errors/decryption.js';
import { PawlError } from '../errors/errors.js';
import { isObject } from '../json/values.js';
import { requireJson } from './body.js';
import { HttpError, invalid } from './errors.js';
import { identify, sameOriginOnly } from './guards.js';
import type { Authenticate } from './identity.js';
import { type ApiOptions, resolveLimits } from './options.js';

export function codecRoutes(options: ApiOptions & { authenticate: Authenticate }): Hono {
  const { convertPayloads } = options.pawl.internals;
  if (!convertPayloads) {
    const message = 'The codec endpoint needs the client that connect() gave, with "encryptionKeys" and no tenant.';
    throw new PawlError('invalid_argument', message);
  }
  const uiOrigin = options.temporalUiUrl && new URL(options.temporalUiUrl).origin;
  const admit = adminsOnly(options.authenticate);
  const routes = new Hono();

  // The UI has no field for a key. A browser that was asked for one here sends it to this path's siblings by itself.
  routes.get('/sign-in', askForKey, admit, (c) => c.text('Signed in. Temporal’s UI can now show payloads here.'));

  const allowHeaders = ['authorization', 'authorization-extras', 'content-type', 'x-namespace'];
  if (uiOrigin) routes.use(cors({ origin: [uiOrigin], credentials: true, allowMethods: ['POST'], allowHeaders }));
  const ownOrUi: MiddlewareHandler = (c, next) =>
    uiOrigin && c.req.header('origin') === uiOrigin ? next() : sameOriginOnly(c, next);
  const json = requireJson(resolveLimits(options.limits));

  for (const verb of ['encode', 'decode'] as const) {
    routes.post(`/${verb}`, ownOrUi, admit, json, async (c) => {
      const body: unknown = await c.req.json();
      if (!isObject(body)) throw invalid('The body must be an object with "payloads".');
      const request = { verb, namespace: c.req.header('x-namespace') || undefined, body };
      return c.json(await convertPayloads(request).catch(tellAdmin));
    });
  }
  return routes;
}

/** A payload does not say whose it is, so only those who reach every run may read one. */
function adminsOnly(authenticate: Authenticate): MiddlewareHandler {
  return async (c, next) => {
    c.header('Cache-Control', 'no-store');
    const { role, user, tenant } = await identify(authenticate, withBearer(c.req.raw));
    if (role === 'admin' && user === undefined && tenant === undefined) return next();
    throw new HttpError(403, 'forbidden', 'The codec endpoint takes the role "admin", bound to no user or tenant.');
  };
}

/** The password that a browser sends is an API key. */
function withBearer(request: Request): Request {
  const [, login] = /^Basic +(\S+)$/i.exec(request.headers.get('authorization') ?? '') ?? [];
  const [, key] = /^[^:]*:([!-~]+)$/.exec(Buffer.from(login ?? '', 'base64').toString()) ?? [];
  if (key === undefined) return request;
  const headers = { ...Object.fromEntries(request.headers), authorization: `Bearer ${key}` };
  return new Request(request.url, { method: request.method, headers });
}

const askForKey: MiddlewareHandler = async (c, next) => {
  await next();
  if (c.res.status === 401)
    c.header('WWW-Authenticate', 'Basic realm="Pawl: any name, and an API key as the password"');
};

/** Temporal's CLI retries a refusal and then reports only a timeout, so the cause is logged too. */
function tellAdmin(error: unknown): never {
  if (!cannotDecrypt(error)) throw error;
  console.error(`Pawl could not serve a request: ${error.message}`);
  throw new HttpError(422, error.code, error.message);
}
