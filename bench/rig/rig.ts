import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { loadWorker } from '../built.js';
import { Child } from './child.js';

const ROW_TIMEOUT_MS = 30 * 60_000;
/** One page of `@temporalio/ai-sdk`'s history can be far over gRPC's 4 MB. */
const CHANNEL = { 'grpc.max_receive_message_length': 128 * 2 ** 20 };

/** What the contenders of one row share. */
export interface Rig {
  address: string;
  client: Client;
  mock: Child;
  modelUrl: string;
  folder: string;
  /** Starts a process, and resolves once it is ready. */
  spawn(script: string, settings?: object, nodeFlags?: string[]): Promise<Child>;
  /** Adds a task for when the row ends. The last one added runs first. */
  defer(task: () => Promise<unknown>): void;
}

/** Each row gets a new server and database, so that its figures do not depend on which rows ran before it. */
export async function withRig<T>(
  dynamicConfig: Record<string, number | boolean>,
  measure: (rig: Rig) => Promise<T>,
): Promise<T> {
  const deferred: (() => Promise<unknown>)[] = [];
  const defer: Rig['defer'] = (task) => void deferred.push(task);
  let onCrash = (_: Error): void => {};
  const crashed = new Promise<never>((_, reject) => {
    onCrash = reject;
  });
  const timer = setTimeout(() => onCrash(new Error('The row ran out of time.')), ROW_TIMEOUT_MS);

  const spawn: Rig['spawn'] = async (script, settings, nodeFlags) => {
    const child = new Child(script, { settings, nodeFlags, onCrash });
    defer(() => child.stop());
    await child.next('ready');
    return child;
  };

  async function setUp(): Promise<Rig> {
    const folder = await mkdtemp(join(tmpdir(), 'pawl-bench-'));
    defer(() => rm(folder, { recursive: true, force: true }));
    const { startDevServer } = await loadWorker();
    const server = await startDevServer({ port: 0, dbFile: join(folder, 'temporal.db'), dynamicConfig });
    defer(() => server.shutdown());
    const connection = await Connection.connect({ address: server.address, channelArgs: CHANNEL });
    defer(() => connection.close());
    const mock = await spawn('mock/main.ts');
    const modelUrl = await mock.ask<string>('url');
    return { address: server.address, client: new Client({ connection }), mock, modelUrl, folder, spawn, defer };
  }

  try {
    return await Promise.race([setUp().then(measure), crashed]);
  } finally {
    clearTimeout(timer);
    for (const task of deferred.toReversed()) await task();
  }
}
