import { connect } from '../client/connect.js';
import { PawlError } from '../errors/errors.js';
import { aFunction, checkOptions, required } from '../options/rules.js';
import { serve } from '../server/index.js';
import { cannotFinish, type SignInOptions } from '../server/sign-in.js';
import type { Config } from './config.js';
import { type ConnectionFlags, findProject } from './connection.js';
import { readKeys } from './keys.js';
import { print } from './terminal.js';

export interface ServeFlags extends ConnectionFlags {
  port?: number;
  host?: string;
  keysFile?: string;
  temporalUiUrl?: string;
  codec?: boolean;
}

/** The command line has no login of its own, so the config says whose browser comes back from a provider. */
export function signInOf({ auth, signIn }: Pick<Config, 'auth' | 'signIn'>): SignInOptions | undefined {
  if (signIn === false) return undefined;
  if (signIn !== undefined) {
    checkOptions('In the config’s "signIn"', signIn, { user: required(aFunction) }, 'invalid_definition');
  }
  if (auth?.redirectUrl === undefined) {
    if (signIn === undefined) return undefined;
    throw new PawlError('invalid_definition', 'The config’s "signIn" needs an "auth" that has a "redirectUrl".');
  }
  if (signIn || !auth.requireUser) return { auth, ...signIn };
  const fix =
    'Add "export const signIn = { user: (request) => … }" to the config, and read your login’s cookie or your ' +
    'proxy’s header there. If another service answers at that URL, add "export const signIn = false"';
  throw new PawlError('invalid_definition', cannotFinish(auth, fix));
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
  const { connection, agents, ...project } = await findProject(flags);
  const signIn = signInOf(project);
  const pawl = await connect(connection);
  try {
    const server = await serve({ pawl, port, host, apiKeys, agents, temporalUiUrl, codec, signIn });
    const stopped = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
    const access = apiKeys ? 'It needs a key' : 'It has no keys, so anyone on this machine has every right';
    await print(`The API and the approvals page are at ${server.url}\n${access}. Press Ctrl-C to stop.`);
    await stopped;
    await server.close();
  } finally {
    await pawl.close();
  }
}
