import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { createConnection } from 'node:net';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';
import { openBackend } from '../client/backend.js';
import { advertiseDevStore } from '../client/dev-store.js';
import { devServers } from '../client/settings.js';
import { messageOf, PawlError } from '../errors/errors.js';
import { hasSearchAttributes } from '../history/attributes.js';
import type { JsonObject } from '../json/values.js';
import { aBoolean, anObject, aText, checkOptions, type Rule } from '../options/rules.js';
import { SEARCH_ATTRIBUTES } from '../protocol/search-attributes.js';
import { preview } from '../text/fit.js';
import { findTemporalCli } from './temporal-cli.js';

export interface DevServerOptions {
  /** Temporal's port is 7233 by default, and 0 picks a free one. */
  port?: number;
  /** The UI's port is by default Temporal's plus 1000, or a free one if that is taken. */
  uiPort?: number;
  /** The SQLite file that keeps runs across restarts; `.pawl/temporal.db` by default. The store is beside it. */
  dbFile?: string;
  /** If a Temporal server already has the port, use it and do not fail. `shutdown()` leaves it running. */
  reuse?: boolean;
  /** Server settings by name, as for the CLI's `--dynamic-config-value`. They override Pawl's two. */
  dynamicConfig?: JsonObject;
}

export interface DevServer {
  /** The `host:port` to give to `startWorker` and `connect`. */
  readonly address: string;
  /** Temporal's UI. For a server that is reused, this is where it usually is. */
  readonly uiUrl: string;
  shutdown(): Promise<void>;
}

const DEFAULT_DB_FILE = '.pawl/temporal.db';

const HOST = '127.0.0.1';
const MAX_PORT = 65_535;
const START_TIMEOUT_MS = 60_000;
const STOP_TIMEOUT_MS = 5_000;

const aPort: Rule = {
  expected: `a port number from 0 to ${MAX_PORT}`,
  accepts: (value) => typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= MAX_PORT,
};
const DEV_SERVER_RULES: Record<keyof DevServerOptions, Rule> = {
  port: aPort,
  uiPort: aPort,
  dbFile: aText(4096),
  reuse: aBoolean,
  dynamicConfig: anObject,
};

/** An untuned server dispatches 20 tasks a second, which would make every step take 200 ms. */
const TUNING = { 'system.enableActivityEagerExecution': true, 'history.transferProcessorMaxPollRPS': 2000 };
const ATTRIBUTES = Object.values(SEARCH_ATTRIBUTES).map(
  ({ name, type }) => `${name}=${type === 'BOOL' ? 'Bool' : 'Keyword'}`,
);

class EarlyExit extends Error {}

/**
 * Runs Temporal's dev server and its UI on loopback, until `shutdown()` or the end of this process. It brings a store
 * for the namespace `default`, which workers and clients on this machine use unless they are given `store`.
 */
export async function startDevServer(options: DevServerOptions = {}): Promise<DevServer> {
  checkOptions('startDevServer', options, DEV_SERVER_RULES);
  // The server picks ports of its own as well, and another program can take any before it is bound.
  const server = await start(options).catch((error: Error) =>
    error.cause instanceof EarlyExit ? start(options) : Promise.reject(error),
  );
  devServers.add(server.address);
  return { ...server, shutdown: () => server.shutdown().finally(() => devServers.delete(server.address)) };
}

