import { getHeapStatistics } from 'node:v8';
import { NativeConnection, Runtime, type WorkerOptions as SdkWorkerOptions, Worker } from '@temporalio/worker';
import { Host } from '../activities/host.js';
import { createActivities } from '../activities/index.js';
import type { Agent } from '../agents/agent.js';
import { type Auth, anAuth } from '../auth/auth.js';
import { connectionFault, openBackend } from '../client/connection.js';
import { resolveSettings, type Settings, TEMPORAL_RULES, type TemporalOptions } from '../client/settings.js';
import { describeToolFault } from '../core/events.js';
import { isObject } from '../core/json.js';
import { anObject, anything, checkOptions, type Rule, required } from '../core/options.js';
import { claimStore } from '../storage/claims.js';
import { externalStorage } from '../storage/payloads.js';
import type { Store } from '../storage/store.js';
import { BUNDLE_PATH } from './bundle.js';

/** `Agents` is the union of the hosted agents' types. `deps` must satisfy all of them. */
export type WorkerOptions<Agents extends Agent<never> = Agent> = TemporalOptions & {
  /** Every worker on one task queue must host the same agents. */
  agents: readonly Agents[];
  /** From `createAuth`, for the tools that declare `auth`. */
  auth?: Auth;
  /** Passed to the SDK's `Worker.create`, over Pawl's defaults. */
  temporal?: Omit<SdkWorkerOptions, 'taskQueue' | 'namespace' | 'workflowBundle' | 'workflowsPath'>;
} & DepsOption<[Agents] extends [Agent<infer Deps>] ? Deps : never>;

type DepsOption<Deps> = unknown extends Deps ? { deps?: unknown } : { deps: Deps };

export interface PawlWorker {
  /** Stops polling, gives running calls 20 seconds, then interrupts them so that another worker tries them again. */
  shutdown(): Promise<void>;
  /** Settles once the worker has stopped: by `shutdown()`, by SIGINT or SIGTERM, or with a fatal error. */
  readonly stopped: Promise<void>;
}

const WORKER_RULES: Record<keyof WorkerOptions, Rule> = {
  ...TEMPORAL_RULES,
  agents: required({
    expected: 'a list of one or more agents, each made by agent()',
    accepts: (value) => Array.isArray(value) && value.length > 0 && value.every((item) => isObject(item?.internals)),
  }),
  deps: anything,
  auth: anAuth,
  temporal: anObject,
};

const SDK_DEFAULTS = {
  // Cancellation reaches an activity only in the answer to a heartbeat, which the SDK would hold back for 8 s.
  // Live text is sent every 200 ms, and would fall behind if the SDK's own gap were as long.
  maxHeartbeatThrottleInterval: '100 ms',
  // This is how long a run waits for the worker that has it cached, before it moves to another.
  stickyQueueScheduleToStartTimeout: '2 s',
  // The SDK's three would send the rest of a reply's calls the slow way round, through the task queue.
  maxEagerActivityReservationsPerWorkflowTask: 8,
  // A run that waits for days stays cached, at 400 KB. The SDK would fill the heap with them before it let one go.
  maxCachedWorkflows: Math.min(1_000, Math.ceil(getHeapStatistics().heap_size_limit / 2_000_000)),
  // With the wind-down that follows, this fits the 30 s that Kubernetes allows by default.
  shutdownGraceTime: '20 s',
} satisfies Partial<SdkWorkerOptions>;

/** Hosts agents. It resolves once the worker is polling, and throws if an agent or the connection is unusable. */
export async function startWorker<Agents extends Agent<never>>(options: WorkerOptions<Agents>): Promise<PawlWorker> {
  checkOptions('startWorker', options, WORKER_RULES, 'invalid_definition');
  // The options' type has matched `deps` to the agents, so the host need not know it.
  const host = new Host(
    options.agents as readonly Agent<never>[] as readonly Agent[],
    options.deps,
    options.auth?.internals,
  );
  const settings = resolveSettings(options);
  let ownConnection: NativeConnection | undefined;
  const release = (): Promise<unknown> => Promise.all([host.close(), ownConnection?.close()]);
  let worker: Worker;
  try {
    for (const fault of await host.open(settings.taskQueue)) Runtime.instance().logger.warn(describeToolFault(fault));
    host.store = await findStore(settings, options.temporal?.connection);
    ownConnection = options.temporal?.connection ? undefined : await openConnection(settings);
    worker = await Worker.create({
      ...SDK_DEFAULTS,
      ...options.temporal,
      connection: options.temporal?.connection ?? ownConnection,
      namespace: settings.namespace,
      taskQueue: settings.taskQueue,
      // With external storage, the SDK walks every completion, even if there is nowhere to put what it finds.
      dataConverter: { ...options.temporal?.dataConverter, externalStorage: host.store && externalStorage(host.store) },
      workflowBundle: { codePath: BUNDLE_PATH },
      activities: { ...options.temporal?.activities, ...createActivities(host) },
    });
  } catch (error) {
    await release();
    throw error;
  }
  const stopped = worker.run().finally(release);
  return {
    stopped,
    shutdown() {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      return stopped;
    },
  };
}

/** A client's connection goes first, because its failures tell a wrong address, namespace and key apart. */
async function findStore(settings: Settings, given?: NativeConnection): Promise<Store | undefined> {
  const { client, namespaceId, store } = await openBackend(settings, given);
  if (!given) await client.connection.close();
  if (store) await claimStore(store, settings.namespace, namespaceId);
  return store;
}

function openConnection(settings: Settings): Promise<NativeConnection> {
  const { address, apiKey, tls } = settings;
  return NativeConnection.connect({ address, apiKey, tls }).catch((error: unknown) => {
    throw connectionFault(settings, error);
  });
}
