/** What a loaded server does to a long poll now and then, done here to every one. */
import { expect, vi } from 'vitest';
import { connect } from '../../src/client/index.js';
import { obedient } from '../conversations/support.js';
import { eventsOf, pausesOf, spyTool, test, testAgent } from '../support/harness.js';

const BRANCH_CHANGED = Object.assign(new Error('3 INVALID_ARGUMENT'), {
  code: 3,
  details: "Current and request branch tokens, or current and request versioned transitions, don't match.",
  metadata: {},
});

/** A client on the real server, whose every request for a page of history goes through `meddle`. */
async function clientThrough(bench, meddle) {
  const service = bench.temporal.workflowService;
  const fetchPage = service.getWorkflowExecutionHistory.bind(service);
  vi.spyOn(service, 'getWorkflowExecutionHistory').mockImplementation((request) => meddle(request, fetchPage));
  const pawl = await connect({ client: bench.temporal, taskQueue: bench.settings.taskQueue });
  bench.cleanups.push(pawl.close);
  return pawl;
}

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
  const pawl = await clientThrough(bench, fault());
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

test.concurrent('a page token that is always refused ends the wait', async ({ bench }) => {
  const pawl = await clientThrough(bench, async (request, fetchPage) =>
    request.nextPageToken ? Promise.reject(BRANCH_CHANGED) : fetchPage(request),
  );
  await expect(eventsOf(await pawl.start('tester', { input: 'Go.' }))).rejects.toBe(BRANCH_CHANGED);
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
