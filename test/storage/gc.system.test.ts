import { randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Worker } from '@temporalio/worker';
import { expect } from 'vitest';
import { openBackend } from '../../src/client/backend.js';
import { collectGarbage } from '../../src/client/garbage.js';
import { dataConverter } from '../../src/client/index.js';
import { resolveSettings } from '../../src/client/settings.js';
import { directoryStore } from '../../src/index.js';
import { PawlPlugin } from '../../src/worker/index.js';
import { pageOf, pagesScript } from '../length/counting.js';
import { eventually } from '../support/eventually.js';
import { calling, gate, pausesOf, spyTool, test, testAgent } from '../support/harness.js';
import { launch } from '../support/processes.js';
import { filesOf } from './support.js';

const LARGE = 'x'.repeat(300_000);

async function gc(bench, store) {
  const backend = await openBackend(resolveSettings({ ...bench.settings, store }));
  await collectGarbage(backend, { minAgeMs: 0, dryRun: false, force: false }).finally(backend.close);
}

async function payloadsOf(store, id) {
  let count = 0;
  for await (const _ of store.list(['runs', 'default', id, 'payloads'])) count++;
  return count;
}

test.concurrent('pawl gc keeps what your workflow has of a deleted child, until it is deleted too', async ({
  short,
}) => {
  const { address, taskQueue } = short.settings;
  const store = directoryStore(await short.tempDir());
  // Only a child that has rolled over keeps its result under its own id.
  const agent = testAgent({ tools: [spyTool('it')], script: ({ step }) => (step < 7 ? calling('it') : LARGE) });
  const connection = await NativeConnection.connect({ address });
  short.cleanups.push(() => connection.close());
  const workflowsPath = resolve('test/composition/workflows.ts');
  const workflowBundle = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('WARN') });
  async function withNewWorker(work) {
    const plugins = [new PawlPlugin({ agents: [agent], store })];
    const own = { maxCachedWorkflows: 20, stickyQueueScheduleToStartTimeout: '1 s' };
    return (await Worker.create({ connection, taskQueue, workflowBundle, plugins, ...own })).runUntil(work);
  }
  const child = { id: randomUUID() };
  const args = ['tester', { input: LARGE, id: child.id }];
  const parent = await short.temporal.workflow.start('lingering', { taskQueue, workflowId: randomUUID(), args });
  const hasResult = async () =>
    (await parent.fetchHistory()).events.some((event) => event.childWorkflowExecutionCompletedEventAttributes);
  await withNewWorker(() => eventually(hasResult).toBe(true));

  await short.deleteExecutions(await short.executions(child));
  await gc(short, store);

  expect(await payloadsOf(store, child.id)).toBe(2);
  await parent.signal('release');
  expect(await withNewWorker(() => parent.result())).toBe(LARGE.length);
  await gc(short, store);
  expect(await payloadsOf(store, child.id)).toBe(2);
  await short.deleteExecutions(await short.executions({ id: parent.workflowId }));
  await gc(short, store);
  expect(await payloadsOf(store, child.id)).toBe(0);
});

test.concurrent('pawl gc keeps the input of a deleted sub-agent for its parent', async ({ short }) => {
  const helper = testAgent({ name: 'helper', script: ['Helped.'] });
  const delegating = { calls: [{ name: 'helper', input: { input: LARGE } }, ...calling('pay').calls] };
  const tools = [helper.asTool({ description: 'Helps.' }), spyTool('pay', { approval: true })];
  const { pawl, store } = await short.hostWithStore(testAgent({ tools, script: [delegating, 'Done.'] }));
  const run = await pawl.start('tester', { input: 'Go.' });
  const [pause] = await pausesOf(run);
  const findChild = async () =>
    (await short.history(run)).events.find((event) => event.childWorkflowExecutionCompletedEventAttributes)
      ?.childWorkflowExecutionCompletedEventAttributes.workflowExecution.workflowId;
  await eventually(findChild).toBeDefined();
  const id = await findChild();

  await short.deleteExecutions(await short.executions({ id }));
  await gc(short, store);

  expect(await payloadsOf(store, id)).toBe(1);
  const client = new Client({ connection: short.temporal.connection, dataConverter: dataConverter({ store }) });
  await expect(client.workflow.getHandle(run.id).fetchHistory()).resolves.toHaveProperty('events');
  await run.approve(pause.id);
  expect((await run.result()).text).toBe('Done.');
});

