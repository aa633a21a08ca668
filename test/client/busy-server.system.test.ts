import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { afterAll, beforeAll, describe, expect, inject, vi } from 'vitest';
import { connect } from '../../src/client/index.js';
import { serve } from '../../src/server/index.js';
import { startDevServer } from '../../src/worker/index.js';
import { obedient } from '../conversations/support.js';
import { pageOf, pagesScript } from '../length/counting.js';
import { eventually } from '../support/eventually.js';
import { eventsOf, gate, pausesOf, spyTool, test, testAgent } from '../support/harness.js';
import { BRANCH_CHANGED, clientThrough } from './support.js';

const exhausted = (details) =>
  Object.assign(new Error(`8 RESOURCE_EXHAUSTED: ${details}`), { code: 8, details, metadata: { get: () => [] } });
const paying = () => testAgent({ tools: [spyTool('pay', { approval: true })], script: obedient });

/** A client that counts the long polls that it has open, and of those the ones `waiting` for a later page. */
async function countingClient(bench) {
  const polls = { open: 0, most: 0, waiting: 0, firstPages: 0 };
  const pawl = await clientThrough(bench, 'getWorkflowExecutionHistory', (request, call) => {
    if (!request.waitNewEvent) return call(request);
    polls.most = Math.max(polls.most, ++polls.open);
    if (request.nextPageToken) polls.waiting++;
    return call(request).finally(() => {
      polls.open--;
      if (request.nextPageToken) polls.waiting--;
      else polls.firstPages++;
    });
  });
  return { pawl, polls };
}

describe.concurrent('a server with no room for long polls', () => {
  const ROOM = 30;
  let address: string;
  let stop: () => Promise<unknown>;
  beforeAll(async () => {
    const dbFile = join(await mkdtemp(join(inject('folder'), 'busy-')), 'db');
    const server = await startDevServer({ port: 0, dbFile, dynamicConfig: { 'frontend.namespaceCount': ROOM } });
    address = server.address;
    const client = new Client({ connection: Connection.lazy({ address, interceptors: [] }) });
    const { workflowId } = await client.workflow.start('never', { workflowId: 'never', taskQueue: 'nobody' });
    const request = { namespace: 'default', execution: { workflowId }, waitNewEvent: true, historyEventFilterType: 2 };
    const leaving = new AbortController();
    const full = gate();
    // There are more of these than there is room for, so a place that comes free is soon taken again.
    const holders = Array.from({ length: ROOM + 2 }, async () => {
      while (!leaving.signal.aborted) {
        await client
          .withAbortSignal(AbortSignal.any([leaving.signal]), () =>
            client.workflowService.getWorkflowExecutionHistory(request),
          )
          .catch(({ code }) => code === 8 && Promise.all([full.open(), sleep(100)]));
      }
    });
    await full;
    stop = async () => {
      leaving.abort();
      await Promise.all(holders);
      await Promise.all([client.connection.close(), server.shutdown()]);
    };
  });
  afterAll(() => stop());

  async function hosted(bench, agent) {
    await bench.host(agent, { address });
    const pawl = await connect({ ...bench.settings, address });
    bench.cleanups.push(pawl.close);
    return pawl;
  }

  test.concurrent('still gives a run’s result, its events and the outcome of an answer', async ({ bench }) => {
    const run = await (await hosted(bench, paying())).start('tester', { input: 'call pay' });
    const [result, followed] = [run.result(), eventsOf(run)];
    const [pause] = await pausesOf(run);

    await run.send('In euros.');
    expect((await run.approve(pause.id)).outcome).toBe('accepted');

    expect((await result).text).toBe('call pay|In euros.');
    expect(await followed).toEqual(await eventsOf(run, { follow: false }));
  });

  test.concurrent('still takes a conversation’s messages, and gives each turn’s result', async ({ bench }) => {
    const chat = (await hosted(bench, paying())).session('tester', 'chat');
    const turns = [await chat.send('One.'), await chat.send('Two.')];
    expect(await Promise.all(turns.map((turn) => turn.result()))).toMatchObject([
      { text: 'One.' },
      { text: 'One.|Two.' },
    ]);
  });

  test.concurrent('lets a wait end when its client is closed', async ({ bench }) => {
    const pawl = await connect({ ...bench.settings, address });
    const run = await pawl.start('tester', { input: 'Go.' });
    const waits = [run.result(), eventsOf(run)].map((wait) => wait.catch(({ code }) => code));
    await run.info();
    await pawl.close();
    expect(await Promise.all(waits)).toEqual(['client_closed', 'client_closed']);
  });
});

