import { randomUUID } from 'node:crypto';
import { z } from '@hono/zod-openapi';
import { type Api, json, jsonBody, orError } from '../api.js';
import { confine, confineResume, requireControl } from '../confine.js';
import type { OfferedAgents } from '../offered-agents.js';
import { detailsOf, listRuns } from '../reading.js';
import { ById, ListQuery, Message, Nothing, Resume, Start, Steering } from './requests.js';
import { Accepted, RunDetails, RunPage, Started } from './responses.js';

export function addRunRoutes(api: Api, offered: OfferedAgents): void {
  addWrites(api, offered);
  addReads(api);
}

function addWrites(api: Api, offered: OfferedAgents): void {
  api.openapi(
    {
      method: 'post',
      path: '/v1/runs',
      operationId: 'startRun',
      summary: 'Start a run',
      request: { body: jsonBody(Start) },
      responses: orError({ 200: json('A run has this id already.', Started), 201: json('A new run.', Started) }),
    },
    async (c) => {
      const { access } = c.var;
      access.require('caller', 'start a run');
      const { agent: named, ...asked } = c.req.valid('json');
      const [agent, user] = [offered.agent(named), access.user(asked.user)];
      const { id = `${agent}-${randomUUID()}` } = asked;
      const { options, confinement } = confine(access.identity, { ...asked, id, user });
      await access.claim(id);
      const { created } = await access.confined(confinement).start(agent, options);
      // Another may have taken the id since the first look.
      if (!created) await access.claim(id);
      return c.json({ id, created }, created ? 201 : 200);
    },
  );

  api.openapi(
    {
      method: 'post',
      path: '/v1/runs/{id}/send',
      operationId: 'steerRun',
      summary: 'Give the model a message at its next step',
      request: { params: ById, body: jsonBody(Steering) },
      responses: orError({ 202: json('The run has the message.', Accepted) }),
    },
    async (c) => {
      c.var.access.require('caller', 'steer a run');
      const { run } = await c.var.access.open(c.req.valid('param').id);
      await requireControl(c.var.access.identity, run);
      const { text, id } = c.req.valid('json');
      await run.send(text, { id });
      return c.json({}, 202);
    },
  );

  api.openapi(
    {
      method: 'post',
      path: '/v1/runs/{id}/cancel',
      operationId: 'cancelRun',
      summary: 'Cancel a run, or a conversation’s turn',
      request: { params: ById, body: jsonBody(Nothing) },
      responses: orError({ 202: json('It has been asked to stop.', Accepted) }),
    },
    async (c) => {
      c.var.access.require('caller', 'cancel a run');
      const { run } = await c.var.access.open(c.req.valid('param').id);
      await run.cancel();
      return c.json({}, 202);
    },
  );

  api.openapi(
    {
      method: 'post',
      path: '/v1/runs/{id}/resume',
      operationId: 'resumeRun',
      summary: 'Go on with a run, or a conversation’s latest turn, that has stopped',
      request: { params: ById, body: jsonBody(Resume) },
      responses: orError({ 202: json('It is under way again.', Accepted) }),
    },
    async (c) => {
      c.var.access.require('caller', 'resume a run');
      const { run } = await c.var.access.open(c.req.valid('param').id);
      await run.resume(await confineResume(c.var.access.identity, run, c.req.valid('json')));
      return c.json({}, 202);
    },
  );
}

function addReads(api: Api): void {
  api.openapi(
    {
      method: 'get',
      path: '/v1/runs',
      operationId: 'listRuns',
      summary: 'List runs and conversations, open ones first',
      request: { query: ListQuery },
      responses: orError({ 200: json('One page.', RunPage) }),
    },
    async (c) => c.json<object>(await listRuns(c.var.access, c.req.valid('query'))),
  );

  api.openapi(
    {
      method: 'get',
      path: '/v1/runs/{id}',
      operationId: 'getRun',
      summary: 'Read a run, a turn or a conversation',
      request: { params: ById },
      responses: orError({ 200: json('With its open pauses and, once it has ended, its result.', RunDetails) }),
    },
    async (c) => c.json<object>(await detailsOf(await c.var.access.open(c.req.valid('param').id))),
  );

  api.openapi(
    {
      method: 'get',
      path: '/v1/runs/{id}/transcript',
      operationId: 'getTranscript',
      summary: 'Read a run’s messages',
      request: { params: ById },
      responses: orError({ 200: json('Oldest first.', z.object({ messages: z.array(Message) })) }),
    },
    async (c) => {
      const { run } = await c.var.access.open(c.req.valid('param').id);
      return c.json<object>({ messages: await run.transcript() });
    },
  );
}
