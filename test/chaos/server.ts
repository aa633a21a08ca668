/** A dev server that comes back on the same port and database file. */
import type { ChildProcess } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { startDevServer } from '../../src/worker/dev-server.js';

/** A step takes 12 to 60 events, so most runs roll over, and many more than once. */
const dynamicConfig = { 'limit.historyCount.suggestContinueAsNew': 80 };

export type Server = Awaited<ReturnType<typeof startServer>>;

export async function startServer(dbFile: string) {
  let current = await start(dbFile, 0);
  const { address } = current;
  return {
    address,
    stop: () => current.shutdown(),
    async kill() {
      current.child.kill('SIGKILL');
      await once(current.child, 'exit');
    },
    async startAgain() {
      current = await start(dbFile, Number(address.split(':')[1]));
    },
  };
}

/** `startDevServer` keeps its process to itself, but Node announces each one that this process spawns. */
async function start(dbFile: string, port: number) {
  const spawned: ChildProcess[] = [];
  const onSpawn = (message) => spawned.push(message.process);
  subscribe('child_process', onSpawn);
  try {
    const server = await startDevServer({ port, dbFile, dynamicConfig });
    return { ...server, child: spawned.find(({ spawnargs }) => spawnargs.includes(dbFile)) };
  } finally {
    unsubscribe('child_process', onSpawn);
  }
}
