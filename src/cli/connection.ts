/** How every command finds Temporal: by its flags, then the config, then Temporal's own variables. */
import { existsSync } from 'node:fs';
import { connect, type Pawl } from '../client/connect.js';
import type { StorageOptions, TemporalOptions } from '../client/settings.js';
import { PawlError } from '../errors/errors.js';
import { type Config, DEFAULT_CONFIG, loadConfig } from './config.js';
import { UsageError } from './exit.js';
import { divertConsole } from './terminal.js';

export interface ConnectionFlags extends Omit<TemporalOptions, keyof StorageOptions> {
  config?: string;
}

export interface ClientFlags extends ConnectionFlags {
  tenant?: string;
  json?: boolean;
}

/** What a command knows of the user's project. Without a config, that is only the `connection`. */
export interface Project extends Partial<Pick<Config, 'agents' | 'auth' | 'signIn'>> {
  connection: TemporalOptions;
}

/** Flags override the config. A setting that neither gives is left to the environment. */
export function connectionOf(flags: ConnectionFlags, config: TemporalOptions = {}): TemporalOptions {
  const { address = config.address, namespace = config.namespace, taskQueue = config.taskQueue } = flags;
  return { address, namespace, taskQueue, store: config.store, encryptionKeys: config.encryptionKeys };
}

/** Loads the config if there is one, for the commands that can do without. */
export async function findProject(flags: ConnectionFlags): Promise<Project> {
  const file = flags.config ?? (existsSync(DEFAULT_CONFIG) ? DEFAULT_CONFIG : undefined);
  divertConsole();
  const config = file === undefined ? undefined : await loadConfig(file);
  return {
    connection: connectionOf(flags, config),
    agents: config?.agents,
    auth: config?.auth,
    signIn: config?.signIn,
  };
}

/** Lends a client to a command. Every argument that the client is given comes from the command line. */
export async function withPawl<T>(flags: ClientFlags, use: (pawl: Pawl) => Promise<T>, project?: Project): Promise<T> {
  const pawl = await connect((project ?? (await findProject(flags))).connection);
  try {
    return await use(flags.tenant === undefined ? pawl : pawl.tenant(flags.tenant));
  } catch (cause) {
    const isUsage = cause instanceof PawlError && cause.code === 'invalid_argument';
    throw isUsage ? new UsageError(cause.message, { cause }) : cause;
  } finally {
    await pawl.close();
  }
}
