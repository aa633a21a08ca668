import { randomUUID } from 'node:crypto';
import { WorkflowExecutionAlreadyStartedError, type WorkflowExecutionDescription } from '@temporalio/client';
import { MAX_INPUT_BYTES, MAX_STORED_INPUT_BYTES } from '../core/bounds.js';
import { PawlError } from '../core/errors.js';
import { aRunId } from '../core/ids.js';
import { anything, checkOptions, type Rule } from '../core/options.js';
import { MEMO, memoOf, SEARCH_ATTRIBUTES, WORKFLOW_TYPE } from '../core/protocol.js';
import {
  type AgentRef,
  findStartFault,
  type InputMessage,
  type RunOptions,
  type RunStart,
  requestOf,
  START_RULES,
  titleOf,
} from '../core/start.js';
import { type Address, addressOf } from './address.js';
import type { Link } from './link.js';
import { keywordsOf } from './list.js';
import { type Run, runHandle } from './run.js';

export interface StartOptions<Context = unknown> extends RunOptions {
  /** The request, or a conversation that ends with it. It is stored in history. */
  input: string | InputMessage[];
  /** The workflow id. It names one run, so a retried `start` does not make a second. */
  id?: string;
  /** JSON of at most 16 KB, for `ctx.context`. The model never sees it, but it is stored in history. */
  context?: Context;
}

/** `findStartFault` checks all but the id. */
const {
  agent: _,
  turn: __,
  ...START_OPTIONS
} = Object.fromEntries(Object.keys(START_RULES).map((key) => [key, anything]));

export async function startRun(
  link: Link,
  tenant: string | undefined,
  agent: string | AgentRef,
  options: StartOptions,
): Promise<Run> {
  const start = toStart(link, agent, options, { subject: 'Cannot start the run', id: aRunId });
  const address = addressOf(tenant, options.id ?? `${start.agent}-${randomUUID()}`);
  const created = await launch(link, address, start);
  if (!created) requireSame(await link.describe(address.workflowId), address, start);
  return runHandle(link, address, { created, exists: true });
}

/** Throws if the options are unusable. */
export function toStart(
  link: Link,
  agent: string | AgentRef,
  options: StartOptions,
  { subject, id }: { subject: string; id: Rule },
): RunStart {
  checkOptions(subject, options, { id, ...START_OPTIONS });
  const { id: _, ...rest } = options;
  const start = { ...rest, agent: typeof agent === 'string' ? agent : agent?.name } as RunStart;
  const fault = findStartFault(start, link.backend.store ? MAX_STORED_INPUT_BYTES : MAX_INPUT_BYTES);
  if (fault === undefined) return start;
  throw new PawlError('invalid_argument', `${subject}: ${fault}.`);
}

/** Starts the workflow, unless its id has been used. It gives whether it did. */
export async function launch(link: Link, { workflowId, tenant }: Address, start: RunStart): Promise<boolean> {
  const attributes = [...keywordsOf({ ...start, tenant }), { key: SEARCH_ATTRIBUTES.waiting, value: false }];
  try {
    await link.client.workflow.start(WORKFLOW_TYPE, {
      workflowId,
      taskQueue: link.settings.taskQueue,
      args: [start],
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      memo: memoOf({ ...start, request: requestOf(start) }),
      typedSearchAttributes: (await link.isSearchable()) ? attributes : undefined,
      staticSummary: titleOf(start),
      staticDetails: 'The timeline has an activity for each model call and tool call, and a timer for each wait.',
    });
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}

/** Throws if the id is taken by something else than the caller means. Another user learns no more than that. */
export function requireSame(
  { memo = {} }: WorkflowExecutionDescription,
  { id }: Address,
  { agent, turn, user }: Pick<RunStart, 'agent' | 'turn' | 'user'>,
): void {
  if (user !== undefined && user !== memo[MEMO.user]) {
    throw new PawlError('wrong_user', `The id "${id}" is taken, and not by this user. Use another id.`);
  }
  const owner = memo[MEMO.agent] ?? agent;
  const isConversation = MEMO.turn in memo;
  if (owner === agent && isConversation === (turn !== undefined)) return;
  const kind = isConversation ? 'conversation' : 'run';
  throw new PawlError('invalid_argument', `The id "${id}" names a ${kind} of agent "${owner}". Use another id.`);
}