test.concurrent('pawl gc removes what no retained execution refers to, and nothing else', async ({ short, bench }) => {
  const read = spyTool('read', {
    execute: (input) => pageOf(input.n === 1 ? 200_000 : 20)(input),
    approval: ({ n }) => n === 9,
  });
  const agent = testAgent({ tools: [read], script: pagesScript(9) });
  const { pawl, store, worker } = await short.hostWithStore(agent);
  const input = 'x'.repeat(300_000);
  const [kept, gone] = [
    await pawl.start(agent, { input }),
    await pawl.start(agent, { input, id: `"Odd" \\ id/${short.settings.taskQueue}` }),
  ];
  const [[pause]] = await Promise.all([pausesOf(kept), pausesOf(gone)]);
  const transcript = await kept.transcript();
  const cwd = await short.tempDir();
  async function gc(address, ...flags) {
    const env = { TEMPORAL_ADDRESS: address, PAWL_STORE: store.location };
    return (await launch(process.execPath, [resolve('dist/cli/main.js'), 'gc', ...flags], { cwd, env }).exited).output;
  }
  const now = [short.settings.address, '--min-age-hours', '0'];

  expect(await gc(...now)).toMatch(/^Removed 0 entries/);
  expect(await gc(short.settings.address, '--min-age-hours', '')).toContain('--min-age-hours');
  await worker.shutdown();
  await short.deleteExecutions([...(await short.executions(gone)), ...(await short.executions(kept)).slice(0, -1)]);
  expect(await gc(short.settings.address)).toMatch(/^Removed 0 entries/);
  expect(await gc(bench.settings.address, '--min-age-hours', '0')).toContain('on another Temporal server');
  const [, count] = /^Would remove (\d+) entries/.exec(await gc(...now, '--dry-run'));
  expect(await gc(...now)).toContain(`Removed ${count} entries`);

  expect(readdirSync(join(store.location, 'runs/default'))).toEqual([kept.id]);
  expect(readdirSync(join(store.location, 'runs/default', kept.id)).sort()).toEqual(['archives', 'results', 'windows']);
  expect(filesOf(store, kept, 'windows')).toHaveLength(1);
  expect(JSON.stringify(await kept.transcript()) === JSON.stringify(transcript)).toBe(true);
  await short.host(agent, { store });
  await kept.approve(pause.id);
  expect((await kept.result()).text).toBe('All read.');
});

test.concurrent('pawl gc keeps the window of a run that stopped in the middle of a rollover', async ({ short }) => {
  const storing = gate();
  const slow = (store) => ({
    ...store,
    async put(key, bytes) {
      if (key.includes('windows')) await Promise.all([storing.open(), sleep(1500)]);
      return store.put(key, bytes);
    },
  });
  const agent = testAgent({ tools: [spyTool('read', { execute: pageOf(20) })], script: pagesScript(5) });
  const store = directoryStore(await short.tempDir());
  const worker = await short.host(agent, { store: slow(store), temporal: { shutdownGraceTime: '20 s' } });
  const run = await short.pawl.start(agent, { input: 'Go.' });
  await storing;
  await worker.shutdown();
  const collect = (from) =>
    collectGarbage(
      { client: short.temporal, namespaceId: '', store: from },
      { minAgeMs: 0, dryRun: false, force: true },
    );

  await expect(collect(directoryStore(join(store.location, 'typo')))).rejects.toThrow('No worker of the namespace');
  expect([await short.executions(run), await collect(store)]).toMatchObject([[{}], { removed: 0, kept: 2 }]);
  await short.host(agent, { store });
  expect((await run.result()).status).toBe('completed');
});
