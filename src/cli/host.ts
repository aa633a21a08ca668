import { dirname, join } from 'node:path';
import { openBackend } from '../client/connection.js';
import { advertiseDevStore } from '../client/dev-store.js';
import { resolveSettings } from '../client/settings.js';
import { DEFAULT_DB_FILE, type DevServerOptions, startDevServer } from '../worker/dev-server.js';
import { startWorker, type WorkerOptions } from '../worker/start-worker.js';
import { loadConfig } from './config.js';

export interface HostOptions extends DevServerOptions {
  config: string;
}

/** `pawl worker` */
export async function work({ config }: HostOptions): Promise<void> {
  await runUntilStopped(await loadConfig(config));
}

/** `pawl dev` */
export async function dev({ config, ...serverOptions }: HostOptions): Promise<void> {
  const options = await loadConfig(config);
  const server = await startDevServer({ ...serverOptions, reuse: true });
  try {
    console.log(`Temporal is at ${server.address}, and its UI at ${server.uiUrl}`);
    const local = { ...options, address: server.address, namespace: 'default' };
    const settings = resolveSettings(local);
    const path = join(dirname(serverOptions.dbFile ?? DEFAULT_DB_FILE), 'store');
    const { client } = await openBackend(settings);
    await advertiseDevStore(client, settings.store ? undefined : path).finally(() => client.connection.close());
    await runUntilStopped(local);
  } finally {
    await server.shutdown();
  }
}

async function runUntilStopped(options: WorkerOptions): Promise<void> {
  const worker = await startWorker(options);
  const { address, taskQueue } = resolveSettings(options);
  const names = options.agents.map(({ name }) => name).join(', ');
  console.log(`The worker is polling "${taskQueue}" at ${address} for: ${names}. Press Ctrl-C to stop.`);
  await worker.stopped;
}
