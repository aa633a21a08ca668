import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Agent } from '../agents/agent.js';
import { withSubAgents } from '../agents/sub-agents.js';
import type { Pawl, Run, StartOptions } from '../client/index.js';
import type { AgentRef, ContextOf, NeededBy, OutputOf } from '../core/agent-ref.js';
import type { Pause } from '../core/pause.js';
import { PawlError } from '../errors/errors.js';
import { isObject } from '../json/values.js';
import type { Model } from '../models/model.js';
import { directoryStore } from '../storage/directory-store.js';
import { toolsIn } from '../tools/source.js';
import { taskQueuesOf } from '../tools/tool.js';
import type { PawlWorker, WorkerOptions } from '../worker/start-worker.js';

/** The options of `startWorker`. With an `address`, that server is used and none is started. */
export type TestEnvironmentOptions<Agents extends Agent<never> = Agent> = WorkerOptions<Agents> & {
  /** A model that takes the place of every agent's own model. */
  model?: Model;
};

export interface TestEnvironment {
  /** A client for the environment's server and task queue. */
  readonly pawl: Pawl;
  readonly address: string;
  /** Starts a run as `pawl.start` does, and gives a handle that a test can also wait on. */
  start<A extends string | AgentRef>(
    agent: A,
    options: StartOptions<ContextOf<A>> & NeededBy<A>,
  ): Promise<TestRun<OutputOf<A>>>;
  /** Replaces the workers with ones that have nothing in memory, as a deploy would. */
  restartWorker(): Promise<void>;
  /** Stops all that the environment started, and removes its files. */
  close(): Promise<void>;
}

export interface TestRun<Output = unknown> extends Run<Output> {
  /** Waits for a pause that this method has not given yet. It throws if the run ends first. */
  nextPause(): Promise<Pause>;
}

/** As in a deploy, new workers do not wait for old ones that still have a call to finish. */
const DRAIN_MS = 4_000;

/** Starts a real dev server, a store, workers and a client. Its runs have a task queue of their own. */
export async function testEnvironment<Agents extends Agent<never>>(
  options: TestEnvironmentOptions<Agents>,
): Promise<TestEnvironment> {
  if (!isObject(options) || !Array.isArray(options.agents)) {
    throw new PawlError('invalid_argument', 'testEnvironment takes { agents: [...] }, as startWorker does.');
  }
  // A test that only scripts a model or calls a tool need not load Temporal's native code.
  const [{ connect }, { startDevServer, startWorker }] = await Promise.all([
    import('../client/index.js'),
    import('../worker/index.js'),
  ]);
  const folder = await mkdtemp(join(tmpdir(), 'pawl-test-'));
  const cleanups: (() => Promise<unknown>)[] = [() => rm(folder, { recursive: true, force: true, maxRetries: 5 })];
  async function close(): Promise<void> {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  }

  async function startServer(): Promise<string> {
    const server = await startDevServer({ port: 0, dbFile: join(folder, 'temporal.db') });
    cleanups.push(server.shutdown);
    return server.address;
  }

  try {
    const settings = {
      address: options.address ?? (await startServer()),
      namespace: options.namespace ?? 'default',
      taskQueue: options.taskQueue ?? `test-${randomUUID()}`,
      store: options.store ?? directoryStore(join(folder, 'store')),
      encryptionKeys: options.encryptionKeys,
    };
    const { model, ...own } = options;
    // A test that fails while a tool hangs should end at once.
    const temporal = { shutdownGraceTime: 1, ...own.temporal };
    const agents = withSubAgents(own.agents).map((each) =>
      model ? { ...each, internals: { ...each.internals, model } } : each,
    );
    const workers: PawlWorker[] = [];
    const stopWorkers = (force: boolean): Promise<unknown> =>
      Promise.all(workers.map((worker) => worker.shutdown({ force })));
    async function startOn(taskQueue: string): Promise<void> {
      workers.push(await startWorker({ ...own, ...settings, agents, temporal, taskQueue } as WorkerOptions));
    }
    async function startWorkers(): Promise<void> {
      await startOn(settings.taskQueue);
      const others = agents.flatMap(({ internals }) => taskQueuesOf(toolsIn(internals.tools)));
      for (const taskQueue of new Set(others)) if (taskQueue !== settings.taskQueue) await startOn(taskQueue);
    }
    cleanups.push(() => stopWorkers(true));
    await startWorkers();
    const pawl = await connect(settings);
    cleanups.push(pawl.close);
    return {
      pawl,
      address: settings.address,
      start: async (agent, startOptions) => toTestRun(await pawl.start(agent, startOptions)),
      restartWorker: () =>
        Promise.race([stopWorkers(false), sleep(DRAIN_MS, undefined, { ref: false })]).then(startWorkers),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

function toTestRun<Output>(run: Run<Output>): TestRun<Output> {
  let after: string | undefined;
  async function nextPause(): Promise<Pause> {
    for await (const event of run.events({ after })) {
      after = event.cursor;
      if (event.type === 'paused') return event.pause;
    }
    const { status, error, text } = await run.result();
    throw new PawlError(
      'unknown_pause',
      `Run "${run.id}" did not pause. It ended as ${status}: ${error?.message ?? text}`,
    );
  }
  return { ...run, nextPause };
}
