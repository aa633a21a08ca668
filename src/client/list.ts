import { decodeMapFromPayloads } from '@temporalio/common/internal/internal-non-workflow';
import { optionalTsToDate } from '@temporalio/common/time';
import type { temporal } from '@temporalio/proto';
import { PawlError } from '../core/errors.js';
import { aBoolean, aCount, aName, aText, checkOptions, type Rule } from '../core/options.js';
import { MEMO, type PausePreview, type RunRecord, SEARCH_ATTRIBUTES, WORKFLOW_TYPE } from '../core/protocol.js';
import type { RunStatus } from '../core/result.js';
import { GRPC, grpcCodeOf } from './connection.js';
import type { Link } from './link.js';

export interface ListOptions {
  agent?: string;
  /** `true` keeps only the runs that have an open pause. */
  waiting?: boolean;
  /** The most runs on a page; 50 by default. */
  limit?: number;
  /** The `next` of the page before. */
  after?: string;
}

export interface RunInfo {
  id: string;
  agent: string;
  status: RunStatus | 'running' | 'waiting';
  /** In ISO 8601. */
  startedAt: string;
  pauses: PausePreview[];
}

export interface RunPage {
  runs: RunInfo[];
  /** Present if there may be more. A page can be short, or empty, and still have one. */
  next?: string;
}

const LIST_RULES: Record<keyof ListOptions, Rule> = {
  agent: aName,
  waiting: aBoolean,
  limit: aCount(1000),
  after: aText(10_000),
};

export async function listRuns(link: Link, options: ListOptions): Promise<RunPage> {
  checkOptions('list', options, LIST_RULES);
  const { agent, waiting, limit = 50, after } = options;
  const page = await link.client.workflowService
    .listWorkflowExecutions({
      namespace: link.settings.namespace,
      query: toQuery(options, await link.isSearchable()),
      pageSize: limit,
      nextPageToken: after === undefined ? undefined : Buffer.from(after, 'base64url'),
    })
    .catch((cause: unknown) => {
      if (after === undefined || grpcCodeOf(cause) !== GRPC.invalidArgument) throw cause;
      throw new PawlError('invalid_argument', 'list: "after" must be the "next" of an earlier page.', { cause });
    });
  const all = await Promise.all(page.executions.map((execution) => toRunInfo(link, execution)));
  // Without search attributes the server cannot filter, so that is left to this.
  const runs = all.filter((run) => run.agent === (agent ?? run.agent) && (!waiting || run.status === 'waiting'));
  return page.nextPageToken.length ? { runs, next: Buffer.from(page.nextPageToken).toString('base64url') } : { runs };
}

/** An agent's name holds no quote or backslash, so it is safe in a query. */
function toQuery({ agent, waiting }: ListOptions, isSearchable: boolean): string {
  return [
    `WorkflowType = "${WORKFLOW_TYPE}"`,
    waiting && 'ExecutionStatus = "Running"',
    waiting && isSearchable && `${SEARCH_ATTRIBUTES.waiting.name} = true`,
    agent && isSearchable && `${SEARCH_ATTRIBUTES.agent.name} = "${agent}"`,
  ]
    .filter(Boolean)
    .join(' AND ');
}

async function toRunInfo(link: Link, execution: temporal.api.workflow.v1.IWorkflowExecutionInfo): Promise<RunInfo> {
  const memo = (await decodeMapFromPayloads(link.client.options.loadedDataConverter, execution.memo?.fields)) ?? {};
  const isOpen = !execution.closeTime;
  const pauses = Object.entries(isOpen ? memo : {})
    .flatMap(([key, value]) => (key.startsWith(MEMO.pausePrefix) && value ? [value as PausePreview] : []))
    .sort((a, b) => a.id.localeCompare(b.id, 'en', { numeric: true }));
  const record = memo[MEMO.record] as RunRecord | undefined;
  const unfinished = isOpen ? (pauses.length > 0 ? 'waiting' : 'running') : 'failed';
  return {
    id: execution.execution?.workflowId ?? '',
    agent: String(memo[MEMO.agent] ?? ''),
    status: record?.type === 'finished' ? record.ending.status : unfinished,
    startedAt: optionalTsToDate(execution.startTime)?.toISOString() ?? '',
    pauses,
  };
}
