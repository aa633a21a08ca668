import { randomUUID } from 'node:crypto';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { MAX_INPUT_BYTES, MAX_STORED_INPUT_BYTES } from '../core/bounds.js';
import { PawlError } from '../core/errors.js';
import { anything, aText, checkOptions } from '../core/options.js';
import { MEMO, SEARCH_ATTRIBUTES, WORKFLOW_TYPE } from '../core/protocol.js';
import {
  type AgentRef,
  findStartFault,
  type InputMessage,
  type RunOptions,
  type RunStart,
  START_RULES,
  titleOf,
} from '../core/start.js';
import type { Link } from './link.js';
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
