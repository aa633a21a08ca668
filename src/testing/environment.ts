import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Agent } from '../agents/agent.js';
import type { Pawl, Run, StartOptions } from '../client/index.js';
import { PawlError } from '../core/errors.js';
import type { Pause } from '../core/pause.js';
import type { AgentRef } from '../core/start.js';
import { directoryStore } from '../storage/directory-store.js';
import type { WorkerOptions } from '../worker/start-worker.js';

/** The options of `startWorker`. With an `address`, that server is used and none is started. */
export type TestEnvironmentOptions<Agents extends Agent<never> = Agent> = WorkerOptions<Agents>;

export interface TestEnvironment {
  /** A client for the environment's server and task queue. */
  readonly pawl: Pawl;
  readonly address: string;
  /** As `pawl.start`, for a run that a test can also wait on. */
  start<Context = unknown>(
    agent: string | AgentRef<Context>,
    options: StartOptions<NoInfer<Context>>,
  ): Promise<TestRun>;
  /** Replaces the worker with one that has nothing in memory, as a deploy would. */
  restartWorker(): Promise<void>;
  /** Stops all that the environment started, and removes its files. */
  close(): Promise<void>;
}

export interface TestRun extends Run {
  /** Waits for a pause that this method has not given yet. It throws if the run ends first. */
  nextPause(): Promise<Pause>;
}

/** Starts a real dev server, a store, a worker and a client, which share nothing with any other environment. */
export async function testEnvironment<Agents extends Agent<never>>(
  options: TestEnvironmentOptions<Agents>,
): Promise<TestEnvironment> {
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
      address: options?.address ?? (await startServer()),
      namespace: options?.namespace ?? 'default',
      taskQueue: options?.taskQueue ?? `test-${randomUUID()}`,
      store: options?.store ?? directoryStore(join(folder, 'store')),
    };
    // A test that fails while a tool hangs should end at once.
    const workerOptions = { ...options, ...settings, temporal: { shutdownGraceTime: 1, ...options?.temporal } };
    let worker = await startWorker<Agents>(workerOptions);
    cleanups.push(() => worker.shutdown());
    const pawl = await connect(settings);
    cleanups.push(pawl.close);
    return {
      pawl,
      address: settings.address,
      start: async (agent, startOptions) => toTestRun(await pawl.start(agent, startOptions)),
      async restartWorker(): Promise<void> {
        await worker.shutdown();
        worker = await startWorker<Agents>(workerOptions);
      },
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

function toTestRun(run: Run): TestRun {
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
