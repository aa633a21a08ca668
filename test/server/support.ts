import { randomUUID } from 'node:crypto';
import OpenAI from 'openai';
import { expect } from 'vitest';
import { serve } from '../../src/server/index.js';
import { eventually } from '../support/eventually.js';
import { type Bench, testAgent } from '../support/harness.js';

/** Tests share one namespace, so each name that a list is filtered by is a new one. */
export const unique = (name: string) => `${name}-${randomUUID()}`;

export const runPath = (id: string, rest = '') => `/v1/runs/${encodeURIComponent(id)}${rest}`;

/** Sends requests with one key. A body that is not a string is sent as JSON. */
export function clientOf(url: string, key?: string) {
  const send = (path, init = {}) =>
    fetch(url + path, { ...init, headers: { ...(key && { authorization: `Bearer ${key}` }), ...init.headers } });
  const read = async (response) => ({
    status: response.status,
    headers: response.headers,
    body: await response.json(),
  });
  const get = async (path, headers?) => read(await send(path, { headers }));
  const post = async (path, body = {}, headers = {}) =>
    read(
      await send(path, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...headers },
        body: typeof body === 'string' ? body : JSON.stringify(body),
      }),
    );
  async function once(id: string, status: string) {
    await eventually(async () => (await get(runPath(id))).body.status).toBe(status);
    return (await get(runPath(id))).body;
  }
  return {
    send,
    get,
    post,
    /** Waits for a run to have a status, and gives its details. */
    once,
    start: async (body = {}) => (await post('/v1/runs', { input: 'Go.', ...body })).body.id,
    openai: new OpenAI({ baseURL: `${url}/v1`, apiKey: key ?? 'none' }),
  };
}

/** Serves an agent, which is hosted if it is given. */
export async function openApi(bench: Bench, agentOptions?, serveOptions = {}) {
  const agent = testAgent(agentOptions ?? { script: [] });
  const worker = agentOptions && (await bench.host(agent));
  const server = await serve({ pawl: bench.pawl, port: 0, agents: [agent], ...serveOptions });
  bench.cleanups.push(server.close);
  return { ...server, ...clientOf(server.url), worker, as: (key: string) => clientOf(server.url, key) };
}

/** The messages of a stream, as an EventSource reads them. One that is cut short is dropped. */
export async function* messagesOf(response: Response) {
  let rest = '';
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const frames = (rest + text).split('\n\n');
    rest = frames.pop();
    for (const frame of frames.filter((each) => !each.startsWith(':'))) {
      const { data, ...fields } = Object.fromEntries(frame.split('\n').map((line) => line.split(/: (.*)/s)));
      yield { ...fields, data: JSON.parse(data) };
    }
  }
}

export async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

export const refusal = (status: number, code: string, message = /./) => ({
  status,
  body: { error: { code, message: expect.stringMatching(message) } },
});