async function start(options: DevServerOptions): Promise<DevServer> {
  const port = (options.port ?? 7233) || (await getPort({ host: HOST }));
  const address = `${HOST}:${port}`;
  const usualUiPort = options.uiPort ?? Math.min(port + 1000, MAX_PORT);
  const dbFile = resolve(options.dbFile ?? DEFAULT_DB_FILE);
  if (await isListening(port)) {
    if (options.reuse && (await probe(address)) !== 'absent') {
      await bringStore(address, dbFile, { isReused: true }).catch((cause: unknown) => {
        const message = `The Temporal server on port ${port} cannot be given a store: ${messageOf(cause)}`;
        throw new PawlError('dev_server_failed', message, { cause });
      });
      return { address, uiUrl: `http://${HOST}:${usualUiPort}`, shutdown: async () => {} };
    }
    throw new PawlError(
      'dev_server_failed',
      `Port ${port} is in use. Stop what is listening there, or choose another port.`,
    );
  }

  const uiPort = options.uiPort || (await getPort({ host: HOST, port: usualUiPort }));
  await mkdir(dirname(dbFile), { recursive: true });
  const settings = Object.entries({ ...TUNING, ...options.dynamicConfig });
  const args = [
    ...['server', 'start-dev', '--ip', HOST, '--port', `${port}`, '--ui-port', `${uiPort}`, '--db-filename', dbFile],
    ...settings.flatMap(([name, value]) => ['--dynamic-config-value', `${name}=${JSON.stringify(value)}`]),
    ...ATTRIBUTES.flatMap((attribute) => ['--search-attribute', attribute]),
  ];
  const server = launch(await findTemporalCli(), args);
  try {
    await untilReady(server, port);
    await bringStore(address, dbFile, { isReused: false });
  } catch (cause) {
    await stop(server);
    throw new PawlError('dev_server_failed', `Temporal’s dev server did not start on ${dbFile}: ${messageOf(cause)}`, {
      cause,
    });
  }
  return { address, uiUrl: `http://${HOST}:${uiPort}`, shutdown: () => stop(server) };
}

/** A server that is reused keeps the store that it has, as its runs need that one. */
async function bringStore(address: string, dbFile: string, { isReused }: { isReused: boolean }): Promise<void> {
  const { client, store, close } = await openBackend({ address, namespace: 'default', taskQueue: '' });
  try {
    if (!isReused || !store) await advertiseDevStore(client, join(dirname(dbFile), 'store'));
  } finally {
    await close();
  }
}

/**
 * Ctrl-C must not reach the server before the worker has recorded its last results, so it gets a process group of its
 * own. A shell in that group ends it when its input closes, which is when this process ends, however it does. It is
 * killed outright, because a server that drains for seconds keeps the database locked against the next one.
 */
function launch(cli: string, args: string[]): ChildProcess {
  if (process.platform === 'win32') return spawn(cli, args, { stdio: ['ignore', 'pipe', 'pipe'] });
  const script = 'exec 3<&0; (read _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$0" "$@"';
  return spawn('/bin/sh', ['-c', script, cli, ...args], { stdio: 'pipe', detached: true });
}

async function untilReady(server: ChildProcess, port: number): Promise<void> {
  // The cause comes first, and a crash follows it with pages of stack.
  let firstWords = '';
  for (const output of [server.stdout, server.stderr]) {
    output?.setEncoding('utf8').on('data', (text: string) => {
      firstWords = (firstWords + text).slice(0, 1000);
    });
  }
  await once(server, 'spawn');
  for (const deadline = Date.now() + START_TIMEOUT_MS; Date.now() < deadline; await sleep(50)) {
    if (hasEnded(server)) throw new EarlyExit(preview(firstWords, 1000) || 'It exited without a word.');
    if ((await isListening(port)) && (await probe(`${HOST}:${port}`)) === 'ready') return;
  }
  throw new Error(`It was not ready after ${START_TIMEOUT_MS / 1000} s.`);
}

/** The server answers a moment before it has registered the search attributes. */
async function probe(address: string): Promise<'absent' | 'answering' | 'ready'> {
  const { client } = (await openBackend({ address, namespace: 'default', taskQueue: '' }).catch(() => {})) ?? {};
  if (!client) return 'absent';
  const isReady = await hasSearchAttributes(client).catch(() => false);
  await client.connection.close();
  return isReady ? 'ready' : 'answering';
}

async function isListening(port: number): Promise<boolean> {
  const socket = createConnection(port, HOST);
  const isOpen = await once(socket, 'connect').then(Boolean, () => false);
  socket.destroy();
  return isOpen;
}

async function stop(server: ChildProcess): Promise<void> {
  if (hasEnded(server)) return;
  const timer = setTimeout(() => server.kill('SIGKILL'), STOP_TIMEOUT_MS);
  server.kill();
  await once(server, 'exit');
  clearTimeout(timer);
}

function hasEnded(server: ChildProcess): boolean {
  return server.exitCode !== null || server.signalCode !== null;
}
