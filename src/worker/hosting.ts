import { Runtime, type WorkerOptions as SdkWorkerOptions } from '@temporalio/worker';
import { Host } from '../activities/host.js';
import { createActivities } from '../activities/index.js';
import type { Agent } from '../agents/agent.js';
import { type Auth, anAuth } from '../auth/auth.js';
import { openBackend } from '../client/backend.js';
import { extendConverter } from '../client/converter.js';
import { type Settings, STORAGE_RULES, type StorageOptions } from '../client/settings.js';
import { describeToolFault } from '../core/events.js';
import { aHeartbeatTimeout } from '../core/retries.js';
import { isObject } from '../json/values.js';
import { anything, type Rule, required } from '../options/rules.js';
import { WORKFLOW_TYPE } from '../protocol/activities.js';
import { claimStore } from '../storage/claims.js';
import { addEncryption } from './encryption.js';
import { requireStoreChoice } from './require-store.js';

/** `Agents` is the union of the hosted agents' types. `deps` must satisfy all of them. */
export type HostingOptions<Agents extends Agent<never> = Agent> = StorageOptions & {
  /** Every worker on one task queue must host the same agents. */
  agents: readonly Agents[];
  /** What `createAuth` gave, for the tools that declare `auth`. */
  auth?: Auth;
  /** How long a silent worker is waited for, during a call to a tool that does not say. */
  heartbeatTimeoutMs?: number;
} & DepsOption<[Agents] extends [Agent<infer Deps>] ? Deps : never>;

/** The `deps` option, which is required if any hosted agent's tools declare a type for it. */
export type DepsOption<Deps> = unknown extends Deps ? { deps?: unknown } : { deps: Deps };

export const HOSTING_RULES: Record<keyof HostingOptions, Rule> = {
  ...STORAGE_RULES,
  agents: required({
    expected: 'a list of one or more agents, each made by agent()',
    accepts: (value) => Array.isArray(value) && value.length > 0 && value.every((item) => isObject(item?.internals)),
  }),
  deps: anything,
  auth: anAuth,
  heartbeatTimeoutMs: aHeartbeatTimeout,
};

/** What any worker with agents needs, unless it says otherwise. */
const SDK_DEFAULTS = {
  // Cancellation reaches an activity only in the answer to a heartbeat, which the SDK would hold back for 8 s.
  // Live text is sent every 200 ms, and would fall behind if the SDK's own gap were as long.
  maxHeartbeatThrottleInterval: '100 ms',
  // With the wind-down that follows, this fits the 30 s that Kubernetes allows by default.
  shutdownGraceTime: '20 s',
} satisfies Partial<SdkWorkerOptions>;

/** A call holds its slot while it waits on I/O. With 1,000 waiting, as many again are left for other runs' steps. */
const ACTIVITY_SLOTS = 2_000;

export function hostFor<Agents extends Agent<never>>(options: HostingOptions<Agents>): Host {
  const { agents, deps, auth, heartbeatTimeoutMs } = options;
  // The options' type has matched `deps` to the agents, so the host need not know it.
  const host = new Host(agents as readonly Agent<never>[] as readonly Agent[], deps, auth?.internals);
  return Object.assign(host, { heartbeatTimeoutMs });
}

/** Opens the host and its store, and adds its activities to a worker's options. Even if it throws, close the host. */
export async function addAgents(host: Host, given: Settings, options: SdkWorkerOptions): Promise<SdkWorkerOptions> {
  const settings = await requireStoreChoice(given, options.connection);
  for (const fault of await host.open(settings.taskQueue)) Runtime.instance().logger.warn(describeToolFault(fault));
  // A client goes first, because its failures tell a wrong address, namespace and key apart.
  const { namespaceId, store, keyring, close } = await openBackend(settings, { connection: options.connection });
  await close();
  if (store) await claimStore(store, settings.namespace, namespaceId);
  host.store = store;
  const dataConverter = extendConverter(options.dataConverter ?? {}, { ...settings, store }, WORKFLOW_TYPE);
  const whole = {
    ...SDK_DEFAULTS,
    ...options,
    // The SDK refuses a number of slots beside a tuner.
    ...(!options.tuner && {
      maxConcurrentActivityTaskExecutions: options.maxConcurrentActivityTaskExecutions ?? ACTIVITY_SLOTS,
    }),
    // With external storage, the SDK walks every completion, even if there is nowhere to put what it finds.
    dataConverter: { ...dataConverter, externalStorage: store && dataConverter.externalStorage },
    activities: { ...options.activities, ...createActivities(host) },
  };
  return keyring ? addEncryption(whole, keyring) : whole;
}
