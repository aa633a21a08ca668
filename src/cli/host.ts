import { openBackend } from '../client/backend.js';
import { connect } from '../client/connect.js';
import { advertiseDevStore } from '../client/dev-store.js';
import { resolveSettings } from '../client/settings.js';
import type { ServeOptions } from '../server/index.js';
import { type DevServerOptions, startDevServer } from '../worker/dev-server.js';
import { startWorker, type WorkerOptions } from '../worker/start-worker.js';
import { loadConfig } from './config.js';
import { type ConnectionFlags, connectionOf } from './connection.js';
import { asJson, asText, installRuntime, type RuntimeFlags } from './runtime.js';
import { print, tell } from './terminal.js';

export interface WorkFlags extends ConnectionFlags, RuntimeFlags {
  config: string;
  health?: string;
}

export interface DevFlags extends DevServerOptions {
  config: string;
  apiPort?: number;
}

/** `pawl worker` */
export async function work(flags: WorkFlags): Promise<void> {
  const { signIn: _, ...options } = await loadConfig(flags.config);
  const format = flags.logFormat === 'text' ? asText : asJson;
  installRuntime(format, flags);
  const whole = { ...options, ...connectionOf(flags, options), health: flags.health ?? options.health };
  await runUntilStopped(whole, (message) =>
    tell(format({ level: 'INFO', message, timestampNanos: BigInt(Date.now()) * 1_000_000n })),
  );
}

/** `pawl dev` */
export async function dev({ config, apiPort, ...serverOptions }: DevFlags): Promise<void> {
  const { signIn: given, ...options } = await loadConfig(config);
  const signIn = (await import('./serve.js')).signInOf({ auth: options.auth, signIn: given });
  const server = await startDevServer({ ...serverOptions, reuse: true });
  try {
    await print(`Temporal is at ${server.address}, and its UI at ${server.uiUrl}`);
    const local = { ...options, address: server.address, namespace: 'default' };
    const settings = resolveSettings(local);
    if (settings.store !== undefined) {
      // A client with no settings must not write to the server's store when the worker does not read it.
      const { client, close } = await openBackend(settings);
      await advertiseDevStore(client, undefined).finally(close);
    }
    // Whoever moves Temporal off its usual port is running one beside another, and leaves the API's port to that.
    const port = apiPort ?? (serverOptions.port === undefined ? undefined : 0);
    await runWithApi(local, { port, temporalUiUrl: server.uiUrl, signIn });
  } finally {
    await server.shutdown();
  }
}

async function runWithApi(
  options: WorkerOptions,
  api: Pick<ServeOptions, 'port' | 'temporalUiUrl' | 'signIn'>,
): Promise<void> {
  const { serve } = await import('../server/index.js');
  const pawl = await connect(connectionOf({}, options));
  try {
    const serveOn = (port?: number): ReturnType<typeof serve> => serve({ ...api, pawl, agents: options.agents, port });
    const server = await (api.port === undefined ? serveOn().catch(() => serveOn(0)) : serveOn(api.port));
    await print(`The API and the approvals page are at ${server.url}`);
    installRuntime(asText);
    await runUntilStopped(options, (message) => print(`${message} Press Ctrl-C to stop.`)).finally(() =>
      server.close(),
    );
  } finally {
    await pawl.close();
  }
}

async function runUntilStopped(options: WorkerOptions, announce: (message: string) => Promise<void>): Promise<void> {
  const worker = await startWorker(options);
  const { address, taskQueue } = resolveSettings(options);
  const names = options.agents.map(({ name }) => name).join(', ');
  const checks = worker.healthUrl === undefined ? '' : ` Its health checks are at ${worker.healthUrl}.`;
  await announce(`The worker is polling "${taskQueue}" at ${address} for: ${names}.${checks}`);
  await worker.stopped;
}
