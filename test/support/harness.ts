import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { on } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Client, Connection } from '@temporalio/client';
import { test as base, inject } from 'vitest';
import { z } from 'zod';
import { connect, type Run, type RunEvent } from '../../src/client/index.js';
import { agent, directoryStore, tool } from '../../src/index.js';
import { scriptedModel } from '../../src/testing/index.js';
import { startWorker } from '../../src/worker/index.js';
import { findTemporalCli } from '../../src/worker/temporal-cli.js';
import { eventually } from './eventually.js';
import { type ProviderOptions, type Respond, startProvider } from './providers/index.js';

export { logs } from './logs.js';

/** The SDK would open and close ten of each for every test. */
const FEW_POLLS = { maxConcurrentWorkflowTaskPolls: 4, maxConcurrentActivityTaskPolls: 3 };

async function openBench(address: string) {
  const settings = { address, taskQueue: `test-${randomUUID()}` };
  const pawl = await connect(settings);
  const temporal = new Client({
    connection: Connection.lazy({ address, channelArgs: { 'grpc.max_receive_message_length': -1 } }),
  });
  const cleanups: (() => unknown)[] = [() => pawl.close(), () => temporal.connection.close()];

  async function host(agents, options = {}) {
    // `debugMode` runs workflows in this thread, which saves half a second a worker. Those in other processes have their own.
    const temporalOptions = {
      debugMode: true,
      shutdownGraceTime: 1,
      maxCachedWorkflows: 50,
      ...FEW_POLLS,
      ...options.temporal,
    };
    const worker = await startWorker({ ...settings, agents: [agents].flat(), ...options, temporal: temporalOptions });
    cleanups.push(() => worker.shutdown({ force: true }));
    return worker;
  }

  return {
    settings,
    pawl,
    temporal,
    host,
    cleanups,
    /** Hosts an agent and starts a run on it. */
    async start(agentOptions, startOptions = {}) {
      await host(testAgent(agentOptions));
      return pawl.start('tester', { input: 'Go.', ...startOptions });
    },
    async provider(respond: Respond, options?: ProviderOptions) {
      const provider = await startProvider(respond, options);
      cleanups.push(() => provider.close());
      return provider;
    },
    async tempDir() {
      const dir = await mkdtemp(join(tmpdir(), 'pawl-test-'));
      // A process that is on its way out may still be writing there.
      cleanups.push(() => rm(dir, { recursive: true, force: true, maxRetries: 10 }));
      return dir;
    },
    /** Hosts an agent with a new store, and gives a client that has the store too. */
    async hostWithStore(agent, wrap = (store) => store) {
      const store = directoryStore(await this.tempDir());
      const worker = await host(agent, { store: wrap(store) });
      const stored = await connect({ ...settings, store });
      cleanups.push(stored.close);
      return { store, worker, pawl: stored };
    },
    /** A run's retained executions, oldest first. */
    async executions(run: Run) {
      const all = [];
      for (let runId = (await temporal.workflow.getHandle(run.id).describe()).runId; runId; ) {
        const handle = temporal.workflow.getHandle(run.id, runId);
        const history = await handle.fetchHistory();
        all.unshift({ handle, history, ...(await handle.describe()) });
        runId = history.events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
      }
      return all;
    },
    /** Does what retention does. */
    async deleteExecutions(executions) {
      for (const { workflowId, runId } of executions) {
        await temporal.workflowService.deleteWorkflowExecution({
          namespace: 'default',
          workflowExecution: { workflowId, runId },
        });
      }
      for (const { handle } of executions)
        await eventually(() => handle.describe().catch(({ name }) => name)).toBe('WorkflowNotFoundError');
    },
    /** Takes a workflow task and never answers, as a worker does that dies with it. */
    async loseTask(label = '') {
      const request = { namespace: 'default', taskQueue: { name: settings.taskQueue }, identity: `gone ${label}` };
      return temporal.withDeadline(Date.now() + 60_000, () => temporal.workflowService.pollWorkflowTaskQueue(request));
    },
    /** Runs Temporal's own CLI against the test server. */
    async cli(...args: string[]) {
      return (await promisify(execFile)(await findTemporalCli(), [...args, '--address', settings.address])).stdout;
    },
    history: (run: Run) => temporal.workflow.getHandle(run.id).fetchHistory(),
    describe: (run: Run) => temporal.workflow.getHandle(run.id).describe(),
    /** The activities that a run has scheduled, in order. */
    async activities(run: Run) {
      const { events } = await temporal.workflow.getHandle(run.id).fetchHistory();
      return (events ?? []).flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType?.name ?? []);
    },
    async details(run: Run): Promise<string> {
      return (await temporal.workflow.getHandle(run.id).query('__temporal_workflow_metadata')).currentDetails;
    },
  };
}

export type Bench = Awaited<ReturnType<typeof openBench>>;

function benchOn(server: 'address' | 'shortAddress') {
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's dependencies from this pattern.
  return async ({}, use) => {
    const bench = await openBench(inject(server));
    await use(bench);
    for (const cleanup of bench.cleanups.reverse()) await cleanup();
  };
}

/**
 * `bench` is a client and a task queue on the shared dev server, and `short` is the same on the server where runs
 * roll over every few steps. All that either starts is stopped after the test.
 */
export const test = base.extend<{ bench: Bench; short: Bench }>({
  bench: benchOn('address'),
  short: benchOn('shortAddress'),
});

/** `script` is for a scripted model. */
export function testAgent({ script, ...options }) {
  return agent({ name: 'tester', ...(script && { model: scriptedModel(script) }), ...options });
}

/** A tool that takes any arguments, and keeps those of each attempt in `runs`. */
export function spyTool(name: string, { execute = () => `${name} ok`, ...options } = {}) {
  const runs = [];
  const spy = tool({
    name,
    description: `The ${name} tool.`,
    input: z.looseObject({}),
    ...options,
    execute(input, ctx) {
      runs.push(input);
      return execute(input, ctx);
    },
  });
  return Object.assign(spy, { runs });
}

/** A reply that makes these calls, each a name or a name with arguments. */
export function calling(...calls: (string | [string, object])[]) {
  return {
    calls: calls.map((call) =>
      typeof call === 'string' ? { name: call, input: {} } : { name: call[0], input: call[1] },
    ),
  };
}

export async function eventsOf(run: Run, options?): Promise<RunEvent[]> {
  const events = [];
  for await (const event of run.events(options)) events.push(event);
  return events;
}

export async function resultsOf(run: Run) {
  return (await run.transcript()).filter((message) => message.role === 'tool');
}

/** Waits for the run to end, and gives the text of each result. */
export async function contentsOf(run: Run): Promise<string[]> {
  await run.result();
  return (await resultsOf(run)).map(({ content }) => content);
}

/** Waits until exactly this many pauses are open. */
export async function pausesOf(run: Run, count = 1) {
  await eventually(async () => (await run.pending()).length).toBe(count);
  return run.pending();
}

/** A promise that the test resolves. */
export function gate() {
  let open: (value?: unknown) => void;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(opened, { open });
}

/** Rejects when the tool's signal aborts, as `fetch` does. */
export function untilAborted(_input, { signal }): Promise<never> {
  return new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
}

/** The first process warning with this code about a run. */
export async function warningAbout(run: Run, code: string) {
  for await (const [warning] of on(process, 'warning'))
    if (warning.message.includes(run.id) && warning.code === code) return warning;
}
