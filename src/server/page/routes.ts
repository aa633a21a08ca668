import { Hono } from 'hono';

/** Serves the approvals page and its assets. They hold no data, so they need no authentication. */
export function pageRoutes(): Hono {
  return new Hono().get('/', (c) => c.text('Pawl'));
}
