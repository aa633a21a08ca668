import type { ReplayWorkerOptions, Worker, WorkerOptions, WorkerPlugin } from '@temporalio/worker';
import type { Host } from '../activities/host.js';
import type { Agent } from '../agents/agent.js';
import { extendConverter, storageOf } from '../client/converter.js';
import { resolveSettings, resolveStorage, type StorageOptions } from '../client/settings.js';
import { PawlError } from '../errors/errors.js';
import { checkOptions } from '../options/rules.js';
import { addAgents, HOSTING_RULES, type HostingOptions, hostFor } from './hosting.js';

/** Where the SDK connects a worker that is given no connection. */
const SDK_ADDRESS = 'localhost:7233';

/** Hosts agents in a worker of your own, whose workflows must include `export { pawlAgent } from 'pawl/workflow'`. */
export class PawlPlugin<Agents extends Agent<never> = Agent> implements WorkerPlugin {
  readonly name = 'pawl';
  readonly #host: Host;
  readonly #storage: StorageOptions;
  #isOpen = false;

  constructor(options: HostingOptions<Agents>) {
    checkOptions('PawlPlugin', options, HOSTING_RULES, 'invalid_definition');
    this.#host = hostFor(options);
    this.#storage = { store: options.store, encryptionKeys: options.encryptionKeys };
  }

  async configureWorker(options: WorkerOptions): Promise<WorkerOptions> {
    if (this.#isOpen)
      throw new PawlError('invalid_definition', 'A PawlPlugin serves one worker at a time. Make one for each.');
    const { connection, namespace = 'default', taskQueue } = options;
    const place = { address: connection ? undefined : SDK_ADDRESS, namespace, taskQueue };
    const settings = resolveSettings({ ...storageOf(this.#storage, options.dataConverter), ...place });
    this.#isOpen = true;
    try {
      return await addAgents(this.#host, settings, options);
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  configureReplayWorker(options: ReplayWorkerOptions): ReplayWorkerOptions {
    const storage = resolveStorage(storageOf(this.#storage, options.dataConverter));
    return { ...options, dataConverter: extendConverter(options.dataConverter ?? {}, storage) };
  }

  runWorker(worker: Worker, next: (worker: Worker) => Promise<void>): Promise<void> {
    return next(worker).finally(() => this.close());
  }

  /** Ends the connectors' connections and child processes. It is needed only if the worker is never run. */
  async close(): Promise<void> {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    await this.#host.close();
  }
}