test.concurrent.for([1, 2])(
  'no event is lost or repeated across rollovers when one long poll in %i is refused',
  async (period, { short }) => {
    let count = 0;
    const pawl = await clientThrough(short, 'getWorkflowExecutionHistory', (request, call) =>
      request.waitNewEvent && ++count % period === 0 ? Promise.reject(exhausted('No room.')) : call(request),
    );
    await short.host(testAgent({ tools: [spyTool('read', { execute: pageOf(20) })], script: pagesScript(8) }));
    const run = await pawl.start('tester', { input: 'Go.' });

    const [result, followed] = await Promise.all([run.result(), eventsOf(run)]);

    expect(result.text).toBe('All read.');
    expect((await short.executions(run)).length).toBeGreaterThan(1);
    expect(followed).toEqual(await eventsOf(short.pawl.get(run.id)));
  },
);

describe.concurrent('in one client', () => {
  test.for(['run', 'turn'])('all who wait for a %s’s result share one long poll', async (kind, { bench }) => {
    const { pawl, polls } = await countingClient(bench);
    const chat = pawl.session('tester', bench.settings.taskQueue);
    const run = await (kind === 'run' ? pawl.start('tester', { input: 'Go.' }) : chat.send('Go.'));
    const early = Array.from({ length: 20 }, () => run.result());
    await eventually(() => polls.open).toBe(1);
    const late = Array.from({ length: 20 }, () => pawl.get(run.id).result());

    await bench.host(testAgent({ script: ['Hi.'] }));

    const results = await Promise.all([...early, ...late]);
    expect([new Set(results.map(({ text }) => text)), new Set(results).size]).toEqual([new Set(['Hi.']), 40]);
    expect(polls.most).toBe(1);
  });

  test('readers of events share one long poll, which outlasts the reader that made it', async ({ bench }) => {
    const { pawl, polls } = await countingClient(bench);
    const worker = await bench.host(paying());
    const run = await pawl.start('tester', { input: 'call pay' });
    const [pause] = await pausesOf(run);
    await worker.shutdown();
    const leaving = new AbortController();
    const first = eventsOf(run, { signal: leaving.signal });
    await eventually(() => polls.waiting).toBe(1);
    const others = Array.from({ length: 10 }, () => eventsOf(run));
    await eventually(() => polls.firstPages).toBe(11);
    await run.info();

    leaving.abort(new Error('Left.'));
    await expect(first).rejects.toThrow('Left.');
    expect(polls.waiting).toBe(1);
    await bench.host(paying());
    await bench.pawl.get(run.id).approve(pause.id);

    expect(await Promise.all(others)).toEqual(Array(10).fill(await eventsOf(bench.pawl.get(run.id))));
  });

  test('a wait that begins after the id is started again gets the new ending', async ({ bench }) => {
    const [seen, released] = [gate(), gate()];
    const pawl = await clientThrough(bench, 'getWorkflowExecutionHistory', async (request, call) => {
      const page = await call(request);
      if (page.history.events.at(-1)?.workflowExecutionCompletedEventAttributes)
        await Promise.all([seen.open(), released]);
      return page;
    });
    await bench.host(testAgent({ script: obedient }));
    const run = await pawl.start('tester', { input: 'Old.' });
    const old = run.result();
    await seen;

    const again = {
      workflowId: run.id,
      taskQueue: bench.settings.taskQueue,
      args: [{ agent: 'tester', input: 'New.' }],
    };
    await bench.temporal.workflow.start('pawlAgent', again);
    const fresh = run.result();
    await run.info();
    released.open();

    expect([(await old).text, (await fresh).text]).toEqual(['Old.', 'New.']);
  });
});

