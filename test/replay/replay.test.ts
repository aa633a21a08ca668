import { historyToJSON } from '@temporalio/common/proto-utils';
import { Worker } from '@temporalio/worker';
import { describe, expect } from 'vitest';
import { Timeline } from '../../src/history/timeline.js';
import { BUNDLE_PATH } from '../../src/worker/bundle.js';
import { eventually } from '../support/eventually.js';
import { eventsOf, test } from '../support/harness.js';
import { recordingsIn, sourceOf } from './recordings.js';
import { SCENARIOS } from './scenarios.js';

const { toRecord, save, all: recordings } = recordingsIn('histories');
const unrecorded = toRecord(Object.keys(SCENARIOS));

describe.runIf(unrecorded.length > 0)('recording', () => {
  test.for(unrecorded)('%s', async (name, { bench, short }) => {
    const { run, on = bench } = await SCENARIOS[name]({ bench, short });
    const events = (await eventsOf(run)).filter(({ type }) => !type.startsWith('text_'));
    await eventually(async () => (await on.describe(run)).closeTime).toBeDefined();
    const histories = (await on.executions(run)).map(({ history }) => JSON.parse(historyToJSON(history)));
    save(name, { workflowId: run.id, events, histories });
  });
});

test('every kind of run is recorded, and replays on today’s workflow', async () => {
  const histories = recordings().flatMap(({ workflowId, histories }) =>
    histories.map((history) => ({ workflowId, history })),
  );
  const errors = [];
  for await (const { error } of Worker.runReplayHistories({ workflowBundle: { codePath: BUNDLE_PATH } }, histories))
    errors.push(error);

  expect(recordings().map(({ name }) => name)).toEqual(expect.arrayContaining(Object.keys(SCENARIOS)));
  expect(errors).toEqual(histories.map(() => undefined));
});

test('every recording reads as the events that it did when it was made', async ({ bench }) => {
  for (const { workflowId, histories, events } of recordings()) {
    const read = [];
    for (const history of histories)
      read.push(...(await Timeline.read(sourceOf({ client: bench.temporal }, workflowId, history))).events);
    expect(read).toEqual(events);
  }
});
