import { PawlError } from '../core/errors.js';
import { aTenant } from '../core/ids.js';
import { aText, checkOptions, required } from '../core/options.js';
import type { AgentRef } from '../core/start.js';
import { addressOf } from './address.js';
import { openBackend } from './connection.js';
import { Link } from './link.js';
import { type ListOptions, listRuns, type RunPage } from './list.js';
import { listPauses, type PausePage, type PendingOptions } from './pending.js';
import { type Run, runHandle } from './run.js';
import { type Session, sessionHandle } from './session.js';
import { resolveSettings, TEMPORAL_RULES, type TemporalOptions } from './settings.js';
import { type StartOptions, startRun } from './start.js';

export type ConnectOptions = TemporalOptions;

export interface Pawl {
  /**
   * Starts a run, which needs no worker. It is safe to repeat with the same `id`: that gives the existing run,
   * finished or not, with `created` false.
   */
  start<Context = unknown>(agent: string | AgentRef<Context>, options: StartOptions<NoInfer<Context>>): Promise<Run>;
  /** A handle on an existing run, turn or conversation. It makes no request; its methods throw if there is none. */
  get(id: string): Run;
  /** A handle on a conversation, which its first message opens. It makes no request. */
  session<Context = unknown>(agent: string | AgentRef<Context>, id: string): Session<Context>;
  /** Runs and conversations, open ones first and then the newest. It can lag a moment behind them. */
  list(options?: ListOptions): Promise<RunPage>;
  /** The pauses that are waiting for an answer, across runs. It can lag as `list` does. */
  pending(options?: PendingOptions): Promise<PausePage>;
  /** A client that reaches only this tenant's runs, by ids of their own. It shares this one's connection. */
  tenant(name: string): Pawl;
  /** Set on a client that `tenant` gave. */
  readonly tenantName?: string;
  /** Closes the connection. Runs go on, and calls that are waiting on it reject. */
  close(): Promise<void>;
}

/** Connects to Temporal, or throws within seconds. One client serves a whole process. */
export async function connect(options: ConnectOptions = {}): Promise<Pawl> {
  checkOptions('connect', options, TEMPORAL_RULES);
  const settings = resolveSettings(options);
  return clientFor(new Link(await openBackend(settings), settings), undefined);
}

function clientFor(link: Link, tenant: string | undefined): Pawl {
  return {
    start: (agent, options) => link.explaining(undefined, () => startRun(link, tenant, agent, options)),
    get(id) {
      checkOptions('get', { id }, { id: required(aText(1000)) });
      return runHandle(link, addressOf(tenant, id), { created: false, exists: false });
    },
    session: (agent, id) => sessionHandle(link, tenant, agent, id),
    list: (options = {}) => link.explaining(undefined, () => listRuns(link, tenant, options)),
    pending: (options = {}) => link.explaining(undefined, () => listPauses(link, tenant, options)),
    tenant(name) {
      checkOptions('tenant', { name }, { name: required(aTenant) });
      if (tenant === undefined || tenant === name) return clientFor(link, name);
      throw new PawlError(
        'invalid_argument',
        'A tenant’s client cannot reach another tenant. Use the one from connect().',
      );
    },
    tenantName: tenant,
    close: () => link.close(),
  };
}
