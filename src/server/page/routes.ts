import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Hono } from 'hono';
import { etag } from 'hono/etag';
import { PAGE_FOLDER } from './files.js';

const FILES = [
  { path: '/', file: 'index.html', type: 'text/html' },
  { path: '/assets/main.js', file: 'main.js', type: 'text/javascript' },
  { path: '/assets/main.css', file: 'main.css', type: 'text/css' },
  { path: '/assets/icon.svg', file: 'icon.svg', type: 'image/svg+xml' },
];

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // With no policy to make trusted values, the browser refuses to parse any string as markup.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

const HEADERS = {
  'cache-control': 'no-cache',
  'content-security-policy': POLICY.join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
};

/** Serves the approvals page and its assets. They hold no data, so they need no authentication. */
export function pageRoutes(): Hono {
  const routes = new Hono();
  // A 304 repeats the headers, since a browser would otherwise keep the policy of an earlier version.
  const revalidate = etag({ retainedHeaders: ['etag', ...Object.keys(HEADERS)] });
  for (const { path, file, type } of FILES) {
    routes.get(path, revalidate, async (c) =>
      c.body(await readFile(join(PAGE_FOLDER, file), 'utf8'), 200, {
        ...HEADERS,
        'content-type': `${type}; charset=utf-8`,
      }),
    );
  }
  return routes;
}
