import { expect } from 'vitest';
import { commandLine } from '../programs/command-line.js';
import { openApi, refusal, runPath, unique } from '../server/support.js';
import { eventually } from '../support/eventually.js';
import { calling, pausesOf, spyTool, test, testAgent } from '../support/harness.js';
import { provider } from './support.js';

const keys = [
  { key: 'caller-key-0123456789abcdef', role: 'caller', user: 'ann' },
  { key: 'other-key-0123456789abcdefg', role: 'caller', user: 'bob' },
  { key: 'approver-key-0123456789abcd', role: 'approver' },
];

test.concurrent('over HTTP, a run’s own caller resumes it, and an approver retries its unknown outcome', async ({
  bench,
}) => {
  const wire = spyTool('wire', {
    atMostOnce: true,
    execute: (_, { attempt }) => (attempt > 1 ? 'wired' : Promise.reject(new Error('reset'))),
  });
  const api = await openApi(
    bench,
    { model: provider([calling('wire'), 'Done.']).model, tools: [wire] },
    { apiKeys: keys },
  );
  const [caller, other, approver] = keys.map(({ key }) => api.as(key));
  const id = await caller.start();
  await caller.once(id, 'waiting');
  expect(await caller.post(runPath(id, '/resume'))).toMatchObject(refusal(409, 'not_resumable'));
  await caller.post(runPath(id, '/cancel'));
  expect((await caller.once(id, 'cancelled')).result.unknownOutcomes).toMatchObject([{ tool: 'wire' }]);

  expect(await other.post(runPath(id, '/resume'))).toMatchObject(refusal(404, 'unknown_run'));
  expect(await approver.post(runPath(id, '/resume'))).toMatchObject(refusal(403, 'forbidden'));
  expect(await caller.post(runPath(id, '/resume'), { limits: { steps: 0 } })).toMatchObject(
    refusal(400, 'invalid_argument'),
  );
  expect((await caller.post(runPath(id, '/resume'), { limits: { steps: 5 } })).status).toBe(202);

  const submit = runPath(id, `/pauses/${(await caller.once(id, 'waiting')).pending[0].id}/submit`);
  expect(await caller.post(submit, { retry: true })).toMatchObject(refusal(403, 'forbidden'));
  expect((await approver.post(submit, { retry: true })).body.outcome).toBe('accepted');
  expect([(await caller.once(id, 'completed')).result.text, wire.runs.length]).toEqual(['Done.', 2]);
});

test.concurrent('pawl resume takes an id, or all that have lately failed but were not terminated', async ({
  bench,
}) => {
  const [llm, name] = [provider([calling('pay'), 'Done.']), unique('agent')];
  llm.downAt = 1;
  const pay = spyTool('pay', { approval: (_, { user }) => user === 'waits' });
  await bench.host(testAgent({ name, model: llm.model, tools: [pay] }));
  const cli = await commandLine(bench);
  const start = (options?) => bench.pawl.start(name, { input: 'Go.', ...options });
  const early = await start();
  await early.result();
  const since = new Date().toJSON();
  const [late, turn, stopped] = [
    await start(),
    await bench.pawl.session(name, name).send('Go.'),
    await start({ user: 'waits' }),
  ];
  await pausesOf(stopped);
  await bench.temporal.workflow.getHandle(stopped.id).terminate();
  await eventually(async () =>
    (await bench.pawl.list({ agent: name })).runs.filter(({ failure }) => failure),
  ).toHaveLength(4);
  llm.downAt = undefined;
  const bulk = async (...flags) => {
    const { json } = await cli.json('resume', '--failed', '--agent', name, ...flags);
    return Object.fromEntries(json.runs.map(({ id, outcome }) => [id, outcome]));
  };

  expect(Object.keys(await bulk('--since', '2h', '--dry-run'))).toHaveLength(4);
  expect(await bulk('--since', since)).toEqual({ [late.id]: 'resumed', [name]: 'resumed', [stopped.id]: 'skipped' });
  expect(await cli.pawl('resume', early.id)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('show --follow'),
  });

  for (const run of [early, late, turn]) expect((await run.result()).status).toBe('completed');
  expect(pay.runs).toHaveLength(3);
  expect((await cli.pawl('show', late.id)).stdout).toMatch(
    /20 tokens in[\s\S]*failed[\s\S]*Resumed[\s\S]*completed: 2 steps/,
  );
  expect(await cli.pawl('resume', late.id)).toMatchObject({
    code: 1,
    output: expect.stringContaining('nothing left to do'),
  });
  expect([
    (await cli.pawl('resume', '--failed')).code,
    (await cli.pawl('resume', '--failed', '--since', 'soon')).code,
  ]).toEqual([2, 2]);
});
