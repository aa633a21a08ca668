import { randomUUID } from 'node:crypto';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { MAX_INPUT_BYTES, MAX_STORED_INPUT_BYTES } from '../core/bounds.js';
import { PawlError } from '../core/errors.js';
import type { Limits } from '../core/limits.js';
import { anything, aText, checkOptions } from '../core/options.js';
import { MEMO, SEARCH_ATTRIBUTES, WORKFLOW_TYPE } from '../core/protocol.js';
import {
  type AgentRef,
  type BroughtTool,
  findStartFault,
  type InputMessage,
  type RunStart,
  START_RULES,
  titleOf,
} from '../core/start.js';
import type { Link } from './link.js';
import { type Run, runHandle } from './run.js';

export interface StartOptions<Context = unknown> {
  /** The request, or a conversation that ends with it. It is stored in history. */
  input: string | InputMessage[];
  /** The workflow id. It names one run, so a retried `start` does not make a second. */
  id?: string;
  /** JSON of at most 16 KB, for `ctx.context`. The model never sees it, but it is stored in history. */
  context?: Context;
  /** Whom the run acts for, as `ctx.user`. */
  user?: string;
  /** The tools that this run may use. Absent means all, and `[]` none. */
  allowedTools?: readonly string[];
  /** Each replaces the agent's limit of the same name. */
  limits?: Limits;
  /** Added to the agent's instructions, for this run. */
  instructions?: string;
  /** Replaces the agent's. With 1, the calls of a reply run one after another. */
  toolConcurrency?: number;
  /** The name of one of the models that the agent declares. */
  model?: string;
  /** Never pause. A call that would gets an error result. */
  unattended?: boolean;
  /** More tools, which you run: a call to one pauses as `client_tool`. */
  tools?: readonly BroughtTool[];
  /** Hands you every call in the same way, once it has passed its checks and any approval. */
  execute?: 'client';
}

/** `findStartFault` checks all but the id. */
const { agent: _, ...START_OPTIONS } = Object.fromEntries(Object.keys(START_RULES).map((key) => [key, anything]));

export async function startRun(link: Link, agent: string | AgentRef, options: StartOptions): Promise<Run> {
  checkOptions('Cannot start the run', options, { id: aText(255), ...START_OPTIONS });
  const { id, ...rest } = options;
  const start = { agent: typeof agent === 'string' ? agent : agent?.name, ...rest } as RunStart;
  const fault = findStartFault(start, link.backend.store ? MAX_STORED_INPUT_BYTES : MAX_INPUT_BYTES);
  if (fault !== undefined) throw new PawlError('invalid_argument', `Cannot start the run: ${fault}.`);

  const workflowId = id ?? `${start.agent}-${randomUUID()}`;
  const attributes = [
    { key: SEARCH_ATTRIBUTES.agent, value: start.agent },
    { key: SEARCH_ATTRIBUTES.waiting, value: false },
  ];
  try {
    await link.client.workflow.start(WORKFLOW_TYPE, {
      workflowId,
      taskQueue: link.settings.taskQueue,
      args: [start],
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
      memo: { [MEMO.agent]: start.agent },
      typedSearchAttributes: (await link.isSearchable()) ? attributes : undefined,
      staticSummary: titleOf(start),
      staticDetails: 'The timeline has an activity for each model call and tool call, and a timer for each wait.',
    });
    return runHandle(link, workflowId, true);
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    const owner = (await link.describe(workflowId)).memo?.[MEMO.agent] ?? start.agent;
    if (owner === start.agent) return runHandle(link, workflowId, false);
    throw new PawlError('invalid_argument', `The id "${workflowId}" names a run of agent "${owner}". Use another id.`);
  }
}
