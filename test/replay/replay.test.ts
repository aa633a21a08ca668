import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { gunzipSync, gzipSync } from 'node:zlib';
import { historyFromJSON, historyToJSON } from '@temporalio/common/proto-utils';
import proto from '@temporalio/proto';
import { Worker } from '@temporalio/worker';
import { describe, expect } from 'vitest';
import { HistorySource } from '../../src/history/source.js';
import { Timeline } from '../../src/history/timeline.js';
import { BUNDLE_PATH } from '../../src/worker/bundle.js';
import { eventually } from '../support/eventually.js';
import { eventsOf, test } from '../support/harness.js';
import { SCENARIOS } from './scenarios.js';

const { History } = proto.temporal.api.history.v1;
const FOLDER = 'test/fixtures/histories';

// A recording is made only where there is none, so one that users' runs depend on is never replaced by accident.
const unrecorded = Object.keys(SCENARIOS).filter((name) => !existsSync(`${FOLDER}/${name}.json.gz`));

describe.runIf(process.env.PAWL_RECORD && unrecorded.length > 0)('recording', () => {
  test.for(unrecorded)('%s', async (name, { bench, short }) => {
    const { run, on = bench } = await SCENARIOS[name]({ bench, short });
    const events = (await eventsOf(run)).filter(({ type }) => !type.startsWith('text_'));
    await eventually(async () => (await on.describe(run)).closeTime).toBeDefined();
    const histories = (await on.executions(run)).map(({ history }) => JSON.parse(historyToJSON(history)));
    const text = JSON.stringify({ workflowId: run.id, events, histories }, (key, value) =>
      key === 'stackTrace' ? undefined : value,
    );
    writeFileSync(`${FOLDER}/${name}.json.gz`, gzipSync(text.replaceAll(`@${hostname()}`, '@host')));
  });
});

const recordings = () =>
  readdirSync(FOLDER).map((file) => ({
    file,
    ...JSON.parse(gunzipSync(readFileSync(`${FOLDER}/${file}`)).toString()),
  }));

test('every kind of run is recorded, and replays on today’s workflow', async () => {
  const histories = recordings().flatMap(({ workflowId, histories }) =>
    histories.map((history) => ({ workflowId, history })),
  );
  const errors = [];
  for await (const { error } of Worker.runReplayHistories({ workflowBundle: { codePath: BUNDLE_PATH } }, histories))
    errors.push(error);

  expect(recordings().map(({ file }) => file)).toEqual(
    expect.arrayContaining(Object.keys(SCENARIOS).map((name) => `${name}.json.gz`)),
  );
  expect(errors).toEqual(histories.map(() => undefined));
});

test('every recording reads as the events that it did when it was made', async ({ bench }) => {
  for (const { workflowId, histories, events } of recordings()) {
    const read = [];
    for (const history of histories) {
      const source = new HistorySource({ client: bench.temporal }, { workflowId }, new AbortController().signal);
      source.forward = () => History.decode(History.encode(historyFromJSON(history)).finish()).events;
      read.push(...(await Timeline.read(source)).events);
    }
    expect(read).toEqual(events);
  }
});
