import { z } from '@hono/zod-openapi';
import { type Api, json, orError } from '../api.js';
import { ROLES } from '../identity.js';

const Me = z.object({
  role: z.enum(ROLES),
  by: z.string().describe('What your answers are recorded under.'),
  user: z.string().optional(),
  tenant: z.string().optional(),
  temporalUiUrl: z.string().optional(),
});

export function addMeRoute(api: Api, temporalUiUrl: string | undefined): void {
  api.openapi(
    {
      method: 'get',
      path: '/v1/me',
      operationId: 'getMe',
      summary: 'Say who you are to this server',
      responses: orError({ 200: json('Your rights.', Me) }),
    },
    (c) => {
      const { identity, by } = c.var.access;
      return c.json({ role: identity.role, by, user: identity.user, tenant: identity.tenant, temporalUiUrl });
    },
  );
}
