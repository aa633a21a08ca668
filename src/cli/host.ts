import { dirname, join } from 'node:path';
import { connect } from '../client/connect.js';
import { openBackend } from '../client/connection.js';
import { advertiseDevStore } from '../client/dev-store.js';
import { resolveSettings } from '../client/settings.js';
import type { ServeOptions } from '../server/index.js';
import { DEFAULT_DB_FILE, type DevServerOptions, startDevServer } from '../worker/dev-server.js';
import { startWorker, type WorkerOptions } from '../worker/start-worker.js';
import { loadConfig } from './config.js';
import { type ConnectionFlags, connectionOf, signInOf } from './connection.js';
import { print } from './terminal.js';
import { guardWorkerLog } from './worker-log.js';

export interface WorkOptions extends ConnectionFlags {
  config: string;
}

export interface DevOptions extends DevServerOptions {
  config: string;
  apiPort?: number;
}

/** `pawl worker` */
export async function work(flags: WorkOptions): Promise<void> {
  const options = await loadConfig(flags.config);
  await runUntilStopped({ ...options, ...connectionOf(flags, options) });
}

/** `pawl dev` */
export async function dev({ config, apiPort, ...serverOptions }: DevOptions): Promise<void> {
  const options = await loadConfig(config);
  const server = await startDevServer({ ...serverOptions, reuse: true });
  try {
    await print(`Temporal is at ${server.address}, and its UI at ${server.uiUrl}`);
    const local = { ...options, address: server.address, namespace: 'default' };
    const settings = resolveSettings(local);
    const path = join(dirname(serverOptions.dbFile ?? DEFAULT_DB_FILE), 'store');
    const { client } = await openBackend(settings);
    await advertiseDevStore(client, settings.store ? undefined : path).finally(() => client.connection.close());
    // Whoever moves Temporal off its usual port is running one beside another, and leaves the API's port to that.
    const port = apiPort ?? (serverOptions.port === undefined ? undefined : 0);
    await runWithApi(local, { port, temporalUiUrl: server.uiUrl });
  } finally {
    await server.shutdown();
  }
}

async function runWithApi(options: WorkerOptions, api: Pick<ServeOptions, 'port' | 'temporalUiUrl'>): Promise<void> {
  const { serve } = await import('../server/index.js');
  const pawl = await connect(connectionOf({}, options));
  try {
    const serveOn = (port?: number): ReturnType<typeof serve> =>
      serve({ ...api, pawl, agents: options.agents, signIn: signInOf(options), port });
    const server = await (api.port === undefined ? serveOn().catch(() => serveOn(0)) : serveOn(api.port));
    await print(`The API and the approvals page are at ${server.url}`);
    await runUntilStopped(options).finally(() => server.close());
  } finally {
    await pawl.close();
  }
}

async function runUntilStopped(options: WorkerOptions): Promise<void> {
  guardWorkerLog();
  const worker = await startWorker(options);
  const { address, taskQueue } = resolveSettings(options);
  const names = options.agents.map(({ name }) => name).join(', ');
  await print(`The worker is polling "${taskQueue}" at ${address} for: ${names}. Press Ctrl-C to stop.`);
  await worker.stopped;
}
