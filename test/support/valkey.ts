import which from 'which';
import { lacks } from './needs.js';
import { freePort } from './ports.js';
import { launch } from './processes.js';

const program = ['valkey-server', 'redis-server'].map((name) => which.sync(name, { nothrow: true })).find(Boolean);

export const lacksValkey = lacks(program, 'Put valkey-server or redis-server on the PATH.');

/** A real server on loopback, which saves nothing. */
export async function startValkey(folder: string) {
  const port = await freePort();
  const server = launch(program, ['--bind', '127.0.0.1', '--port', String(port), '--save', '', '--dir', folder]);
  await server.printed(/Ready to accept connections/);
  return { url: `redis://127.0.0.1:${port}`, end: server.end };
}
