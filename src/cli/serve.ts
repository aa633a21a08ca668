import { connect } from '../client/connect.js';
import { serve } from '../server/index.js';
import { type ConnectionFlags, findProject, signInOf } from './connection.js';
import { readKeys } from './keys.js';
import { print } from './terminal.js';

export interface ServeFlags extends ConnectionFlags {
  port?: number;
  host?: string;
  keysFile?: string;
  temporalUiUrl?: string;
  codec?: boolean;
}

/** `pawl serve` */
export async function serveUntilStopped({
  port,
  host,
  keysFile,
  temporalUiUrl,
  codec,
  ...flags
}: ServeFlags): Promise<void> {
  const apiKeys = await readKeys(keysFile);
  const { connection, agents, auth } = await findProject(flags);
  const pawl = await connect(connection);
  try {
    const server = await serve({ pawl, port, host, apiKeys, agents, temporalUiUrl, codec, signIn: signInOf({ auth }) });
    const stopped = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
    const access = apiKeys ? 'It needs a key' : 'It has no keys, so anyone on this machine has every right';
    await print(`The API and the approvals page are at ${server.url}\n${access}. Press Ctrl-C to stop.`);
    await stopped;
    await server.close();
  } finally {
    await pawl.close();
  }
}