test.concurrent('a page that is too large for the connection ends the wait', async ({ bench }) => {
  const channelArgs = { 'grpc.max_receive_message_length': 50_000 };
  const connection = Connection.lazy({ address: bench.settings.address, channelArgs, interceptors: [] });
  const pawl = await connect({ client: new Client({ connection }), taskQueue: bench.settings.taskQueue });
  bench.cleanups.push(() => connection.close(), pawl.close);
  const run = await pawl.start('tester', { input: 'x'.repeat(100_000) });
  await expect(eventsOf(run)).rejects.toThrow('raise "grpc.max_receive_message_length"');
});

// What a loaded server does to a long poll now and then is done below to every one.

function refusingEachTokenOnce() {
  const refused = new WeakSet();
  return async (request, fetchPage) => {
    if (!request.nextPageToken || refused.has(request.nextPageToken)) return fetchPage(request);
    refused.add(request.nextPageToken);
    throw BRANCH_CHANGED;
  };
}

function repeatingEachPage() {
  const before = new WeakMap();
  return async (request, fetchPage) => {
    const { history, nextPageToken } = await fetchPage(request);
    before.set(nextPageToken, history.events);
    return { history: { events: [...(before.get(request.nextPageToken) ?? []), ...history.events] }, nextPageToken };
  };
}

test.concurrent.for([
  ['refuses a page token', refusingEachTokenOnce],
  ['repeats events', repeatingEachPage],
])('each message, answer and event counts once when the server %s', async ([, fault], { bench }) => {
  const pawl = await clientThrough(bench, 'getWorkflowExecutionHistory', fault());
  const pay = spyTool('pay', { approval: true });
  await bench.host(testAgent({ tools: [pay], script: obedient }));
  const chat = pawl.session('tester', bench.settings.taskQueue);
  const turn = await chat.send('call pay');
  const followed = eventsOf(turn);
  const [pause] = await pausesOf(turn);

  await turn.send('In euros.');
  const next = await chat.send('Thanks.');
  expect(next.created).toBe(true);
  expect((await turn.approve(pause.id)).outcome).toBe('accepted');

  expect((await next.result()).text).toBe('call pay|In euros.|Thanks.');
  expect(await followed).toEqual(await eventsOf(bench.pawl.get(turn.id)));
  expect(pay.runs).toHaveLength(1);
});

test.concurrent('a signal is seen when it takes the id under which a retried task was shown', async ({ bench }) => {
  const run = await bench.pawl.start('tester', { input: 'Go.' });
  const { taskToken } = await bench.loseTask();
  await bench.temporal.workflowService.respondWorkflowTaskFailed({ namespace: 'default', taskToken });
  const shown = (await bench.history(run)).events.at(-1);
  expect(shown.workflowTaskScheduledEventAttributes.attempt).toBe(2);

  await run.send('Wait.');

  const { events } = await bench.history(run);
  expect(events[Number(shown.eventId) - 1].workflowExecutionSignaledEventAttributes.signalName).toBe('steer');
});

test('any other call that is refused says what to do, and is a 503 over HTTP', async ({ bench }) => {
  const pawl = await clientThrough(bench, 'startWorkflowExecution', () =>
    Promise.reject(exhausted('namespace rate limit exceeded')),
  );
  await expect(pawl.start('tester', { input: 'Go.' })).rejects.toMatchObject({
    name: 'PawlError',
    code: 'temporal_busy',
    message: expect.stringMatching(/rate limit exceeded.*Try again later/),
  });

  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  const server = await serve({ pawl, port: 0 });
  bench.cleanups.push(server.close, () => logged.mockRestore());
  const response = await fetch(new URL('/v1/runs', server.url), {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ agent: 'tester', input: 'Go.' }),
  });
  expect([response.status, response.headers.get('retry-after')]).toEqual([503, '2']);
  expect((await response.json()).error.code).toBe('temporal_busy');
});
