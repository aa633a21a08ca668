import type { Pawl, Run, RunInfo } from '../client/index.js';
import type { Confinement } from '../core/confinement.js';
import { isPawlError } from '../errors/errors.js';
import { forbidden, HttpError, unknownRun } from './errors.js';
import type { Identity } from './identity.js';
import { aPawl } from './options.js';

export interface FoundRun {
  run: Run;
  info: RunInfo;
}

/** What one request may reach. Routes get to runs only through this, as a client reaches any run by its id. */
export class Access {
  /** This client is confined to the identity's tenant, but not to its user. */
  readonly pawl: Pawl;
  /** The name under which the identity's answers are recorded. */
  readonly by: string;

  constructor(
    pawl: Pawl,
    readonly identity: Identity,
    /** Aborts when the request's answer is no longer wanted. */
    readonly signal: AbortSignal,
  ) {
    this.pawl = identity.tenant === undefined ? pawl : pawl.tenant(identity.tenant);
    this.by = identity.name ?? identity.user ?? identity.role;
  }

  /** The client with which to start a run or a turn. */
  confined(confinement: Confinement): Pawl {
    // The server's own client was checked when it was given, but `tenant` makes a new one for each request.
    if (!aPawl.accepts(this.pawl)) throw new Error(`What "pawl.tenant()" gives must be like ${aPawl.expected}.`);
    return this.pawl.internals.confined(confinement);
  }

  require(role: 'caller' | 'approver', action: string): void {
    const held = this.identity.role;
    if (held === role || held === 'admin') return;
    throw forbidden(`The role "${held}" cannot ${action}. That takes "${role}" or "admin".`);
  }

  /** The user that a request is about, given the one that it names. */
  user(named: string | undefined): string | undefined {
    const { user = named } = this.identity;
    if (named === undefined || named === user) return user;
    throw forbidden('You can act only as yourself. Leave "user" out.');
  }

  /** Users of one name in two tenants are two people, so a user with no tenant reaches no tenant's runs. */
  reaches(owner: Pick<RunInfo, 'user' | 'tenant'>): boolean {
    const { user, tenant } = this.identity;
    return user === undefined || (owner.user === user && owner.tenant === tenant);
  }

  /** Throws unless the run exists and is within reach. */
  async open(id: string): Promise<FoundRun> {
    const found = await this.find(id);
    if (found && this.reaches(found.info)) return found;
    throw unknownRun();
  }

  /** The run that has this id, if any. It throws if that is another's, since starting it again would hand it over. */
  async claim(id: string): Promise<FoundRun | undefined> {
    const found = await this.find(id);
    if (!found || this.reaches(found.info)) return found;
    throw new HttpError(409, 'id_taken', 'That id is in use. Choose another.');
  }

  private async find(id: string): Promise<FoundRun | undefined> {
    const run = this.pawl.get(id);
    const info = await run.info().catch(ifUnknown);
    // Every write follows a look. A request that outlasted an outage has had its 503, and must not now take effect.
    this.signal.throwIfAborted();
    return info && { run, info };
  }
}

function ifUnknown(error: unknown): undefined {
  if (isPawlError(error) && error.code === 'unknown_run') return undefined;
  throw error;
}
