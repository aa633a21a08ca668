import { createHash } from 'node:crypto';
import { optionalTsToDate } from '@temporalio/common';
import { decodeMapFromPayloads } from '@temporalio/common/lib/internal-non-workflow/codec-helpers';
import type { temporal } from '@temporalio/proto';
import { PawlError } from '../core/errors.js';
import { aBoolean, aCount, aName, aText, checkOptions, type Rule } from '../core/options.js';
import { MEMO, type PausePreview, type RunRecord, SEARCH_ATTRIBUTES, WORKFLOW_TYPE } from '../core/protocol.js';
import type { RunStatus } from '../core/result.js';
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

const SEAL_LENGTH = 8;

const LIST_RULES: Record<keyof ListOptions, Rule> = {
  agent: aName,
  waiting: aBoolean,
  limit: aCount(1000),
  after: aText(10_000),
};

export async function listRuns(link: Link, options: ListOptions): Promise<RunPage> {
  checkOptions('list', options, LIST_RULES);
  const { agent, waiting, limit = 50, after } = options;
  const query = toQuery(options, await link.isSearchable());
  const nextPageToken = after === undefined ? undefined : Buffer.from(after.slice(SEAL_LENGTH), 'base64url');
  if (nextPageToken && seal(query, nextPageToken) !== after) {
    throw new PawlError(
      'invalid_argument',
      'list: "after" must be the "next" of an earlier page with the same filters.',
    );
  }
  const { namespace } = link.settings;
  const page = await link.client.workflowService.listWorkflowExecutions({
    namespace,
    query,
    pageSize: limit,
    nextPageToken,
  });
  const all = await Promise.all(page.executions.map((execution) => toRunInfo(link, execution)));
  // Without search attributes the server cannot filter, so that is left to this.
  const runs = all.filter((run) => run.agent === (agent ?? run.agent) && (!waiting || run.status === 'waiting'));
  return page.nextPageToken.length ? { runs, next: seal(query, page.nextPageToken) } : { runs };
}

/** The server takes a damaged page token for a passing fault, so a checksum goes in front of it. */
function seal(query: string, token: Uint8Array): string {
  const checksum = createHash('sha256').update(query).update(token).digest('base64url');
  return checksum.slice(0, SEAL_LENGTH) + Buffer.from(token).toString('base64url');
}

/** An agent's name holds no quote or backslash, so it is safe in a query. */
function toQuery({ agent, waiting }: ListOptions, isSearchable: boolean): string {
  return [
    `WorkflowType = "${WORKFLOW_TYPE}"`,
    // A run that has rolled over is listed once, by its latest execution.
    waiting ? 'ExecutionStatus = "Running"' : 'ExecutionStatus != "ContinuedAsNew"',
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
    startedAt: String(memo[MEMO.startedAt] ?? optionalTsToDate(execution.startTime)?.toISOString()),
    pauses,
  };
}
