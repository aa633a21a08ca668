import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { eventually } from '../support/eventually.js';
import {
  type Bench,
  calling,
  contentsOf,
  eventsOf,
  gate,
  pausesOf,
  spyTool,
  test,
  testAgent,
  untilAborted,
} from '../support/harness.js';

const script = [calling(['pay', { cents: 5 }]), 'Done.'];

/** The events to which a run can be reset. */
async function pointsOf(bench: Bench, run) {
  const { events } = await bench.history(run);
  const { runId } = await bench.describe(run);
  return events
    .filter((event) => event.workflowTaskCompletedEventAttributes)
    .map(({ eventId }) => ({ runId, eventId }));
}

function reset(bench: Bench, run, { runId, eventId }) {
  return bench.temporal.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: run.id, runId },
    workflowTaskFinishEventId: eventId,
    requestId: randomUUID(),
    reason: 'A test.',
  });
}

/** Approves whatever asks, and gives the text of each result. */
async function finish(run) {
  for await (const { type, pause } of run.events())
    if (type === 'paused' && pause.kind === 'approval') await run.approve(pause.id);
  return contentsOf(run);
}

test.concurrent('a reset to any point of a finished run repeats no call', async ({ bench }) => {
  const [pay, mail] = [spyTool('pay', { approval: true }), spyTool('mail')];
  const run = await bench.start({ tools: [pay, mail], script: [calling('pay'), calling('mail'), 'Done.'] });
  await finish(run);

  for (const point of await pointsOf(bench, run)) {
    await reset(bench, run, point);
    expect(await finish(run)).toEqual(['pay ok', 'mail ok']);
  }
  expect([pay.runs.length, mail.runs.length]).toEqual([1, 1]);
});

test.concurrent('a reset during an approved payment leaves its outcome unknown', async ({ bench }) => {
  const pay = spyTool('pay', {
    approval: true,
    execute: (...args) => (pay.runs.length > 1 ? 'paid' : untilAborted(...args)),
  });
  const run = await bench.start({ tools: [pay], script });
  await run.approve((await pausesOf(run))[0].id);
  await eventually(() => pay.runs).toHaveLength(1);

  await reset(bench, run, (await pointsOf(bench, run)).at(-1));

  await eventually(() => run.pending()).toMatchObject([{ kind: 'unknown_outcome' }]);
  expect(pay.runs).toHaveLength(1);
  await run.submit((await run.pending())[0].id, { retry: true });
  expect(await contentsOf(run)).toEqual(['paid']);
});

test.concurrent('a reset does not repeat what later executions did, and old cursors go on', async ({ short }) => {
  const wire = spyTool('wire', { atMostOnce: true });
  const steps = [1, 2, 3, 4, 5].map((n) => calling(['wire', { n }]));
  const { pawl } = await short.hostWithStore(testAgent({ tools: [wire], script: [...steps, 'Done.'] }));
  const run = await pawl.start('tester', { input: 'Go.' });
  const before = await eventsOf(run);
  const [first, ...later] = await short.executions(run);
  const [{ eventId }] = first.history.events.filter((event) => event.workflowTaskCompletedEventAttributes);

  await reset(short, run, { runId: first.runId, eventId });

  const after = await eventsOf(run, { after: before.at(-1).cursor });
  expect(after.map(({ type }) => type)).toEqual(before.map(({ type }) => type));
  expect(await eventsOf(run, { after: after.at(-3).cursor })).toMatchObject([{}, { type: 'finished' }]);
  expect([wire.runs.length, later.length > 0]).toEqual([5, true]);
});

test.concurrent.for([
  ['before', -2],
  ['after', -1],
])(
  'a parent that is reset to %s its sub-agent began says nothing of it while it works',
  async ([, place], { bench }) => {
    const [looked, ledger] = [gate(), []];
    const look = spyTool('look', { execute: (_, ctx) => Promise.race([looked, untilAborted(_, ctx)]) });
    const pay = spyTool('pay', { execute: () => ledger.push('paid') });
    const clerk = testAgent({ name: 'clerk', tools: [look, pay], script: [calling('look'), calling('pay'), 'Paid.'] });
    const run = await bench.start({
      tools: [clerk.asTool()],
      script: [calling(['clerk', { input: 'Pay.' }]), 'Done.'],
    });
    await eventually(() => look.runs).toHaveLength(1);
    const { cursor, runId } = (await eventsOf(run, { follow: false })).at(-1);
    const { events } = await bench.history(run);
    const begunAt = Number(events.find((event) => event.startChildWorkflowExecutionInitiatedEventAttributes).eventId);
    await eventually(async () => Number((await pointsOf(bench, run)).at(-1).eventId)).toBeGreaterThan(begunAt);

    await reset(bench, run, (await pointsOf(bench, run)).at(place));
    if (place === -1) looked.open();

    const finished = (await eventsOf(run, { after: cursor })).find(({ type }) => type === 'tool_finished');
    const { status } = await bench.pawl.get(runId).result();
    expect(finished.content).toContain(status === 'completed' ? 'Paid.' : 'ended as "cancelled"');
    if (place === -2) expect([status, ledger]).toEqual(['cancelled', []]);
  },
);

