import type { Pause } from '../core/pause.js';
import { checkOptions } from '../options/rules.js';
import type { PauseMemo } from '../protocol/memo.js';
import { LIST_RULES, type ListedRun, type ListOptions, type RunInfo, readPage, readTimeline } from './list.js';
import type { SharedConnection } from './shared-connection.js';

/** `limit` counts runs, and a run can have several pauses. */
export type PendingOptions = Omit<ListOptions, 'waiting' | 'since'>;

export type PendingPause = Pause &
  Pick<RunInfo, 'agent' | 'request' | 'user' | 'tenant'> & {
    /** Answer it through `get(runId)`. */
    runId: string;
    /** When it opened, in ISO 8601. */
    at: string;
  };

export interface PausePage {
  pauses: PendingPause[];
  /** Present if there may be more. A page can be short, or empty, and still have one. */
  next?: string;
}

const { waiting: _, since: __, ...PENDING_RULES } = LIST_RULES;

export async function listPauses(
  connection: SharedConnection,
  tenant: string | undefined,
  options: PendingOptions,
): Promise<PausePage> {
  checkOptions('pending', options, PENDING_RULES);
  const { runs, ...page } = await readPage(connection, tenant, { ...options, waiting: true });
  return { pauses: (await Promise.all(runs.map((run) => pausesOf(connection, run)))).flat(), ...page };
}

async function pausesOf(connection: SharedConnection, run: ListedRun): Promise<PendingPause[]> {
  const { id: runId, agent, request, user, tenant, workflowId } = run;
  const listed: PauseMemo[] = run.pauses;
  const recorded = listed.every(({ whole }) => whole)
    ? []
    : ((await readTimeline(connection, workflowId))?.pending ?? []);
  return listed.flatMap(({ id, at, whole = recorded.find((pause) => pause.id === id) }) =>
    whole ? { ...whole, runId, agent, request, ...(user && { user }), ...(tenant && { tenant }), at } : [],
  );
}
