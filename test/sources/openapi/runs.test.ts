import { expect } from 'vitest';
import { openApiTools } from '../../../src/index.js';
import { eventually } from '../../support/eventually.js';
import { calling, contentsOf, eventsOf, pausesOf, test, testAgent } from '../../support/harness.js';
import { documentOf, reply, serve, taking } from './support.js';

const spec = documentOf(
  {
    '/orders': { get: { operationId: 'list' }, post: { operationId: 'create' }, put: { operationId: 'replace' } },
    '/broken': { post: { operationId: 'broken', ...taking({ $ref: 'other.yaml' }) } },
  },
  { security: [{ key: [] }], components: { securitySchemes: { key: { type: 'apiKey', in: 'query', name: 'key' } } } },
);

test('a GET is retried when Retry-After says', async ({ bench }) => {
  const { url, requests } = await serve(reply(503, { 'retry-after': '600' }));
  const run = await bench.start({ tools: [openApiTools({ spec, baseUrl: url })], script: [calling('list'), 'Done.'] });
  const pending = async () => (await bench.describe(run)).raw.pendingActivities[0];
  await eventually(async () => (await pending())?.lastFailure?.message).toContain('503 Service Unavailable');
  const { nextAttemptScheduleTime, lastAttemptCompleteTime } = await pending();
  expect(Number(nextAttemptScheduleTime.seconds) - Number(lastAttemptCompleteTime.seconds)).toBeCloseTo(600, -1);
  expect(requests).toHaveLength(1);
  await run.cancel();
});

test('after a reset, a GET and an idempotent PUT are repeated, and a POST pauses the run', async ({ bench }) => {
  const count = (method) => requests.filter((request) => request.method === method).length;
  const { url, requests } = await serve((response, { method }) =>
    count(method) === 1 ? response.socket.resetAndDestroy() : response.end(`${method} ok`),
  );
  const tools = [openApiTools({ spec, baseUrl: url, tools: { replace: { idempotent: true } } })];
  const run = await bench.start({ tools, script: [calling('list', 'replace'), calling('create'), 'Done.'] });
  const [pause] = await pausesOf(run);
  expect(pause).toMatchObject({ kind: 'unknown_outcome', tool: 'create', reason: expect.stringContaining('RESET') });
  await run.submit(pause.id, { result: 'It was created.' });
  expect(await contentsOf(run)).toEqual(['GET ok', 'PUT ok', 'It was created.']);
  expect(['GET', 'PUT', 'POST'].map(count)).toEqual([2, 2, 1]);
  expect((await eventsOf(run)).filter(({ type }) => type === 'tools_unavailable')).toMatchObject([
    { connector: 'shop', tool: 'broken', reason: expect.stringContaining('"allowRefs"') },
  ]);
});

test('each user’s keys reach the API, errors reach the model, and no secret reaches history', async ({ bench }) => {
  const { url, requests } = await serve((response, { method, url, headers }) =>
    reply({ GET: 503, POST: 422, PUT: 200 }[method], {}, `${url} ${headers.authorization}`)(response),
  );
  const shop = openApiTools({
    spec,
    baseUrl: url,
    attempts: 1,
    credentials: { key: ({ user }) => `hunter-key-${user}` },
    headers: ({ user, deps }) => ({ authorization: `Bearer ${deps[user]}` }),
  });
  const deps = { ann: 'hunter-1', bob: 'hunter-2' };
  await bench.host(testAgent({ tools: [shop], script: [calling('list', 'create', 'replace'), 'Done.'] }), { deps });
  const echoed = '/orders?key=[redacted] [redacted]';
  for (const [user, token] of Object.entries(deps)) {
    const run = await bench.pawl.start('tester', { input: 'Go.', user });
    expect(await contentsOf(run)).toEqual([
      expect.stringContaining(`The API answered 503 Service Unavailable.\n${echoed}`),
      `The API answered 422 Unprocessable Entity.\n${echoed}`,
      echoed,
    ]);
    const expected = { url: `/orders?key=hunter-key-${user}`, headers: { authorization: `Bearer ${token}` } };
    expect(requests.splice(0)).toMatchObject(Array(3).fill(expected));
    const history = JSON.stringify(await bench.history(run));
    const decoded = history.replace(/"data":"([^"]*)"/g, (_, data) => Buffer.from(data, 'base64').toString());
    expect(decoded).toContain(echoed);
    expect(decoded).not.toContain('hunter');
  }
});
