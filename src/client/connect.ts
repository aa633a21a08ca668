import { aText, checkOptions, required } from '../core/options.js';
import type { AgentRef } from '../core/start.js';
import { openBackend } from './connection.js';
import { Link } from './link.js';
import { type ListOptions, listRuns, type RunPage } from './list.js';
import { type Run, runHandle } from './run.js';
import { resolveSettings, TEMPORAL_RULES, type TemporalOptions } from './settings.js';
import { type StartOptions, startRun } from './start.js';

export type ConnectOptions = TemporalOptions;

export interface Pawl {
  /**
   * Starts a run, which needs no worker. It is safe to repeat with the same `id`: that gives the existing run,
   * finished or not, with `created` false.
   */
  start<Context = unknown>(agent: string | AgentRef<Context>, options: StartOptions<NoInfer<Context>>): Promise<Run>;
  /** A handle on an existing run. It makes no request; its methods throw if there is no such run. */
  get(id: string): Run;
  /** Runs in this namespace, open ones first and then the newest. It can lag a moment behind them. */
  list(options?: ListOptions): Promise<RunPage>;
  /** Runs go on. Calls that are waiting on this client reject. */
  close(): Promise<void>;
}

/** Connects to Temporal, or throws within seconds. One client serves a whole process. */
export async function connect(options: ConnectOptions = {}): Promise<Pawl> {
  checkOptions('connect', options, TEMPORAL_RULES);
  const settings = resolveSettings(options);
  const link = new Link(await openBackend(settings), settings);
  return {
    start: (agent, startOptions) => link.explaining(undefined, () => startRun(link, agent, startOptions)),
    get(id) {
      checkOptions('get', { id }, { id: required(aText(1000)) });
      return runHandle(link, id, false);
    },
    list: (listOptions = {}) => link.explaining(undefined, () => listRuns(link, listOptions)),
    close: () => link.close(),
  };
}
