import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import type { Script, TestEnvironment } from 'pawl/testing';
import { loadPawl, loadTesting } from '../built.js';
import { count, digits, duration, type Line, MB, megabytes } from '../report/table.js';
import { timeInNode } from '../rig/evaluate.js';
import { executionBytes } from '../rig/history.js';
import { install } from '../rig/install.js';
import { interleave, median } from '../rig/measure.js';
import { type Rig, withRig } from '../rig/rig.js';
import type { Row } from './row.js';

const FOLDER = new URL('../github/', import.meta.url);
const SPEC = fileURLToPath(new URL('node_modules/@octokit/openapi/generated/api.github.com.json', FOLDER));
const ISSUE = { owner: 'acme', repo: 'shop', issue_number: 1 };
const TRIAGE = [
  { calls: [{ name: 'search_tools', input: { query: 'comment on an issue' } }] },
  { calls: [{ name: 'call_tool', input: { name: 'issues/get', input: ISSUE } }] },
  {
    calls: [{ name: 'call_tool', input: { name: 'issues/create-comment', input: { ...ISSUE, body: { body: 'Hi' } } } }],
  },
  'Done.',
];
/** Searches once for its input. */
const SEARCH: Script = ({ step, messages: [first] }) =>
  step === 1 && first?.role === 'user' ? { calls: [{ name: 'search_tools', input: { query: first.content } }] } : '';

/** GitHub's REST description as a connector. */
export const github: Row = async ({ rounds }) => {
  install('github');
  const loading = await measureLoading(rounds);
  return withRig({}, async (rig) => {
    const environment = await host(rig);
    const history = await measureHistory(rig, environment);
    const searches = [await measureSearch(environment, 'judged', 45), await measureSearch(environment, 'practice')];
    return { lines: [...loading, history, ...searches] };
  });
};

async function measureLoading(rounds: number): Promise<Line[]> {
  const spec = JSON.stringify(SPEC);
  const programs = {
    pawl: [
      `assert((await openApiTools({ spec: ${spec} }).connectors[0].operations()).length > 1200)`,
      "import assert from 'node:assert'; import { openApiTools } from 'pawl'",
    ],
    floor: ['JSON.parse(text)', `import fs from 'node:fs'; const text = fs.readFileSync(${spec}, 'utf8')`],
  };
  const trials = await interleave(programs, rounds, ([code = '', setUp]) => timeInNode(code, setUp));
  const [pawl, floor] = [median(trials.pawl.map(({ ms }) => ms)), median(trials.floor.map(({ ms }) => ms))];
  const peakBytes = Math.max(...trials.pawl.map((trial) => trial.peakBytes));
  return [
    {
      workload: 'GitHub’s API, from the file to its tools',
      pawl: duration(pawl),
      floor: `\`JSON.parse\` ${duration(floor)}`,
      target: { text: '≤ 3× + 1 s', isMet: pawl <= 3 * floor + 1_000 },
    },
    {
      workload: 'GitHub’s API, peak memory in loading',
      pawl: megabytes(peakBytes),
      target: { text: '< 300 MB', isMet: peakBytes < 300 * MB },
    },
  ];
}

async function host(rig: Rig): Promise<TestEnvironment> {
  const api = createServer((_, response) => response.setHeader('content-type', 'application/json').end('{"id":1}'));
  await once(api.listen(0, '127.0.0.1'), 'listening');
  rig.defer(async () => api.close());
  const [{ agent, openApiTools }, { scriptedModel, testEnvironment }] = await Promise.all([loadPawl(), loadTesting()]);
  const tools = [openApiTools({ spec: SPEC, baseUrl: `http://127.0.0.1:${(api.address() as AddressInfo).port}` })];
  const agents = [
    agent({ name: 'triage', tools, model: scriptedModel(TRIAGE) }),
    agent({ name: 'search', tools, model: scriptedModel(SEARCH) }),
  ];
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const environment = await testEnvironment({ address: rig.address, agents });
  rig.defer(environment.close);
  return environment;
}

async function measureHistory(rig: Rig, { pawl }: TestEnvironment): Promise<Line> {
  const run = await pawl.start('triage', { input: 'Greet whoever opened the first issue.' });
  const { status, summary } = await run.result();
  assert.deepEqual([status, summary.toolErrors, Object.keys(summary.toolCalls).length], ['completed', {}, 3]);
  const [bytes = 0] = await executionBytes(rig.client, run.id);
  return {
    workload: 'GitHub’s API, history of a search and two calls',
    pawl: `${digits(bytes / 1_000)} KB`,
    target: { text: '< 100 KB', isMet: bytes < 100_000 },
  };
}

/** The ranking was tuned on `practice`. `judged` was written first, and must never be tuned on. */
async function measureSearch({ pawl }: TestEnvironment, set: string, wanted?: number): Promise<Line> {
  const cases: { request: string; operation: string }[] = JSON.parse(
    await readFile(new URL(`${set}.json`, FOLDER), 'utf8'),
  );
  let hits = 0;
  for (const { request, operation } of cases) {
    const run = await pawl.start('search', { input: request });
    await run.result();
    const answer = (await run.transcript()).find((message) => message.role === 'tool') ?? assert.fail('No search.');
    if (JSON.parse(answer.content).tools.some(({ name }: { name: string }) => name === operation)) hits++;
  }
  return {
    workload: `GitHub’s API, ${set} requests with the right operation in the top five`,
    pawl: `${hits} of ${count(cases.length)}`,
    ...(wanted && { target: { text: `≥ ${wanted}`, isMet: hits >= wanted } }),
  };
}
