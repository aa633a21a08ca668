import { randomUUID } from 'node:crypto';
import { describe, expect } from 'vitest';
import { connect } from '../../src/client/index.js';
import { obedient } from '../conversations/support.js';
import { eventually } from '../support/eventually.js';
import { calling, eventsOf, pausesOf, spyTool, test, testAgent } from '../support/harness.js';

const unknown = { code: 'unknown_run' };

async function withoutAttributes(bench) {
  const namespace = randomUUID();
  await bench.cli('operator', 'namespace', 'create', '-n', namespace);
  const settings = { ...bench.settings, namespace };
  await eventually(() => connect(settings).then((pawl) => pawl.list().finally(pawl.close))).toEqual({ runs: [] });
  const pawl = await connect(settings);
  bench.cleanups.push(pawl.close);
  return { pawl, namespace };
}

describe.concurrent.each(['with', 'without'])('%s search attributes', (kind) => {
  test('two tenants use one id, and neither reaches the other’s run', async ({ bench }) => {
    const { pawl, namespace } = kind === 'with' ? { pawl: bench.pawl } : await withoutAttributes(bench);
    const tenants = [];
    const pay = spyTool('pay', { approval: true, execute: (_, { tenant }) => tenants.push(tenant) });
    await bench.host(testAgent({ tools: [pay], script: obedient }), { namespace });
    const names = [`${randomUUID()}"é ~a`];
    names.push(names[0].toUpperCase());
    const [a, b] = names.map((name) => pawl.tenant(name));
    const runs = [
      await a.start('tester', { input: 'call pay', id: 'same', user: 'O"Neil\\' }),
      await b.session('tester', 'same').send('call pay'),
    ];
    const [[pause], [other]] = await Promise.all(runs.map((run) => pausesOf(run)));

    await eventually(async () => (await a.pending()).pauses).toEqual([
      {
        ...pause,
        runId: 'same',
        agent: 'tester',
        request: 'call pay',
        user: 'O"Neil\\',
        tenant: names[0],
        at: expect.any(String),
      },
    ]);
    await eventually(async () => (await b.list()).runs).toMatchObject([{ id: 'same', kind: 'conversation' }]);
    expect((await a.list({ user: 'O"Neil\\' })).runs).toHaveLength(1);
    expect((await a.list({ user: 'O' })).runs).toEqual([]);

    const { workflowId } = await runs[1].info();
    const foreign = a.get(workflowId);
    for (const attempt of [foreign.result, foreign.transcript, foreign.info, foreign.cancel, () => eventsOf(foreign)])
      await expect(attempt()).rejects.toMatchObject(unknown);
    await expect(foreign.approve(other.id)).rejects.toMatchObject(unknown);
    await expect(a.get('same').approve(other.id)).rejects.toMatchObject({ code: 'unknown_pause' });
    await expect(pawl.get('same').result()).rejects.toMatchObject(unknown);
    await expect(pawl.start('tester', { input: 'Hi.', id: workflowId })).rejects.toThrow(/"tenant~"/);
    await expect(pawl.start('tester', { input: 'Hi.', id: '..' })).rejects.toThrow('".."');
    expect(() => a.tenant(names[1])).toThrow(/another tenant/);

    // The client from connect() is the operator's, and reaches every tenant by workflow id.
    await pawl.get(workflowId).approve(other.id);
    await runs[1].result();
    expect(tenants).toEqual([names[1]]);
  });
});

test.concurrent('no name or id passes for a turn, so the operator reaches every tenant’s run', async ({ bench }) => {
  await bench.host(testAgent({ script: obedient }));
  const unique = randomUUID();
  for (const [name, id] of [
    ['turn', unique],
    [unique, 'turn~1'],
    [unique, 'turn'],
  ]) {
    await bench.pawl.tenant(name).session('tester', id).send(id, { id: 'm' });
    const workflowId = `tenant~${name}~${id}`;
    for (const each of [workflowId, `${workflowId}~turn~m`])
      expect((await bench.pawl.get(each).result()).text).toBe(id);
  }
  expect(() => bench.pawl.session('tester', 'tenant')).toThrow(/"id" must be/);
});

test.concurrent('starting another user’s id does not hand over their run', async ({ bench }) => {
  const start = (user) => bench.pawl.start('tester', { input: 'Hi.', id: bench.settings.taskQueue, user });
  await start('ann');

  await expect(start('bob')).rejects.toMatchObject({ code: 'wrong_user' });
  expect((await start('ann')).created).toBe(false);
});

test.concurrent.for(['', undefined, '\ud800', 'é'.repeat(30)])('the tenant %j is refused', (name, { bench }) => {
  expect(() => bench.pawl.tenant(name)).toThrow(/"name" must be/);
});

test.concurrent('pending() pages through exact arguments, small and large, in the model’s order', async ({ bench }) => {
  const inputs = [{ note: 'two  spaces\n' }, { note: 'x'.repeat(50_000) }, { n: 3 }];
  const script = [calling(...inputs.map((input) => ['pay', input])), 'Done.'];
  await bench.host(testAgent({ tools: [spyTool('pay', { approval: true })], script }));
  const pawl = bench.pawl.tenant(randomUUID());
  for (const id of 'abc') await pausesOf(await pawl.start('tester', { input: 'Go.', id }), 3);
  await eventually(async () => (await pawl.pending()).pauses).toHaveLength(9);

  const first = await pawl.pending({ limit: 2 });
  const rest = await pawl.pending({ limit: 2, after: first.next });
  expect([...first.pauses, ...rest.pauses].map(({ runId }) => runId).join('')).toBe('cccbbbaaa');
  expect(rest.pauses.map(({ input }) => input)).toEqual(inputs);
});
