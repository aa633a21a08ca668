import { z } from '@hono/zod-openapi';
import type { Context } from 'hono';
import { type Api, type Env, json, jsonBody, jsonOrEvents, orError } from '../api.js';
import type { OfferedAgents } from '../offered-agents.js';
import { respondWithEvents } from '../sse.js';
import { follow, type Piece } from './follow.js';
import { type AnswerFormat, formOf } from './form.js';
import { toMessages } from './messages.js';
import { type RunStretch, resume } from './resume.js';
import { ChatCompletion, ChatHeaders, ChatRequest, ModelEntry, ModelList } from './schema.js';
import { startByKey, startOnce, toChatStart } from './start.js';
import { toChunks, toCompletion } from './wire.js';

export function addChatRoutes(api: Api, offered: OfferedAgents, toolCallsMs: number): void {
  addModelRoutes(api, offered);
  api.openapi(
    {
      method: 'post',
      path: '/v1/chat/completions',
      operationId: 'createChatCompletion',
      summary: 'Run an agent as if it were one of OpenAI’s models',
      request: { headers: ChatHeaders, body: jsonBody(ChatRequest) },
      responses: orError({ 200: jsonOrEvents('The completion or, with "stream", its chunks.', ChatCompletion) }),
    },
    async (c) => {
      c.var.access.require('caller', 'start a run');
      const request = c.req.valid('json');
      const form = formOf(request);
      const stretch = await begin(c, offered, { request, form, toolCallsMs });
      c.header('X-Request-Id', stretch.run.id);
      const head = {
        id: stretch.run.id,
        created: Math.floor(Date.now() / 1_000),
        model: request.model ?? offered.agent(),
      };
      const maxCalls = request.parallel_tool_calls === false ? 1 : Number.POSITIVE_INFINITY;

      const pieces = (signal: AbortSignal): AsyncGenerator<Piece> => follow(stretch, { signal, maxCalls, form });
      if (request.stream) {
        const includeUsage = request.stream_options?.include_usage ?? false;
        return respondWithEvents(c, {
          messages: (signal) => toChunks(head, pieces(signal), { includeUsage }),
          // OpenAI's clients take a stream that merely stops for a whole one, and throw only on this.
          failure: ({ body }) => ({ data: JSON.stringify(body) }),
        });
      }
      for await (const piece of pieces(c.var.access.signal))
        if (typeof piece !== 'string') return c.json(toCompletion(head, piece));
      throw new Error(`The events of "${head.id}" ended with no result.`);
    },
  );
}

/** Finds or starts the run that a request is about. */
async function begin(
  c: Context<Env>,
  offered: OfferedAgents,
  { request, form, toolCallsMs }: { request: ChatRequest; form: AnswerFormat; toolCallsMs: number },
): Promise<RunStretch> {
  const { access } = c.var;
  const messages = toMessages(request.messages);
  const resumed = await resume(access, messages, { user: access.user(request.user || undefined), form });
  if (resumed) return resumed;
  const chatStart = { ...toChatStart(access, offered, { request, messages, form }), toolCallsMs };
  const key = c.req.header('idempotency-key');
  if (key !== undefined) return { run: await startByKey(access, chatStart, key) };

  const run = await startOnce(access, chatStart, { isRetry: Number(c.req.header('x-stainless-retry-count')) > 0 });
  // From here on, not even a 503 makes it safe to send the request again.
  c.header('X-Should-Retry', 'false');
  return { run };
}

function addModelRoutes(api: Api, offered: OfferedAgents): void {
  api.openapi(
    {
      method: 'get',
      path: '/v1/models',
      operationId: 'listModels',
      summary: 'List what a chat completion’s "model" can name',
      responses: orError({ 200: json('The agents, and then the default agent’s models.', ModelList) }),
    },
    (c) => {
      const names = c.var.access.identity.user === undefined ? offered.names : offered.agents;
      return c.json({ object: 'list', data: names.map(toEntry) });
    },
  );

  api.openapi(
    {
      method: 'get',
      path: '/v1/models/{id}',
      operationId: 'getModel',
      summary: 'Check that a chat completion’s "model" can name this',
      request: { params: z.object({ id: z.string() }) },
      responses: orError({ 200: json('It is on offer.', ModelEntry) }),
    },
    (c) => {
      const { id } = c.req.valid('param');
      offered.choose(id);
      return c.json(toEntry(id));
    },
  );
}

function toEntry(id: string): z.infer<typeof ModelEntry> {
  return { id, object: 'model', created: 0, owned_by: 'pawl' };
}
