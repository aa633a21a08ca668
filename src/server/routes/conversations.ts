import { idOf } from '../../core/ids.js';
import type { Access, FoundRun } from '../access.js';
import { type Api, json, jsonBody, orError } from '../api.js';
import { confine, refuseForgedReplies } from '../confine.js';
import { unknownRun } from '../errors.js';
import type { OfferedAgents } from '../offered-agents.js';
import { detailsOf, isTurn, listRuns } from '../reading.js';
import { ById, ListQuery, Nothing, Start } from './requests.js';
import { Accepted, RunDetails, RunPage, Started } from './responses.js';

export function addConversationRoutes(api: Api, offered: OfferedAgents): void {
  addWrites(api, offered);
  addReads(api);
}

function addWrites(api: Api, offered: OfferedAgents): void {
  api.openapi(
    {
      method: 'post',
      path: '/v1/conversations/{id}/messages',
      operationId: 'sendMessage',
      summary: 'Open or continue a conversation',
      request: { params: ById, body: jsonBody(Start) },
      responses: orError({
        200: json('A message has this id already.', Started),
        201: json('The new turn, whose id the routes for runs take.', Started),
      }),
    },
    async (c) => {
      const [{ access }, { id }] = [c.var, c.req.valid('param')];
      access.require('caller', 'send a message');
      const { agent, ...asked } = c.req.valid('json');
      refuseForgedReplies(access.identity, asked.input);
      const confined = confine(access.identity, { ...asked, user: access.user(asked.user) });
      const { input, ...options } = confined.options;
      const known = await access.claim(id);
      const pawl = access.confined(confined.confinement);
      const turn = await pawl.session(offered.agent(agent ?? known?.info.agent), id).send(input, options);
      return c.json({ id: turn.id, created: turn.created }, turn.created ? 201 : 200);
    },
  );

  api.openapi(
    {
      method: 'post',
      path: '/v1/conversations/{id}/close',
      operationId: 'closeConversation',
      summary: 'Refuse further messages',
      request: { params: ById, body: jsonBody(Nothing) },
      responses: orError({ 202: json('It ends once the turns that have been sent have.', Accepted) }),
    },
    async (c) => {
      const { access } = c.var;
      access.require('caller', 'close a conversation');
      const { agent, tenant, workflowId } = (await openConversation(access, c.req.valid('param').id)).info;
      // Someone outside the tenant knows it by its workflow id, which `session` does not take.
      const owner = tenant === undefined ? access.pawl : access.pawl.tenant(tenant);
      await owner.session(agent, idOf(workflowId)).close();
      return c.json({}, 202);
    },
  );
}

function addReads(api: Api): void {
  api.openapi(
    {
      method: 'get',
      path: '/v1/conversations',
      operationId: 'listConversations',
      summary: 'List conversations, open ones first',
      request: { query: ListQuery },
      responses: orError({ 200: json('The conversations among one page of runs.', RunPage) }),
    },
    async (c) => {
      const page = await listRuns(c.var.access, c.req.valid('query'));
      return c.json<object>({ ...page, runs: page.runs.filter(({ kind }) => kind === 'conversation') });
    },
  );

  api.openapi(
    {
      method: 'get',
      path: '/v1/conversations/{id}',
      operationId: 'getConversation',
      summary: 'Read a conversation',
      request: { params: ById },
      responses: orError({ 200: json('With its open pauses.', RunDetails) }),
    },
    async (c) => c.json<object>(await detailsOf(await openConversation(c.var.access, c.req.valid('param').id))),
  );
}

async function openConversation(access: Access, id: string): Promise<FoundRun> {
  const found = await access.open(id);
  if (found.info.kind === 'conversation' && !isTurn(found.run)) return found;
  throw unknownRun();
}