test.concurrent('a reset stops the sub-agents and reports the calls that the new course leaves out', async ({
  bench,
}) => {
  const [wire, look] = ['wire', 'look'].map((name) => spyTool(name, { atMostOnce: true, execute: untilAborted }));
  const clerk = testAgent({ name: 'clerk', tools: [look], script: [calling('look')] });
  const replies = [calling('wire', ['clerk', { input: 'Look.' }]), 'I have changed my mind.'];
  const run = await bench.start({ tools: [wire, clerk.asTool()], script: () => replies.shift() });
  await eventually(() => wire.runs.length + look.runs.length).toBe(2);
  const { runId } = (await eventsOf(run, { follow: false })).find((event) => event.runId);

  await reset(bench, run, (await pointsOf(bench, run))[0]);

  expect((await run.result()).unknownOutcomes).toMatchObject([{ tool: 'wire' }, { tool: 'look' }]);
  expect([(await bench.pawl.get(runId).info()).status, (await eventsOf(run)).at(-1).result]).toEqual([
    'cancelled',
    await run.result(),
  ]);
});

test.concurrent('a call that a reset cut off does not run again when it is made at another step', async ({ bench }) => {
  const [wire, work] = [spyTool('wire', { atMostOnce: true, execute: untilAborted }), spyTool('work')];
  const replies = [calling('wire'), calling('work'), calling('wire'), 'Done.'];
  const run = await bench.start({ tools: [wire, work], script: () => replies.shift() });
  await eventually(() => wire.runs).toHaveLength(1);
  const { idempotencyKey } = (await eventsOf(run, { follow: false })).find(({ type }) => type === 'tool_started');

  await reset(bench, run, (await pointsOf(bench, run))[0]);

  const [pause] = await pausesOf(run);
  expect(pause).toMatchObject({ kind: 'unknown_outcome', idempotencyKey });
  await run.submit(pause.id, { result: 'Wired.' });
  expect([(await run.result()).unknownOutcomes, wire.runs.length]).toEqual([undefined, 1]);
});

test.concurrent.for([
  ['is made again at another step gives its result', 1, [], 1],
  ['is made twice more runs once more', 2, [], 2],
  ['is not made again is reported', 0, [{ tool: 'wire', input: { cents: 5 } }], 1],
])('a finished call that a reset took out and that %s', async ([, repeats, unknownOutcomes, runs], { bench }) => {
  const wire = spyTool('wire', { atMostOnce: true, execute: () => `Transfer ${wire.runs.length}.` });
  const wiring = calling(['wire', { cents: 5 }]);
  const replies = [wiring, 'Done.', calling('work'), ...Array(repeats).fill(wiring), 'Done.'];
  const run = await bench.start({ tools: [wire, spyTool('work')], script: () => replies.shift() });
  await run.result();

  await reset(bench, run, (await pointsOf(bench, run))[0]);

  expect((await run.result()).unknownOutcomes ?? []).toMatchObject(unknownOutcomes);
  const results = [expect.stringMatching(/did not run again.*\nTransfer 1\.$/), 'Transfer 2.'];
  expect([await contentsOf(run), wire.runs.length]).toEqual([['work ok', ...results.slice(0, repeats)], runs]);
});

test.concurrent('a result from before a reset does not take back what the state has counted since', async ({
  bench,
}) => {
  const spend = spyTool('spend', {
    state: { total: 0 },
    approval: ({ cents }, { state }) => state.total + cents > 100,
    execute: ({ cents }, { state }) => Object.assign(state, { total: state.total + cents }).total,
  });
  const [first, second] = [[60], [30, 60, 40]].map((all) => all.map((cents) => calling(['spend', { cents }])));
  const replies = [...first, 'Done.', ...second, 'Done.'];
  const run = await bench.start({ tools: [spend], script: () => replies.shift() });
  await run.result();

  await reset(bench, run, (await pointsOf(bench, run))[0]);

  for await (const { type, pause } of run.events())
    if (type === 'paused') await (pause.input.cents === 40 ? run.deny(pause.id) : run.approve(pause.id));
  expect((await contentsOf(run)).at(-1)).toContain('denied');
  expect(spend.runs).toHaveLength(2);
});

test.concurrent('two equal calls that a reset took out each give their own result', async ({ bench }) => {
  const wire = spyTool('wire', { atMostOnce: true, execute: () => `Transfer ${wire.runs.length}.` });
  const wiring = calling('wire');
  const replies = [wiring, wiring, 'Done.', calling('work'), wiring, wiring, 'Done.'];
  const run = await bench.start({ tools: [wire, spyTool('work')], script: () => replies.shift() });
  await run.result();

  await reset(bench, run, (await pointsOf(bench, run))[0]);

  expect((await run.result()).unknownOutcomes).toBeUndefined();
  expect(await contentsOf(run)).toEqual(['work ok', 'Transfer 2.', expect.stringMatching(/\nTransfer 1\.$/)]);
  expect(wire.runs).toHaveLength(2);
});

test.concurrent('one effect from before a reset is not the result of two calls', async ({ bench }) => {
  const wire = spyTool('wire', { atMostOnce: true });
  const replies = [calling('work'), calling('wire'), 'Done.', calling('wire'), calling('wire'), 'Done.'];
  const run = await bench.start({ tools: [wire, spyTool('work')], script: () => replies.shift() });
  await run.result();

  await reset(bench, run, (await pointsOf(bench, run))[0]);

  const [pause] = await pausesOf(run);
  expect([pause.kind, wire.runs.length]).toEqual(['unknown_outcome', 1]);
  await run.submit(pause.id, { retry: true });
  expect(await contentsOf(run)).toEqual([expect.stringContaining('did not run again'), 'wire ok']);
  expect(wire.runs).toHaveLength(2);
});
